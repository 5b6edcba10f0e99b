"""A batch of sentences as the error rules see it, and which of its tokens they may change."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.protocol import FIXED, FREE, NAME, Analysis
from gecforge.pipelines.languages.vi.analysis.forms import (
    ALL_LETTERS,
    CAPITAL,
    DECOMPOSED,
    HAS_ACCENT,
    INNER_CAPITAL,
    SMALL,
    Forms,
    forms_of,
)
from gecforge.pipelines.languages.vi.analysis.letters import WORD, among, codes, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    BREAK,
    FIRST_SYLLABLE,
    FOREIGN,
    NUMBER,
    Lexicon,
    identify,
    is_in_entry,
    is_word,
    lexicon,
)
from gecforge.pipelines.languages.vi.analysis.recognition import NO_FAULT, NOT_VIETNAMESE, language_fault
from gecforge.pipelines.languages.vi.analysis.tagger import Tagging, tag_into, untagged
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.changes import Changes, is_untouched
from gecforge.pipelines.text.compiled import helper, kernel, view

LONGEST_QUOTED_FORM = 6  # tokens; anything longer is speech, and may hold errors
_LEAST_FOREIGNNESS = 6  # of a run of words; one with less is loans within a Vietnamese phrase
TRIES = 4  # sites that a rule draws before it gives up
_QUOTES = tuple(codes("\"“”‘’'«»`"))
_GLUE = tuple(codes("-_/\\@#<>=&*|~+{}[]"))
_STOPS = tuple(codes(".!?…:"))
_PASSAGE_BOUNDS = tuple(codes('.!?…:"“”«»()'))  # where a text may pass from one language to another


class Sites(NamedTuple):
    """What the coded rules read. Past `is_decomposed`, each array has one item for each token."""

    tokens: Tokens
    is_decomposed: np.ndarray  # for each sentence: whether its accents are typed as combining marks
    shapes: np.ndarray
    ids: np.ndarray
    ways: np.ndarray
    protection: np.ndarray  # FREE, NAME or FIXED
    weights: np.ndarray  # scratch: how likely each token is to be drawn


class Sentences:
    """Sentences, analysed once for both the pattern engine and the coded rules."""

    def __init__(self, sentences: Text) -> None:
        tokens = tokenize(sentences)
        self._forms = forms_of(tokens.spans)
        ids, ways = identify(self._forms)
        self.sites = Sites(
            tokens=tokens,
            is_decomposed=np.zeros(sentences.size, np.uint8),
            shapes=self._forms.shapes,
            ids=ids,
            ways=ways,
            protection=np.full(len(ids), FIXED, np.uint8),
            weights=np.empty(len(ids), np.float32),
        )
        self.is_foreign = np.zeros(len(ids), np.bool_)
        _survey(self.sites, lexicon(), self.is_foreign)
        tagging = untagged(tokens)
        units = lexicon().keys[ids]
        self.analysis = Analysis(
            tokens=tokens.spans,
            offsets=tokens.offsets,
            keys=_keys(self._forms, ids, units),
            units=units.astype(np.int32),
            opens_word=tagging.opens_word,
            tags=tagging.tags,
            protection=self.sites.protection,
            is_tagged=np.zeros(sentences.size, np.bool_),
            writing=self.sites.is_decomposed,
        )

    def tag(self, rows: np.ndarray) -> None:
        """Fill in the word boundaries and tags of some sentences."""
        tag_into(Tagging(self.analysis.opens_word, self.analysis.tags), self._forms, self.analysis.offsets, rows)


def _keys(forms: Forms, ids: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.where(ids >= FIRST_SYLLABLE, units, forms.lowered)


def token_keys(tokens: Text) -> np.ndarray:
    """A number for each token, equal for its accepted spellings in either case."""
    forms = forms_of(tokens)
    ids, _ = identify(forms)
    return _keys(forms, ids, lexicon().keys[ids])


@helper
def first_char(sites: Sites, at: int) -> int:
    """The first code point of a token."""
    return sites.tokens.spans.chars[sites.tokens.spans.starts[at]]


@view
def chars_of(text: Text, at: int) -> np.ndarray:
    """The code points of one string."""
    return text.chars[text.starts[at] : text.ends[at]]


@helper
def has_capital(sites: Sites, at: int) -> bool:
    """Whether a token starts with a capital."""
    return (sites.shapes[at] & CAPITAL) > 0


@helper
def bounds(sites: Sites, row: int) -> tuple[int, int]:
    """A sentence's first token, and the one after its last."""
    return np.int64(sites.tokens.offsets[row]), np.int64(sites.tokens.offsets[row + 1])  # type: ignore[return-value]


