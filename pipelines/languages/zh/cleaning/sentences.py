"""Split Chinese text into sentences. One that is too long is cut at the ends of its clauses, and these are marked."""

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
from gecforge.pipelines.languages.zh.analysis.characters import (
    CLOSER,
    DIGIT,
    HAN,
    LATIN,
    OPENER,
    PAUSE,
    QUOTE,
    SPACE,
    STOP,
    kind,
)
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel
from gecforge.pipelines.text.unicode import codes

# The bits of a sentence's place, after those of lines.py.
CLAUSE = 1 << 2  # it is a part of a sentence that was cut

# Characters. Up to this length, a quotation or a bracket of several sentences stays in the sentence that holds it.
SHORT = 80
_SHORTEST_CLAUSE = 8
_SHORTEST_WRAPPED = 15  # characters; a shorter line without a stop is taken for a heading
_ELLIPSIS = ord("…")
_SEMICOLON = ord("；")
_COMMAS = tuple(codes("，,、"))
_LIST_COMMA = ord("、")
_PLAIN_QUOTE = ord('"')
_ASCII_END = 0x80


@helper
def _after_marks(line: np.ndarray, at: int) -> int:
    while at < len(line) and (kind(line[at]) & (STOP | CLOSER) or line[at] == _ELLIPSIS):
        at += 1
    return at


@helper
def _opens_speech(line: np.ndarray, start: int, at: int) -> bool:
    """Whether an opening mark starts what someone says, as in 他说：“, and not a quoted phrase such as a slogan."""
    return (kind(line[at]) & QUOTE) > 0 and (at == start or (kind(line[at - 1]) & PAUSE) > 0)


@helper
def _is_pause(char: int) -> bool:
    return (kind(char) & PAUSE) > 0 or char == _LIST_COMMA


@helper
def _whole_end(line: np.ndarray, start: int, longest: int) -> int:
    """The end of a sentence that closes all its quotations and brackets and is not too long; else 0."""
    depth = 0
    is_speech = holds_stop = False
    for at in range(start, min(len(line), start + longest)):
        bits = kind(line[at])
        if depth and at > start and kind(line[at - 1]) & STOP and not bits & (STOP | CLOSER):
            holds_stop = True
        if holds_stop and at - start >= SHORT:
            return 0
        if bits & OPENER:
            if not depth:
                is_speech = _opens_speech(line, start, at)
            depth += 1
        if bits & CLOSER and depth:
            depth -= 1
        # A sentence goes on after a quoted phrase, but it ends with the 。” of speech.
        ends_speech = bits & CLOSER and is_speech and at > start and kind(line[at - 1]) & STOP
        if not depth and (bits & STOP or ends_speech):
            end = _after_marks(line, at + 1)
            if end == len(line) or not _is_pause(line[end]):
                return end
    return len(line) if len(line) - start <= longest and not depth else 0


@helper
def _cut_rank(char: int) -> int:
    """How good a place to cut follows a character. A semicolon is best, then a comma, then a list's. 0 is no place."""
    if char == _SEMICOLON:
        return 3
    if kind(char) & PAUSE and char >= _ASCII_END:
        return 2
    return 1 if char == _LIST_COMMA else 0


@helper
def _starts_long_speech(line: np.ndarray, at: int, limit: int) -> bool:
    """Whether a quotation opens here after a pause, and goes on past its first sentence or past `limit`."""
    is_opening = at < len(line) and kind(line[at]) == OPENER | QUOTE and (kind(line[at - 1]) & PAUSE) > 0
    return is_opening and not _closes(line[at + 1 : limit])


@helper
def _after_next_mark(line: np.ndarray, at: int) -> int:
    while at < len(line) and not kind(line[at - 1]) & (STOP | PAUSE):
        at += 1
    return _after_marks(line, at)


