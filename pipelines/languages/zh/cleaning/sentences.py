"""Split Chinese text into sentences. One that is too long is cut at the ends of its clauses."""

import numpy as np

from gecforge.pipelines.languages.zh.analysis.characters import CLOSER, OPENER, PAUSE, QUOTE, SPACE, STOP, codes, kind
from gecforge.pipelines.text.batch import Text
from gecforge.pipelines.text.compiled import helper, kernel

LONGEST = 80
_SHORTEST_CLAUSE = 8
_NEWLINE, _ELLIPSIS, _SEMICOLON, _LIST_COMMA, _PLAIN_QUOTE = codes('\n…；、"')


@helper
def _after_marks(line: np.ndarray, at: int) -> int:
    while at < len(line) and (kind(line[at]) & (STOP | CLOSER) or line[at] == _ELLIPSIS):
        at += 1
    return at


@helper
def _whole_end(line: np.ndarray, start: int) -> int:
    """The end of a sentence that closes all its quotations and brackets and is not too long; else 0."""
    depth, is_speech = 0, False
    for at in range(start, min(len(line), start + LONGEST)):
        bits = kind(line[at])
        if bits & OPENER:
            # A sentence goes on after a quoted phrase, such as a slogan, but not after speech.
            is_speech = is_speech if depth else bits & QUOTE > 0 and (at == start or kind(line[at - 1]) & PAUSE > 0)
            depth += 1
        depth = max(depth - (bits & CLOSER > 0), 0)
        ends_speech = bits & CLOSER and is_speech and at > start and kind(line[at - 1]) & STOP
        if not depth and (bits & STOP or ends_speech):
            end = _after_marks(line, at + 1)
            if end == len(line) or not (kind(line[end]) & PAUSE or line[end] == _LIST_COMMA):
                return end
    return len(line) if len(line) - start <= LONGEST and not depth else 0


@helper
def _part_end(line: np.ndarray, start: int) -> int:
    """The next stop, even in a quotation; or else the best place to cut."""
    depth = best = best_rank = 0
    for at in range(start, min(len(line), start + LONGEST)):
        bits = kind(line[at])
        depth = max(depth + (bits == OPENER) - (bits == CLOSER), 0)
        if bits & STOP and not depth:
            return _after_marks(line, at + 1)
        if bits & PAUSE and at + 1 < len(line) and kind(line[at + 1]) == OPENER | QUOTE:
            if not _closes(line[at + 2 : start + LONGEST]):
                return at + 1
        is_clause_end = bits & PAUSE and line[at] > 0x7F
        if (is_clause_end or line[at] == _LIST_COMMA) and not depth and at - start >= _SHORTEST_CLAUSE:
            rank = 1 + (is_clause_end > 0) + (line[at] == _SEMICOLON)
            if rank >= best_rank and len(line) - at > _SHORTEST_CLAUSE // 2:
                best, best_rank = at + 1, rank
    if len(line) - start <= LONGEST:
        return len(line)
    if best:
        return best
    at = start + LONGEST
    while at < len(line) and not kind(line[at - 1]) & (STOP | PAUSE):
        at += 1
    return _after_marks(line, at)


@helper
def _closes(rest: np.ndarray) -> bool:
    """Whether a quotation ends with its first sentence."""
    for at in range(len(rest)):
        if kind(rest[at]) & (STOP | QUOTE):
            return kind(rest[min(at + (kind(rest[at]) == STOP), len(rest) - 1)]) == CLOSER | QUOTE
    return False


@helper
def _trimmed(line: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """Without spaces, and without a quotation mark whose partner is in another sentence."""
    while start < end and kind(line[start]) == SPACE:
        start += 1
    while start < end and kind(line[end - 1]) == SPACE:
        end -= 1
    unclosed = plain = 0
    for char in line[start:end]:
        unclosed += (kind(char) == OPENER | QUOTE) - (kind(char) == CLOSER | QUOTE)
        plain += char == _PLAIN_QUOTE
    if end - start > 1:
        start += (unclosed > 0 and kind(line[start]) == OPENER | QUOTE) or (plain % 2 and line[start] == _PLAIN_QUOTE)
        end -= unclosed < 0 and kind(line[end - 1]) == CLOSER | QUOTE
    return start, end


@kernel
def _split(documents: Text, spans: np.ndarray) -> int:
    count = 0
    for document in range(len(documents.starts)):
        base, document_end = documents.starts[document], documents.ends[document]
        while base < document_end:
            line_end = base
            while line_end < document_end and documents.chars[line_end] != _NEWLINE:
                line_end += 1
            line, at = documents.chars[base:line_end], 0
            while at < len(line):
                end = _whole_end(line, at) or _part_end(line, at)
                start, stop = _trimmed(line, at, end)
                spans[0, count], spans[1, count], spans[2, count] = base + start, base + stop, document
                count += start < stop
                at = end
            base = line_end + 1
    return count


def split(documents: Text) -> tuple[Text, np.ndarray]:
    """The sentences, and the document of each."""
    spans = np.empty((3, documents.total_length + 1), np.int32)
    starts, ends, owners = spans[:, : _split(documents, spans)]
    return Text(documents.chars, starts, ends), owners