@helper
def id_at(sites: Sites, row: int, at: int) -> int:
    """A token's syllable id, or BREAK outside the sentence."""
    start, end = bounds(sites, row)
    return sites.ids[at] if start <= at < end else BREAK


@helper
def gap_before(sites: Sites, at: int) -> int:
    """How many characters part a token from the one before it."""
    return sites.tokens.spans.starts[at] - sites.tokens.spans.ends[at - 1]


@helper
def _is_glued(sites: Sites, at: int, other: int) -> bool:
    """Whether a token touches a neighbour with which it makes a tag, a path or a code."""
    if other == at or gap_before(sites, max(at, other)) > 0:
        return False
    char = first_char(sites, other)
    return among(char, _GLUE) or (sites.ids[at] != BREAK and (kind(char) & WORD) > 0)


@helper
def _is_name_particle(sites: Sites, words: Lexicon, row: int, at: int) -> bool:
    """Whether a token is the small word of a name, as in Leonardo da Vinci and van Gogh."""
    start, end = bounds(sites, row)
    if not words.is_name_particle[sites.ids[at]] or at + 1 == end or not has_capital(sites, at + 1):
        return False
    return sites.ids[at + 1] == FOREIGN or has_capital(sites, max(at - 1, start))


@helper
def _protection(sites: Sites, words: Lexicon, row: int, at: int, opens_sentence: bool) -> int:
    start, end = bounds(sites, row)
    syllable = sites.ids[at]
    shape = sites.shapes[at]
    is_beside_foreign_word = False
    for other in range(max(at - 1, start), min(at + 2, end)):
        if _is_glued(sites, at, other):
            return FIXED
        is_beside_foreign_word |= sites.ids[other] == FOREIGN and (sites.shapes[other] & SMALL) > 0
    if syllable == BREAK:
        return FREE
    if syllable == FOREIGN and not shape & ALL_LETTERS:
        return FIXED  # an address or a code
    is_unit = words.is_unit[syllable] and id_at(sites, row, at - 1) == NUMBER
    may_be_foreign = is_beside_foreign_word and not shape & HAS_ACCENT
    if syllable < FIRST_SYLLABLE or shape & INNER_CAPITAL or is_unit or may_be_foreign:
        return NAME
    if not shape & CAPITAL:
        return NAME if _is_name_particle(sites, words, row, at) else FREE
    # The capital that opens a sentence may hide a name, unless the word is known to be another.
    if not opens_sentence or at + 1 == end or has_capital(sites, at + 1):
        return NAME
    is_common_word = words.is_function_word[syllable] or is_word(words, syllable, sites.ids[at + 1])
    return FREE if is_common_word else NAME


@helper
def _is_foreign_word(sites: Sites, at: int) -> bool:
    """Whether a token is a word that is no syllable, and no name either."""
    plain_word = SMALL | ALL_LETTERS
    return (sites.ids[at] == FOREIGN) & ((sites.shapes[at] & plain_word) == plain_word)


@helper
def _is_accented_syllable(sites: Sites, at: int) -> bool:
    return sites.ids[at] >= FIRST_SYLLABLE and (sites.shapes[at] & HAS_ACCENT) > 0


@helper
def _foreignness(sites: Sites, words: Lexicon, row: int, at: int) -> int:
    """2 for a foreign word, 1 for a word in capitals or a syllable that may well be a foreign word, and else 0."""
    syllable = sites.ids[at]
    if syllable == FOREIGN and sites.shapes[at] & (SMALL | INNER_CAPITAL):
        return 1 + _is_foreign_word(sites, at)
    if not sites.shapes[at] & SMALL or words.is_telling[syllable] or words.is_function_word[syllable]:
        return 0
    return 0 if is_in_entry(words, id_at(sites, row, at - 1), syllable) else 1


@helper
def _mark_foreign_runs(sites: Sites, words: Lexicon, row: int, is_foreign: np.ndarray) -> None:
    """Mark what lies between two accented syllables, if it is foreign enough. No quotation marks are needed."""
    start, end = bounds(sites, row)
    first = start
    for at in range(start, end + 1):
        if at < end and not _is_accented_syllable(sites, at):
            continue
        if 2 * (at - first) >= _LEAST_FOREIGNNESS:  # Most runs are too short to be worth a look.
            foreignness = 0
            for other in range(first, at):
                foreignness += _foreignness(sites, words, row, other)
            if foreignness >= _LEAST_FOREIGNNESS:
                is_foreign[first:at] = True
        first = at + 1


