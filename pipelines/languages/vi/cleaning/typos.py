"""Find the typos that leave no real word. They are those that our own rules make, so a target must not hold one.

Loanwords and names are no syllables either. So a name, or a short word without accents, counts as a typo only if the
syllable that it may stand for is likely there: it makes a listed word with its neighbour, or is a word of grammar.
"""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import (
    ALL_LETTERS,
    CAPITAL,
    HAS_ACCENT,
    INNER_CAPITAL,
    SMALL,
    forms_of,
)
from gecforge.pipelines.languages.vi.analysis.letters import ACCENTED, DIGIT, LOWER, TONED, among, kind, lower, part
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    FIRST_SYLLABLE,
    FOREIGN,
    IN_ENTRY,
    IS_WORD,
    JOINABLE,
    NUMBER,
    Lexicon,
    id_of,
    is_word,
    lexicon,
    lexicon_files,
    listed,
)
from gecforge.pipelines.languages.vi.cleaning.checks import Sentence, id_at, length_at
from gecforge.pipelines.languages.vi.cleaning.cues import LETTERED, RARE_WORD, signals
from gecforge.pipelines.languages.vi.resources import DATA
from gecforge.pipelines.languages.vi.rules.slips import slips
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import cached_on_disk, helper, view
from gecforge.pipelines.text.hashing import MISSING, absorb, lookup, mix, table_of
from gecforge.pipelines.text.unicode import codes

_LONGEST_SYLLABLE = 7  # letters
# Without accents, shorter words than these are too often symbols or English.
_SHORTEST_LIKELY_SLIP = 3
_SHORTEST_SURE_SLIP = 4
_SHORTEST_COMPOUND = 6
_LIQUIDS = tuple(codes("lr"))  # Loanwords have them after another consonant: crôm, blốc.


class SlipIndex(NamedTuple):
    """The slips that no listed word holds, each with the syllables that it may stand for."""

    table: np.ndarray  # hash of a slip -> its number
    offsets: np.ndarray  # number -> where its syllables start in `sources`
    sources: np.ndarray


@cached_on_disk(lambda: [*lexicon_files(), DATA / "confusions.toml"])
def slip_index() -> SlipIndex:
    """The slips, indexed by what they write."""
    every = slips()
    wanted = np.flatnonzero(lexicon().shares[every.targets] == 0)
    hashes = forms_of(Text(every.chars, every.starts, every.ends).take(wanted)).lowered
    order = np.argsort(hashes, kind="stable")
    keys, firsts = np.unique(hashes[order], return_index=True)
    return SlipIndex(table_of(keys, np.arange(len(keys))), np.append(firsts, len(order)), every.sources[wanted[order]])


@view
def _word(sentence: Sentence, at: int) -> np.ndarray:
    return sentence.batch[sentence.starts[at] : sentence.ends[at]]


@helper
def _absorbed(state: int, letters: np.ndarray) -> int:
    for char in letters:
        state = absorb(state, lower(char))
    return state


@helper
def _id_of(known: Lexicon, letters: np.ndarray) -> int:
    return id_of(known, mix(0, _absorbed(1, letters)))


@helper
def _has_wrong_accents(word: np.ndarray, known: Lexicon) -> bool:
    """Tell whether a word that is no syllable has misplaced marks (đaị) or two tones (sệcánh), unlike ôtô."""
    bare_hash = 1
    tones = 0
    for char in word:
        bare_hash = absorb(bare_hash, ord("d") if lower(char) == ord("đ") else part(lower(char), 0))
        tones += (kind(char) & TONED) > 0
    return tones > 1 or lookup(known.table, mix(0, bare_hash)) != MISSING


@helper
def _makes_word_with_neighbour(sentence: Sentence, at: int, syllable: int, known: Lexicon) -> bool:
    """Whether a syllable, in place of a token, would make a word with one of its neighbours."""
    return is_word(known, id_at(sentence, at - 1), syllable) or is_word(known, syllable, id_at(sentence, at + 1))