@helper
def _part_end(line: np.ndarray, start: int, longest: int) -> int:
    """Where to cut text that `_whole_end` cannot take whole.

    That is at the next stop, even in a quotation, or before a long speech. Failing those, it is at the last of the
    best-ranked pauses within `longest`, or else at the first mark beyond.
    """
    limit = start + longest
    brackets = 0  # that are open; quotation marks do not count
    best_cut = 0
    best_rank = 1
    for at in range(start, min(len(line), limit)):
        bits = kind(line[at])
        brackets = max(brackets + (bits == OPENER) - (bits == CLOSER), 0)
        if bits & STOP and (not brackets or at - start >= SHORT):  # The bracket may never close.
            return _after_marks(line, at + 1)
        if _starts_long_speech(line, at + 1, limit):
            return at + 1
        leaves_two_clauses = at - start >= _SHORTEST_CLAUSE and len(line) - at > _SHORTEST_CLAUSE // 2
        rank = _cut_rank(line[at])
        if rank >= best_rank and leaves_two_clauses and not brackets:
            best_cut = at + 1
            best_rank = rank
    if len(line) <= limit:
        return len(line)
    return best_cut if best_cut else _after_next_mark(line, limit)


@helper
def _closes(rest: np.ndarray) -> bool:
    """Whether a quotation ends with its first sentence."""
    for at in range(len(rest)):
        if kind(rest[at]) & (STOP | QUOTE):
            after_stop = at + (kind(rest[at]) == STOP)
            return kind(rest[min(after_stop, len(rest) - 1)]) == CLOSER | QUOTE
    return False


@helper
def _trimmed(line: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Return the span without spaces, and without a quotation mark whose partner is in another sentence."""
    while start < end and kind(line[start]) == SPACE:
        start += 1
    while start < end and kind(line[end - 1]) == SPACE:
        end -= 1
    unclosed = plain = 0
    for char in line[start:end]:
        unclosed += (kind(char) == OPENER | QUOTE) - (kind(char) == CLOSER | QUOTE)
        plain += char == _PLAIN_QUOTE
    if end - start > 1:
        if (unclosed > 0 and kind(line[start]) == OPENER | QUOTE) or (plain % 2 and line[start] == _PLAIN_QUOTE):
            start += 1
        if unclosed < 0 and kind(line[end - 1]) == CLOSER | QUOTE:
            end -= 1
    return start, end


@helper
def _is_cut(line: np.ndarray, at: int) -> bool:
    """Whether a span that starts or ends here does so within a sentence. Speech after 他说： is a sentence itself."""
    if at == 0 or at == len(line):
        return False
    return _is_pause(line[at - 1]) and not (line[at - 1] == ord("：") and kind(line[at]) == OPENER | QUOTE)


@helper
def _breaks_off(line: np.ndarray, place: int, rest: np.ndarray) -> bool:
    """Whether a line, whose last sentence has this place, may go on in the `rest` of its document."""
    if not len(line) or line[0] in HEADING_MARKS:
        return False
    if not kind(line[-1]) & (HAN | DIGIT | LATIN | OPENER):
        return line[-1] in _COMMAS
    return not place & WHOLE_LINE or may_be_wrapped(len(line), rest, _SHORTEST_WRAPPED)


@kernel
def _split(documents: Text, lines: Spans, longest: int, spans: Spans) -> int:
    count = 0
    is_open = False
    for number, base in enumerate(lines.starts):
        line = documents.chars[base : lines.ends[number]]
        at = place = 0
        while at < len(line):
            end = _whole_end(line, at, longest) or _part_end(line, at, longest)
            place = CLAUSE if _is_cut(line, at) or _is_cut(line, end) else 0
            if at == 0 and end == len(line):
                place |= WHOLE_LINE
            if at == 0 and is_open:
                place |= AFTER_OPEN_LINE
            start, stop = _trimmed(line, at, end)
            if start < stop:
                count = add_span(spans, count, base + start, base + stop, lines.owners[number], place)
            at = end
        rest = rest_after(documents, lines, number)
        is_open = len(rest) > 0 and _breaks_off(line, place, rest)
    return count


def split(documents: Text, longest: int = SHORT) -> tuple[Text, np.ndarray, np.ndarray]:
    """Return the sentences and the clauses of longer ones, the document of each, and the bits of its place."""
    spans = Spans.room_for(documents)
    count = _split(documents, lines_of(documents), longest, spans)
    return spans.first(count).within(documents)
