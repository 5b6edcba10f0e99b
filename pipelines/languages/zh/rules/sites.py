"""A batch of sentences as the rules see it: characters, their words, and which of them may change."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.bigrams import Bigrams
from gecforge.pipelines.languages.protocol import FIXED, FREE, NAME, Analysis
from gecforge.pipelines.languages.zh.analysis import lexicon as word_list
from gecforge.pipelines.languages.zh.analysis.characters import (
    CLOSER,
    DIGIT,
    HAN,
    KINDS,
    LATIN,
    OPENER,
    QUOTE,
    SPACE,
    codes,
    kind,
)
from gecforge.pipelines.languages.zh.analysis.foreign import foreign_tokens
from gecforge.pipelines.languages.zh.analysis.lexicon import FIRST_LONG, Lexicon, ids_of, lexicon
from gecforge.pipelines.languages.zh.analysis.scripts import read_scripts
from gecforge.pipelines.languages.zh.analysis.transliterations import protect_transliterations
from gecforge.pipelines.languages.zh.analysis.words import BREAK, NUMBER, Words, cut
from gecforge.pipelines.languages.zh.resources import DATA, data
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.changes import Changes, is_untouched
from gecforge.pipelines.text.compiled import cached_on_disk, helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, pair, table_of

TAGS = (*word_list.TAGS, "digits")
NAME_TAGS = tuple(TAGS.index(tag) for tag in ("nr", "ns", "nt", "nz"))
LEAST_ALONE = 1500  # A character that the lexicon counts less often is seldom a word by itself.
_DIGITS_TAG = TAGS.index("digits")
_COUNTING_TAGS = tuple(TAGS.index(tag) for tag in ("m", "digits"))
_TITLE_MARK = ord("《")
_LONGEST_TITLE = 30  # characters
_LONGEST_TERM = 8  # characters in quotation marks; anything longer is speech, and may hold errors
_LONGEST_GIVEN_NAME = 2
_LONGEST_JAPANESE_GIVEN_NAME = 3
# What a word says of names.
_PLAIN, _FUNCTION_WORD, _NAME, _SELDOM_ALONE, _SURNAME = range(5)


class _NameSigns(NamedTuple):
    by_word: np.ndarray
    long_surnames: np.ndarray  # a table of `pair` keys, since the lexicon lacks many of them


@cached_on_disk(lambda: [DATA / "words.toml"])
def _name_signs() -> _NameSigns:
    known = lexicon()
    lists = data("words.toml")
    signs = np.isin(known.tags, NAME_TAGS) * np.uint8(_NAME)
    signs[:FIRST_LONG] = _SELDOM_ALONE * ((KINDS == HAN) & (known.counts[:FIRST_LONG] < LEAST_ALONE))
    signs[codes("".join(lists["surnames"].split()))] = _SURNAME
    is_term_character = np.isin(known.chars, codes(lists["term_characters"]))
    signs[np.logical_or.reduceat(is_term_character, known.offsets[:-1])] = _PLAIN
    mistagged = ids_of(Text.of(lists["common_words"].split()))
    signs[mistagged[mistagged != MISSING]] = _PLAIN
    common = ids_of(Text.of(lists["never_names"].split()))
    signs[common[common != MISSING]] = _FUNCTION_WORD
    signs[ids_of(Text.of(lists["untagged_names"].split()))] = _NAME
    surnames = np.array([pair(*map(ord, surname)) for surname in lists["long_surnames"].split()])
    return _NameSigns(signs, table_of(surnames, surnames, room=16))


@helper
def _is_character(words: Words, at: int) -> bool:
    return words.ids[at] < FIRST_LONG and kind(words.ids[at]) == HAN


@helper
def _protect_given_name(words: Words, signs: np.ndarray, surname: int, longest: int, protection: np.ndarray) -> None:
    """Protect a surname, and the whole words of up to `longest` characters after it: 王和霖, 李建国."""
    protection[surname] = NAME
    at = surname + 1
    while words.ends[at] - words.ends[surname] <= longest:
        if not (_is_character(words, at) or words.ids[at] >= FIRST_LONG):
            break
        # 和 in 王和霖 is no conjunction: a lone character follows it, which is no function word.
        opens_name = at == surname + 1 and _is_character(words, at + 1) and signs[words.ids[at + 1]] != _FUNCTION_WORD
        if signs[words.ids[at]] == _FUNCTION_WORD and not opens_name:
            break
        protection[at] = NAME
        at += 1


@helper
def _protect_names(words: Words, signs: np.ndarray, tags: np.ndarray, at: int, protection: np.ndarray) -> None:
    sign = signs[words.ids[at]]
    if sign == _NAME:
        protection[at] = NAME
    elif sign == _SURNAME:
        is_counted = words.ids[at - 1] == NUMBER or tags[words.ids[at - 1]] in _COUNTING_TAGS  # 3张, not Mr 张
        if not is_counted:
            _protect_given_name(words, signs, at, _LONGEST_GIVEN_NAME, protection)
    elif sign == _SELDOM_ALONE:
        # A name that the lexicon lacks falls into single characters.
        for other in (at - 1, at + 1):
            if _is_character(words, other):
                protection[at] = NAME
                if signs[words.ids[other]] != _FUNCTION_WORD:
                    protection[other] = NAME


@helper
def _protect_long_surname(words: Words, signs: _NameSigns, at: int, protection: np.ndarray) -> None:
    """Protect a name whose surname opens a word, as in 村上春树, or falls into two characters, as in 岸田文雄."""
    start = words.starts[at]
    if lookup(signs.long_surnames, pair(words.chars[start], words.chars[start + 1])) == MISSING:
        return
    last = at + _is_character(words, at)
    if last == at or _is_character(words, last):
        protection[at] = NAME
        _protect_given_name(words, signs.by_word, last, _LONGEST_JAPANESE_GIVEN_NAME, protection)


@kernel
def _protect(words: Words, signs: _NameSigns, tags: np.ndarray, protection: np.ndarray) -> None:
    """Mark each word that is part of a name, a title or a quoted term."""
    for row in range(len(words.offsets) - 1):
        last_character = words.ends[words.offsets[row + 1] - 1] - 1
        for at in range(words.offsets[row] + 1, words.offsets[row + 1] - 1):
            if signs.by_word[words.ids[at]] > _FUNCTION_WORD:
                _protect_names(words, signs.by_word, tags, at, protection)
            if words.starts[at] < last_character:
                _protect_long_surname(words, signs, at, protection)
        opened = 0
        for at in range(words.offsets[row] + 1, words.offsets[row + 1] - 1):
            bits = kind(words.ids[at])
            if words.ids[at] == _TITLE_MARK or bits == OPENER | QUOTE:
                opened = at
            elif opened and bits & CLOSER:
                longest = _LONGEST_TITLE if words.ids[opened] == _TITLE_MARK else _LONGEST_TERM
                if words.starts[at] - words.ends[opened] <= longest:
                    protection[opened : at + 1] = FIXED
                opened = 0


@kernel
def _spread(words: Words, tags: np.ndarray, protection: np.ndarray, analysis: Analysis) -> None:
    """Give each character what is known of its word. Spaces are no tokens."""
    count = 0
    for row in range(len(words.offsets) - 1):
        # One loop over the characters, without branches: one over each word's would be mispredicted at its end.
        at = np.uint64(words.offsets[row] + 1)
        for place in range(words.starts[at], words.ends[words.offsets[row + 1] - 1]):
            word = words.ids[at]
            char = words.chars[np.uint64(place)]
            is_word = (word >= FIRST_LONG) | (kind(word) & (HAN | DIGIT | LATIN) > 0)
            token = np.uint64(count)
            analysis.tokens.starts[token] = place
            analysis.tokens.ends[token] = place + 1
            analysis.keys[token] = char
            analysis.units[token] = word if is_word else BREAK
            analysis.opens_word[token] = place == words.starts[at]
            analysis.tags[token] = _DIGITS_TAG if word == NUMBER else tags[np.uint64(word)]
            analysis.protection[token] = protection[at]
            count += kind(char) != SPACE
            at += np.uint64(place + 1 == words.ends[at])
        analysis.offsets[row + 1] = count


class Sentences(NamedTuple):
    """A token's key is its Simplified character, and its unit is its word's id. See `protocol.AnalysedBatch`."""

    analysis: Analysis
    is_foreign: np.ndarray

    def tag(self, rows: np.ndarray) -> None:
        """Nothing is left to do: words and tags come from the one pass that cuts a sentence."""


def analyse(sentences: Text) -> Sentences:
    """Cut sentences into words, tag them, and mark what is protected."""
    simplified, writing = read_scripts(sentences)
    words = cut(simplified)
    protection = np.zeros(len(words.ids), np.uint8)
    protect_transliterations(words, protection)
    _protect(words, _name_signs(), lexicon().tags, protection)

    most = sentences.total_length
    analysis = Analysis(
        tokens=Text(sentences.chars, np.empty(most, np.int32), np.empty(most, np.int32)),
        offsets=np.zeros(sentences.size + 1, np.int32),
        keys=np.empty(most, np.int64),
        units=np.empty(most, np.int32),
        opens_word=np.empty(most, np.bool_),
        tags=np.empty(most, np.uint8),
        protection=np.empty(most, np.uint8),
        is_tagged=np.ones(sentences.size, np.bool_),
        writing=writing,
    )
    _spread(words, lexicon().tags, protection, analysis)
    used = slice(analysis.offsets[-1])
    by_token = {name: getattr(analysis, name)[used] for name in ("keys", "units", "opens_word", "tags", "protection")}
    tokens = Text(sentences.chars, analysis.tokens.starts[used], analysis.tokens.ends[used])
    is_foreign = foreign_tokens(Tokens(tokens, analysis.offsets))
    by_token["protection"][is_foreign] = FIXED
    return Sentences(analysis._replace(tokens=tokens, **by_token), is_foreign)


def token_keys(tokens: Text) -> np.ndarray:
    """Each character as it is written. Alignment must see 發 for 髮, although both are 发 in the other script."""
    return tokens.chars[tokens.starts]


class Context(NamedTuple):
    """What the coded rules read: the word list, a corpus's bigrams, and one batch."""

    lexicon: Lexicon
    bigrams: Bigrams
    analysis: Analysis


class Word(NamedTuple):
    """The characters of one word, from `first` up to `end`, and the units of its neighbours."""

    first: int
    end: int
    left: int
    right: int


@helper
def word_around(analysis: Analysis, row: int, at: int) -> Word:
    """The word that holds a character."""
    first = np.int64(at)
    end = np.int64(at + 1)
    while not analysis.opens_word[first]:
        first -= 1
    while end < analysis.offsets[row + 1] and not analysis.opens_word[end]:
        end += 1
    left = analysis.units[first - 1] if first > analysis.offsets[row] else BREAK
    right = analysis.units[end] if end < analysis.offsets[row + 1] else BREAK
    return Word(first, end, np.int64(left), np.int64(right))  # type: ignore[arg-type]


@helper
def is_free(analysis: Analysis, changes: Changes, row: int, word: Word) -> bool:
    """Whether a word is not protected, and no earlier change is in or beside it. There it could make this one right."""
    for at in range(word.first, word.end):
        if analysis.protection[at] != FREE:
            return False
    return is_untouched(changes, row, analysis.tokens.starts[word.first] - 1, analysis.tokens.ends[word.end - 1] + 1)