@helper
def _is_slip(sentence: Sentence, at: int, is_plain: bool, known: Lexicon, index: SlipIndex) -> bool:
    """Whether a word is a miswritten syllable: đnag, khoong, Ngòai. `is_plain` says that it is no name."""
    number = lookup(index.table, sentence.lowered[at])
    length = length_at(sentence, at)
    if number == MISSING or length == 1:
        return False
    is_among_syllables = id_at(sentence, at - 1) != FOREIGN and id_at(sentence, at + 1) != FOREIGN
    if sentence.shapes[at] & HAS_ACCENT:
        if is_plain or _has_wrong_accents(_word(sentence, at), known):
            return True
    elif not is_plain or length < _SHORTEST_LIKELY_SLIP:
        return False
    elif sentence.shapes[at] & SMALL and is_among_syllables and length >= _SHORTEST_SURE_SLIP:
        return True
    may_be_grammar = is_among_syllables and ((sentence.shapes[at] & SMALL) > 0 or length >= _SHORTEST_SURE_SLIP)
    for source in index.sources[index.offsets[number] : index.offsets[number + 1]]:
        if may_be_grammar and known.is_function_word[source]:
            return True
        if _makes_word_with_neighbour(sentence, at, source, known):
            return True
    return False


@helper
def _has_stray_key(sentence: Sentence, at: int, known: Lexicon) -> bool:
    """Whether a word is a syllable with one more consonant at either end: chínhj, bnhà, vtrong."""
    word = _word(sentence, at)
    is_accented = (sentence.shapes[at] & HAS_ACCENT) > 0
    if len(word) < (_SHORTEST_LIKELY_SLIP if is_accented else _SHORTEST_SURE_SLIP):
        return False
    if _id_of(known, word[-1:]) == FOREIGN and _id_of(known, word[:-1]) >= FIRST_SYLLABLE:
        rest = _id_of(known, word[:-1])
        is_sure = is_accented
    elif _id_of(known, word[:1]) == FOREIGN and _id_of(known, word[1:]) >= FIRST_SYLLABLE:
        rest = _id_of(known, word[1:])
        is_sure = is_accented and not among(word[1], _LIQUIDS)
    else:
        return False
    is_likely = known.is_function_word[rest] or _makes_word_with_neighbour(sentence, at, rest, known)
    return bool(sentence.shapes[at] & (SMALL | HAS_ACCENT)) and (is_sure or is_likely)


@helper
def _are_joined(sentence: Sentence, at: int, first: int, second: int, known: Lexicon) -> bool:
    """Whether the two syllables that make up a word have lost the space between them, and are no loanword."""
    pair = listed(known, first, second)
    if pair & JOINABLE:
        return False
    if not sentence.shapes[at] & HAS_ACCENT:
        return (pair & IS_WORD) > 0 and length_at(sentence, at) >= _SHORTEST_COMPOUND
    if pair & IN_ENTRY or known.is_function_word[first] or known.is_function_word[second]:
        return True
    return is_word(known, id_at(sentence, at - 1), first) or is_word(known, second, id_at(sentence, at + 1))


@helper
def _lost_its_space(sentence: Sentence, at: int, known: Lexicon) -> bool:
    """Whether a word is two syllables (nhàga), or a syllable and a number (năm1976, to6i)."""
    word = _word(sentence, at)
    for cut in range(1, min(len(word), _LONGEST_SYLLABLE + 1)):
        first = _id_of(known, word[:cut])
        if first < FIRST_SYLLABLE:
            continue
        if kind(word[cut]) & DIGIT:
            return cut >= _SHORTEST_LIKELY_SLIP or (sentence.shapes[at] & HAS_ACCENT) > 0
        second = _id_of(known, word[cut:])
        if second >= FIRST_SYLLABLE and _are_joined(sentence, at, first, second, known):
            return True
    return False


