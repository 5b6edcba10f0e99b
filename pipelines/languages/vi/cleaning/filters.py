"""Keep a sentence, or say why not. Also find its template: what is left without names and numbers."""

import numpy as np

from gecforge.pipelines.languages.protocol import FOREIGN_TEXT, KEPT
from gecforge.pipelines.languages.vi.analysis.forms import ALL_LETTERS, CAPITAL, HAS_ACCENT, SMALL, Forms, forms_of
from gecforge.pipelines.languages.vi.analysis.language_check import NO_FAULT, WITHOUT_ACCENTS, language_fault
from gecforge.pipelines.languages.vi.analysis.language_check import is_vietnamese as is_vietnamese
from gecforge.pipelines.languages.vi.analysis.letters import (
    LATIN,
    LETTER,
    LOWER,
    ORDINARY,
    TONED,
    WORD,
    among,
    codes,
    kind,
    part,
)
from gecforge.pipelines.languages.vi.analysis.lexicon import (
    BREAK,
    FIRST_SYLLABLE,
    FOREIGN,
    identify,
    lexicon,
)
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.cleaning.cues import BYLINE, CITATION, cue_table, signals
from gecforge.pipelines.languages.vi.cleaning.sentences import (
    CLOSERS,
    HEADING_LINE,
    OPENERS,
    STOPS,
    UNDER_REFERENCES,
    WHOLE_LINE,
)
from gecforge.pipelines.text.batch import Text, Tokens
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, absorb, lookup, mix

REASONS = (
    "kept",
    "heading",
    "reference",
    "byline",
    FOREIGN_TEXT,
    "no-accents",
    "special-character",
    "fragment",
    "too-long",
    "repeated-syllables",
    "misspelled",
)
HEADING, REFERENCE, CREDIT, OTHER_LANGUAGE, NO_ACCENTS, SPECIAL, FRAGMENT, LONG, REPEATED, MISSPELLED = range(1, 11)

FEWEST_SYLLABLES, MOST_SYLLABLES = 3, 40
MOST_REPEATED = 0.9
LONGEST_HEADING, LONGEST_BYLINE = 16, 6
_PAUSES = tuple(codes(",;:"))
_OPEN, _CLOSE, _SPACE = codes("() ")


@helper
def _character_fault(chars: np.ndarray) -> int:
    special = other_script = depth = previous = 0
    broken = False
    for char in chars:
        bits = kind(char)
        if not bits & ORDINARY:
            special += 1
            other_script += bits & (LETTER | LATIN) == LETTER
        elif bits & WORD:
            previous = 0
        elif char != _SPACE:
            depth += int(char == _OPEN) - int(char == _CLOSE)
            # "( )" and ", ," are what a lost template or formula leaves behind.
            hole = (previous == _OPEN or among(previous, _PAUSES)) and (char == _CLOSE or among(char, _PAUSES))
            broken = broken or depth < 0 or hole
            previous = char
    if special:
        return OTHER_LANGUAGE if 2 * other_script > len(chars) else SPECIAL
    return FRAGMENT if broken or depth else KEPT


@helper
def _has_stop(chars: np.ndarray) -> bool:
    last = len(chars) - 1
    while last and among(chars[last], CLOSERS):
        last -= 1
    return among(chars[last], STOPS)


@helper
def _opens_well(chars: np.ndarray) -> bool:
    first = 0
    while first < len(chars) - 1 and among(chars[first], OPENERS):
        first += 1
    return kind(chars[first]) & (WORD | LOWER) == WORD


@helper
def _cued(cues: np.ndarray, lowered: np.ndarray, start: int, flag: int) -> bool:
    key = lowered[start]
    for at in range(start + 1, min(start + 3, len(lowered))):
        if signals(cues, key, flag):
            return True
        key = mix(key, lowered[at])
    return signals(cues, key, flag)


