"""Split normalised documents into sentences, and note where each stands."""

import numpy as np

from gecforge.pipelines.languages.lines import (
    AFTER_OPEN_LINE,
    WHOLE_LINE,
    Spans,
    add_span,
    lines_of,
    may_be_wrapped,
    rest_after,
)
from gecforge.pipelines.languages.sections import HEADING_MARKS
from gecforge.pipelines.languages.vi.analysis.letters import DIGIT, LOWER, UPPER, WORD, among, kind
from gecforge.pipelines.languages.vi.analysis.lexicon import lexicon
from gecforge.pipelines.languages.vi.cleaning.cues import cue_table
from gecforge.pipelines.languages.vi.cleaning.stops import BULLETS, CLOSERS, ENDS, STOPS, UNCLEAR, Knowledge, judge_stop
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import SPACE, codes

# The bits of a sentence's place, after those of lines.py.
HEADING_LINE = 1 << 2  # its line is marked as a heading
HOLDS_UNCLEAR_STOP = 1 << 3  # it may be two sentences

QUOTES = tuple(codes('"“”'))
DASHES = tuple(codes("-–—"))
_LONGEST_DATELINE = 32
_SHORTEST_WRAPPED = 30  # characters; a shorter line without a stop is taken for a heading


@helper
def _after_dateline(line: np.ndarray) -> int:
    """Skip a paper's initials before the first sentence: "TT - ", "(NLĐ) - ", "TTO (Hà Nội) - "."""
    depth = capitals = 0
    for at in range(min(len(line) - 2, _LONGEST_DATELINE)):
        char = line[at]
        depth += int(char == ord("(")) - int(char == ord(")"))
        capitals += (kind(char) & UPPER) > 0
        if not depth and kind(char) & (LOWER | DIGIT):
            break
        if not depth and capitals > 1 and among(char, DASHES) and line[at + 1] == SPACE:
            return 0 if kind(line[at + 2]) & LOWER else at + 2
    return 0


@helper
def _trimmed(line: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the span without bullets, and without a quotation mark whose partner is in another sentence."""
    while start < end - 1 and among(line[start], BULLETS):
        start += 1
    quotes = 0
    for char in line[start:end]:
        quotes += among(char, QUOTES)
    if quotes % 2 and end - start > 2:
        if among(line[end - 1], QUOTES):
            end -= 1 + (line[end - 2] == SPACE)
        elif among(line[start], QUOTES):
            start += 1 + (line[start + 1] == SPACE)
    return start, end


@helper
def _sentence_end(line: np.ndarray, at: int, known: Knowledge) -> tuple[int, int]:
    """Where the sentence that starts here ends, and HOLDS_UNCLEAR_STOP or 0."""
    place = 0
    while at < len(line):
        stop = at
        at += 1
        if among(line[stop], STOPS):
            while at < len(line) and (among(line[at], STOPS) or among(line[at], CLOSERS)):
                at += 1
            verdict = judge_stop(line, stop, at, known) if at < len(line) else ENDS
            if verdict == ENDS:
                break
            if verdict == UNCLEAR:
                place = HOLDS_UNCLEAR_STOP
    return at, place


@helper
def _breaks_off(line: np.ndarray, place: int, rest: np.ndarray) -> bool:
    """Whether a line, whose last sentence has this place, may go on in the `rest` of its document."""
    if not len(line) or place & HEADING_LINE:
        return False
    if not kind(line[-1]) & WORD:
        return line[-1] == ord(",")
    is_prose = not place & WHOLE_LINE or (kind(line[0]) & LOWER) > 0
    return is_prose or may_be_wrapped(len(line), rest, _SHORTEST_WRAPPED)


@kernel
def _split(documents: Text, lines: Spans, known: Knowledge, spans: Spans) -> int:
    count = 0
    is_open = False
    for number, base in enumerate(lines.starts):
        line = documents.chars[base : lines.ends[number]]
        at = first = _after_dateline(line)
        place = 0
        while at < len(line):
            if among(line[0], HEADING_MARKS):
                end = len(line)
                place = HEADING_LINE
            else:
                end, place = _sentence_end(line, at, known)
            if at == first and end == len(line):
                place |= WHOLE_LINE
            if at == 0 and is_open:
                place |= AFTER_OPEN_LINE
            start, stop = _trimmed(line, at, end)
            count = add_span(spans, count, base + start, base + stop, lines.owners[number], place)
            at = end
        rest = rest_after(documents, lines, number)
        is_open = len(rest) > 0 and _breaks_off(line, place, rest)
    return count


def split(documents: Text, *, reads_context: bool = True) -> tuple[Text, np.ndarray, np.ndarray]:
    """The sentences, the document of each, and the bits of its place there."""
    spans = Spans.room_for(documents)
    count = _split(documents, lines_of(documents), Knowledge(cue_table(), lexicon(), reads_context), spans)
    return spans.first(count).within(documents)