@helper
def _is_part_of_syllable(sentence: Sentence, at: int, cues: np.ndarray, known: Lexicon) -> bool:
    """Whether a word is split from its neighbour (c ủa, tron g), or is a false start of the next (ph phản)."""
    is_symbol = at > 0 and (sentence.ids[at - 1] == NUMBER or signals(cues, sentence.lowered[at - 1], LETTERED))
    if is_symbol:  # 5 m mỗi chiều, điểm c của
        return False
    word = _word(sentence, at)
    if id_at(sentence, at - 1) >= FIRST_SYLLABLE:
        with_previous = _absorbed(_absorbed(1, _word(sentence, at - 1)), word)
        if id_of(known, mix(0, with_previous)) >= FIRST_SYLLABLE:
            return True
    if id_at(sentence, at + 1) < FOREIGN or not sentence.shapes[at + 1] & SMALL:
        return False
    following = _word(sentence, at + 1)
    state = _absorbed(1, word)
    is_false_start = sentence.ids[at + 1] >= FIRST_SYLLABLE and state == _absorbed(1, following[: len(word)])
    return is_false_start or id_of(known, mix(0, _absorbed(state, following))) >= FIRST_SYLLABLE


@helper
def _is_split_vowel(sentence: Sentence, at: int, cues: np.ndarray, known: Lexicon) -> bool:
    """Whether a lone vowel, which is a syllable too, belongs to its neighbour: "củ a", but not "khối u"."""
    if length_at(sentence, at) > 1 or sentence.shapes[at] != SMALL | ALL_LETTERS:
        return False
    if signals(cues, sentence.lowered[at], RARE_WORD) or _makes_word_with_neighbour(
        sentence, at, sentence.ids[at], known
    ):
        return False
    return _is_part_of_syllable(sentence, at, cues, known)


@helper
def _has_stray_capital(sentence: Sentence, at: int) -> bool:
    """Judge a capital after a word's first letter: VIệt and tạiHà are slips, unlike UBND, TTg, CaO and iPhone."""
    if not sentence.shapes[at] & ALL_LETTERS:
        return False
    word = _word(sentence, at)
    has_small_letter = False
    for char in word:
        if kind(char) & LOWER and kind(char) & ACCENTED:
            return True
        has_small_letter |= (kind(char) & LOWER) > 0
    if sentence.ids[at] < FIRST_SYLLABLE or not has_small_letter:
        return False
    return (sentence.shapes[at] & HAS_ACCENT) > 0 or (kind(word[-1]) & LOWER) > 0


@helper
def _is_typo(sentence: Sentence, at: int, cues: np.ndarray, known: Lexicon, index: SlipIndex) -> bool:
    """Judge a word that is no listed syllable."""
    shape = sentence.shapes[at]
    if not shape & (SMALL | HAS_ACCENT) and at > 0:
        return False
    # The capital of a sentence's first word says nothing, unless the next word has one too.
    is_plain = bool(shape & SMALL) or (at == 0 and not sentence.shapes[1] & CAPITAL)
    if signals(cues, sentence.lowered[at], RARE_WORD):
        return False
    if sentence.ids[at] != FOREIGN:  # It is well-formed, and so may be anybody's name.
        is_accented = shape == SMALL | ALL_LETTERS | HAS_ACCENT
        return is_accented or (is_plain and _is_slip(sentence, at, is_plain, known, index))
    if _is_slip(sentence, at, is_plain, known, index):
        return True
    if not is_plain:
        return False
    if shape == SMALL | ALL_LETTERS | HAS_ACCENT and _has_wrong_accents(_word(sentence, at), known):
        return True
    if _has_stray_key(sentence, at, known) or _lost_its_space(sentence, at, known):
        return True
    return _is_part_of_syllable(sentence, at, cues, known)


@helper
def is_misspelled(sentence: Sentence, cues: np.ndarray, known: Lexicon, index: SlipIndex) -> bool:
    """Whether it has a typo, a capital inside a word, or an accented syllable that no listed word holds."""
    for at in range(len(sentence.ids)):
        word_id = sentence.ids[at]
        if word_id < FOREIGN:
            continue
        if sentence.shapes[at] & INNER_CAPITAL:
            if _has_stray_capital(sentence, at):
                return True
        elif not known.shares[word_id] and not known.shares[known.keys[word_id]]:
            if _is_typo(sentence, at, cues, known, index):
                return True
        elif _is_split_vowel(sentence, at, cues, known):
            return True
    return False