@helper
def _is_misspelled(chars: np.ndarray, syllables: np.ndarray) -> bool:
    """Of an accented word that is no syllable: it has misplaced marks (đaị) or two tones (sệcánh), unlike ôtô."""
    state, tones = 1, 0
    for char in chars:
        state = absorb(state, ord("d") if char == ord("đ") else part(char, 0))
        tones += kind(char) & TONED > 0
    return tones > 1 or lookup(syllables, mix(0, state)) != MISSING


@helper
def _is_repetitive(lowered: np.ndarray, ids: np.ndarray, length: int) -> bool:
    single = 0
    for at in range(len(ids)):
        if ids[at] != BREAK:
            times = 0
            for other in lowered:
                times += other == lowered[at]
            single += times == 1
            if length - single <= MOST_REPEATED * length:
                return False
    return True


@helper
def _verdict(
    chars: np.ndarray,
    place: int,
    lowered: np.ndarray,
    shapes: np.ndarray,
    ids: np.ndarray,
    ways: np.ndarray,
    cues: np.ndarray,
) -> int:
    if place == HEADING_LINE or place == UNDER_REFERENCES:
        return HEADING if place == HEADING_LINE else REFERENCE
    length = small = 0
    for at in range(len(ids)):
        length += ids[at] != BREAK
        small += shapes[at] & SMALL > 0
        if _cued(cues, lowered, at, CITATION):
            return REFERENCE
    if not length:
        return FRAGMENT
    characters, has_stop = _character_fault(chars), _has_stop(chars)
    if characters == OTHER_LANGUAGE or characters == SPECIAL:
        return characters
    if _cued(cues, lowered, 0, BYLINE) or (not small and 1 < length <= LONGEST_BYLINE and shapes[0] & CAPITAL):
        return CREDIT
    if length < FEWEST_SYLLABLES:
        return FRAGMENT
    if not small:
        return HEADING
    language = language_fault(shapes, ids, ways)
    if language != NO_FAULT:
        return NO_ACCENTS if language == WITHOUT_ACCENTS else OTHER_LANGUAGE
    if not has_stop and place == WHOLE_LINE and length <= LONGEST_HEADING and _opens_well(chars):
        return HEADING
    if characters or not has_stop or not _opens_well(chars):
        return FRAGMENT
    if length > MOST_SYLLABLES:
        return LONG
    return REPEATED if _is_repetitive(lowered, ids, length) else KEPT


@kernel
def _judge(
    sentences: Text,
    places: np.ndarray,
    tokens: Tokens,
    forms: Forms,
    ids: np.ndarray,
    ways: np.ndarray,
    cues: np.ndarray,
    syllables: np.ndarray,
    keys: np.ndarray,
    reasons: np.ndarray,
    templates: np.ndarray,
) -> None:
    for sentence in range(len(places)):
        chars = sentences.chars[sentences.starts[sentence] : sentences.ends[sentence]]
        own = slice(tokens.offsets[sentence], tokens.offsets[sentence + 1])
        reason = _verdict(chars, places[sentence], forms.lowered[own], forms.shapes[own], ids[own], ways[own], cues)
        template = 0
        for at in range(own.start, own.stop if reason == KEPT else own.start):
            shape = forms.shapes[at]
            if ids[at] >= FIRST_SYLLABLE and shape & SMALL:
                template = mix(template, keys[ids[at]])
            elif ids[at] == FOREIGN and shape == SMALL | ALL_LETTERS | HAS_ACCENT:
                if _is_misspelled(sentences.chars[tokens.spans.starts[at] : tokens.spans.ends[at]], syllables):
                    reason = MISSPELLED
        reasons[sentence], templates[sentence] = reason, template


def judge(sentences: Text, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each sentence's index in REASONS, and the hash of its lower-case syllables."""
    tokens = tokenize(sentences)
    forms = forms_of(tokens.spans)
    reasons, templates = np.empty(sentences.size, np.uint8), np.empty(sentences.size, np.int64)
    words = lexicon()
    _judge(sentences, places, tokens, forms, *identify(forms), cue_table(), words.table, words.keys, reasons, templates)
    return reasons, templates
