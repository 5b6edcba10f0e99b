"""Share a document's findings out among its lines, which is how the commands print them."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gecforge.checking.documents.document import LINE_END
from gecforge.checking.findings import Finding


def _in_each_line(finding: Finding, typed: Sequence[str]) -> Iterator[Finding]:
    """Cut a finding whose range holds line breaks. An edit keeps them, so its replacement holds as many."""
    meant = [None] * len(typed) if finding.replacement is None else LINE_END.split(finding.replacement)
    for part, replacement in zip(typed, meant, strict=True):
        yield replace(finding, end=len(part), replacement=replacement, alternatives=[])


def by_line(source: str, findings: Sequence[Finding]) -> Iterator[tuple[str, list[Finding]]]:
    """Give each line without its break, and its findings, with offsets into that line."""
    lines = LINE_END.split(source)
    starts = [0, *(line_break.end() for line_break in LINE_END.finditer(source))]
    found: list[list[Finding]] = [[] for _ in lines]
    for finding in findings:
        line = bisect_right(starts, finding.start) - 1
        start = finding.start - starts[line]
        typed = LINE_END.split(source[finding.start : finding.end])
        if len(typed) == 1:
            found[line].append(replace(finding, start=start, end=finding.end - starts[line]))
            continue
        for number, part in enumerate(_in_each_line(finding, typed)):
            if part.replacement != typed[number]:
                found[line + number].append(replace(part, start=start, end=start + part.end))
            start = 0
    return zip(lines if lines[-1] else lines[:-1], found, strict=False)