@helper
def _mark_foreign_passages(sites: Sites, words: Lexicon, row: int, is_foreign: np.ndarray) -> None:
    """Mark each sentence, quotation or bracket that has no more accented syllables than foreign words.

    Short words of other languages often look like syllables, and so may their names: "She lives in Đà Nẵng."
    What has neither is foreign if all the rest is. If no syllable is telling, as in "Ele só dá a mão", the accents
    count for nothing, and the first word is not taken for a name.
    """
    start, end = bounds(sites, row)
    first = start
    foreign = accented = 0
    has_foreign = has_vietnamese = is_told = False
    for at in range(start, end):
        is_name = at > first and has_capital(sites, at)
        foreign += _is_foreign_word(sites, at) and id_at(sites, row, at - 1) != NUMBER
        accented += _is_accented_syllable(sites, at) and not is_name
        is_told |= words.is_telling[sites.ids[at]]
        if at + 1 == end or (sites.ids[at] == BREAK and among(first_char(sites, at), _PASSAGE_BOUNDS)):
            if accented and not is_told and (foreign or sites.ids[first] == FOREIGN):
                foreign = accented
            if foreign >= max(accented, 1):
                is_foreign[first : at + 1] = True
            has_foreign |= foreign > 0
            has_vietnamese |= accented > foreign
            first = at + 1
            foreign = accented = 0
            is_told = False
    if has_foreign and not has_vietnamese:
        is_foreign[start:end] = True


@kernel
def _survey(sites: Sites, words: Lexicon, is_foreign: np.ndarray) -> None:
    """Fill in `is_decomposed`, `protection` and `is_foreign`. What is not accented Vietnamese stays FIXED."""
    for row in range(len(sites.is_decomposed)):
        start, end = bounds(sites, row)
        fault = language_fault(sites.shapes[start:end], sites.ids[start:end], sites.ways[start:end])
        if fault != NO_FAULT:
            is_foreign[start:end] = fault == NOT_VIETNAMESE
            continue
        opens_sentence = True
        open_quote = -1
        has_foreign_word = sites.ids[start] == FOREIGN
        for at in range(start, end):
            has_foreign_word |= _is_foreign_word(sites, at)
            sites.is_decomposed[row] |= (sites.shapes[at] & DECOMPOSED) > 0
            sites.protection[at] = _protection(sites, words, row, at, opens_sentence)
            is_mark = sites.ids[at] == BREAK
            opens_sentence = is_mark and (opens_sentence or among(first_char(sites, at), _STOPS))
            if is_mark and among(first_char(sites, at), _QUOTES):
                if open_quote >= 0 and at - open_quote - 1 <= LONGEST_QUOTED_FORM:
                    sites.protection[open_quote + 1 : at] = FIXED
                open_quote = at if open_quote < 0 else -1
        if has_foreign_word:
            _mark_foreign_passages(sites, words, row, is_foreign)
        _mark_foreign_runs(sites, words, row, is_foreign)
        for at in range(start, end):
            sites.protection[at] = FIXED if is_foreign[at] else sites.protection[at]


@helper
def is_free_syllable(sites: Sites, at: int) -> bool:
    """Whether a token is a syllable that any rule may change."""
    return sites.protection[at] == FREE and sites.ids[at] >= FIRST_SYLLABLE


@helper
def is_clear(sites: Sites, changes: Changes, row: int, first: int, last: int) -> bool:
    """Whether no change has touched tokens `first` to `last`, or their neighbours, which the guards rely on."""
    start, end = bounds(sites, row)
    spans = sites.tokens.spans
    return is_untouched(changes, row, spans.starts[max(first - 1, start)], spans.ends[min(last + 1, end - 1)])


@helper
def is_free(sites: Sites, changes: Changes, row: int, first: int, last: int) -> bool:
    """Whether tokens `first` to `last` are free syllables, parted by single spaces, and clear of other changes."""
    if last >= bounds(sites, row)[1]:
        return False
    for at in range(first, last + 1):
        if not is_free_syllable(sites, at) or (at > first and gap_before(sites, at) != 1):
            return False
    return is_clear(sites, changes, row, first, last)
