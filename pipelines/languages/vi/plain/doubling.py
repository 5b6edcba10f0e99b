"""Find a word or a phrase that was typed twice.

Vietnamese doubles many words on purpose (xa xa, từ từ), and one word may end as the next begins (học sinh sinh năm).
So a single syllable counts only if it is listed, and a phrase only if it does not open as such repetitions do.
"""

from collections.abc import Iterator

import numpy as np

from gecforge.pipelines.languages.plain_rules import Hit
from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, HAS_ACCENT, SMALL
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, IN_ENTRY, IS_WORD
from gecforge.pipelines.languages.vi.cleaning.cues import MAY_DOUBLE
from gecforge.pipelines.languages.vi.plain.rule_file import FILE, list_of
from gecforge.pipelines.languages.vi.plain.words import Words, are_listed

_LONGEST_PHRASE = 8  # tokens
_RULE_OF_WORD = {word: rule for rule in ("doubled-word", "likely-doubled-word") for word in list_of(rule, "words")}
_SURE_OPENERS = frozenset(list_of("doubled-phrase", "openers"))
_MEANT_WITH = frozenset(list_of("likely-doubled-phrase", "unless_with"))


def _word_rule(words: Words, first: int, last: int) -> str | None:
    """Judge a run of one syllable."""
    word = words.plain(first)
    rule = _RULE_OF_WORD.get(word)
    if not rule or words.id_after(last) == BREAK:
        return None
    if words.id_before(first) != BREAK and words.plain(first - 1) in list_of(rule, "unless_after"):
        return None
    if words.plain(last + 1) in list_of(rule, "unless_before"):
        return None
    if words.id_after(last + 1) == words.ids[last + 1]:  # vào vào ra ra
        return None
    if words.is_in_set_phrase(first) or words.is_in_set_phrase(last):
        return None
    ends_word = are_listed(words.id_before(first), words.ids[first], IN_ENTRY)
    opens_word = are_listed(words.ids[last], words.id_after(last), IN_ENTRY)
    # Only a word that is never doubled is a slip even where the first copy ends a longer word: "đối với với".
    return None if ends_word and (opens_word or rule != "doubled-word") else rule


def _phrase_rule(words: Words, first: int, length: int) -> str | None:
    """Judge the first copy of a phrase."""
    phrase = [words.plain(at) for at in range(first, first + length)]
    if len(set(phrase)) == 1 or not _MEANT_WITH.isdisjoint(phrase) or not words.is_syllable[first]:
        return None
    if words.has_cue(first, first + length, MAY_DOUBLE):
        return None
    if phrase[0] in _SURE_OPENERS:
        return "doubled-phrase"
    ends_word = are_listed(words.id_before(first), words.ids[first], IS_WORD)
    if ends_word and not are_listed(words.ids[first], words.ids[first + 1], IS_WORD):  # cụ thể có thể có
        return None
    return "likely-doubled-phrase"


def _is_in_prose(words: Words, first: int, length: int) -> bool:
    """A capital on either copy shows a name, or a headline that runs into its text. Without accents, words merge."""
    if not words.shapes[first + length] & SMALL or (words.shapes[first] & CAPITAL and words.gaps[first] >= 0):
        return False
    return bool((words.shapes[words.sentence_around(first)] & HAS_ACCENT).any())


def _runs(words: Words, length: int) -> Iterator[tuple[int, int]]:
    """Give the first token of each run of copies of so many words, and the end of its last whole copy."""
    is_word = words.ids != BREAK
    repeats = (words.keys[:-length] == words.keys[length:]) & is_word[length:] & (words.gaps[length:-1] > 0)
    edges = np.flatnonzero(np.diff(repeats, prepend=False, append=False))
    firsts = edges[::2]
    counts = edges[1::2] - firsts
    is_whole = counts >= length
    for first, count in zip(firsts[is_whole].tolist(), counts[is_whole].tolist(), strict=True):
        if (words.gaps[first + 1 : first + length] > 0).all():
            yield first, first + (count // length + 1) * length


def doubled(words: Words) -> Iterator[Hit]:
    """Keep the first copy, which has the capital if it opens the sentence."""
    for length in range(1, _LONGEST_PHRASE + 1):
        for first, end in _runs(words, length):
            key = _word_rule(words, first, end - 1) if length == 1 else _phrase_rule(words, first, length)
            if key and _is_in_prose(words, first, length):
                start, stop = words.span(first, end)
                yield Hit(FILE.rules[key], words.ends.item(first + length - 1), stop, "", (start, stop))
