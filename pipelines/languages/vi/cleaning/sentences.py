"""Split normalised documents into sentences, setting aside headings and lists of references."""

from typing import NamedTuple

import numpy as np

from gecforge.pipelines.languages.vi.analysis.forms import CAPITAL, HAS_ACCENT, INNER_CAPITAL, SMALL, form
from gecforge.pipelines.languages.vi.analysis.letters import DIGIT, LETTER, LOWER, UPPER, WORD, among, codes, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import lexicon
from gecforge.pipelines.languages.vi.cleaning.cues import ABBREVIATION, OPENER, REFERENCE_HEADING, cue_table, signals
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.hashing import MISSING, lookup, mix

# Where a span stands. WHOLE_LINE is the only sentence of its line.
IN_PARAGRAPH, WHOLE_LINE, HEADING_LINE, UNDER_REFERENCES = range(4)

STOPS = tuple(codes(".!?…"))
CLOSERS = tuple(codes("\"'”’»)"))
OPENERS = tuple(codes("\"'“‘«("))
_BULLETS = tuple(codes("-–—+*•·▪■●►> "))
_DASHES = tuple(codes("-–—"))
_QUOTES = tuple(codes('"“”'))
_SPACE, _DOT, _NEWLINE = codes(" .\n")
_LONGEST_DATELINE = 32


class Spans(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    documents: np.ndarray
    places: np.ndarray


@helper
def _letters_end(line: np.ndarray, at: int) -> int:
    while at < len(line) and kind(line[at]) & LETTER:
        at += 1
    return at


@helper
def _is_boundary(line: np.ndarray, stop: int, after: int, cues: np.ndarray, syllables: np.ndarray) -> bool:
    """Whether the stops and closing marks in line[stop:after] end a sentence."""
    spaced = line[after] == _SPACE
    start = after + spaced
    while start < len(line) - 1 and (among(line[start], OPENERS) or (spaced and among(line[start], _BULLETS))):
        start += 1
    if not kind(line[start]) & (UPPER | DIGIT * spaced):
        return False
    before = stop
    while before and kind(line[before - 1]) & WORD:
        before -= 1
    _, previous, previous_shape = form(line, before, stop)
    _, following, following_shape = form(line, start, _letters_end(line, start))
    if line[stop] == _DOT and after == stop + 1 and before < stop:
        initial = stop - before == 1 and previous_shape & CAPITAL and not (before and line[before - 1] == ord("°"))
        if initial or signals(cues, previous, ABBREVIATION):
            return spaced and signals(cues, following, OPENER) and not _opens_name(line, start)
    if spaced:
        return True
    # "tan.Mọi" is two sentences; "ASP.Net" and "Yahoo.Com" are not.
    if following_shape & INNER_CAPITAL or lookup(syllables, following) == MISSING:
        return False
    return bool(following_shape & HAS_ACCENT or (previous_shape & SMALL and lookup(syllables, previous) != MISSING))


@helper
def _opens_name(line: np.ndarray, start: int) -> bool:
    second = _letters_end(line, start) + 1
    return second < len(line) and kind(line[second]) & UPPER > 0


@helper
def _after_dateline(line: np.ndarray) -> int:
    """Skip a paper's initials before the first sentence: "TT - ", "(NLĐ) - ", "TTO (Hà Nội) - "."""
    depth = capitals = 0
    for at in range(min(len(line) - 2, _LONGEST_DATELINE)):
        char = line[at]
        depth += int(char == ord("(")) - int(char == ord(")"))
        capitals += kind(char) & UPPER > 0
        if not depth and kind(char) & (LOWER | DIGIT):
            break
        if not depth and capitals > 1 and among(char, _DASHES) and line[at + 1] == _SPACE:
            return at + 2 if kind(line[at + 2]) & LOWER == 0 else 0
    return 0


@helper
def _trimmed(line: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Without bullets, and without a quotation mark whose partner is in another sentence."""
    while start < end - 1 and among(line[start], _BULLETS):
        start += 1
    quotes = 0
    for char in line[start:end]:
        quotes += among(char, _QUOTES)
    if quotes % 2 and end - start > 2:
        if among(line[end - 1], _QUOTES):
            end -= 1 + (line[end - 2] == _SPACE)
        elif among(line[start], _QUOTES):
            start += 1 + (line[start + 1] == _SPACE)
    return start, end


@helper
def _heading(line: np.ndarray) -> tuple[int, int]:
    """The level of a "== wiki ==" or "## Markdown" heading (0 for other lines), and the hash of its words."""
    level = 0
    while level < len(line) and (line[level] == ord("=") or line[level] == ord("#")):
        level += 1
    key, at = 0, level
    while level and at < len(line):
        end = _letters_end(line, at)
        if end > at:
            word = form(line, at, end)[1]
            key = mix(key, word) if key else word
        at = end + 1
    return level, key


@helper
def _sentence_end(line: np.ndarray, at: int, cues: np.ndarray, syllables: np.ndarray) -> int:
    while at < len(line):
        stop = at
        at += 1
        if among(line[stop], STOPS):
            while at < len(line) and (among(line[at], STOPS) or among(line[at], CLOSERS)):
                at += 1
            if at < len(line) and _is_boundary(line, stop, at, cues, syllables):
                break
    return at


@kernel
def _split(documents: Text, cues: np.ndarray, syllables: np.ndarray, spans: Spans) -> int:
    count = 0
    for document in range(len(documents.starts)):
        base, document_end = documents.starts[document], documents.ends[document]
        references_level = 0
        while base < document_end:
            line_end = base
            while line_end < document_end and documents.chars[line_end] != _NEWLINE:
                line_end += 1
            line = documents.chars[base:line_end]
            level, title = _heading(line)
            if level and (not references_level or level <= references_level):
                references_level = level * signals(cues, title, REFERENCE_HEADING)
            at = first = _after_dateline(line)
            while at < len(line):
                if level or references_level:
                    end, place = len(line), HEADING_LINE if level else UNDER_REFERENCES
                else:
                    end = _sentence_end(line, at, cues, syllables)
                    place = WHOLE_LINE if at == first and end == len(line) else IN_PARAGRAPH
                start, stop = _trimmed(line, at, end)
                spans.starts[count], spans.ends[count] = base + start, base + stop
                spans.documents[count], spans.places[count] = document, place
                count += 1
                at = end
            base = line_end + 1
    return count


def split(documents: Text) -> tuple[Text, np.ndarray, np.ndarray]:
    """The sentences, the document of each, and its place there."""
    spans = Spans(*np.empty((4, documents.total_length), np.int32))
    count = _split(documents, cue_table(), lexicon().table, spans)
    starts, ends, owners, places = (array[:count] for array in spans)
    return Text(documents.chars, starts, ends), owners, places
