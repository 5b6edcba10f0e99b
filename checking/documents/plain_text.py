"""Plain text. Its wrapped lines are read together, and its closed blocks of code are passed over.

A text is cut into *stretches*, each up to a line that ends a sentence or has no word. No stretch depends on a later
one, so a pipe is answered as its lines arrive, and gives what a file gives.
"""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, NamedTuple

from gecforge.checking.documents.document import Document, Origin
from gecforge.checking.documents.passages import Prose
from gecforge.pipelines.languages.wrapping import Joint, joints_between
from gecforge.pipelines.text.markup import Markup, Role, Scan

_MOST_LINES = 200  # of a stretch
_LONGEST_ENDING = 40  # characters from a line's last stop to its end
_BARE_RETURN = re.compile(r"\r(?!\n)")
_LINE = re.compile(r"[^\r\n]+")
_WORD = re.compile(r"\w")
_ENDING = re.compile(r"""[.!?…。！？](?:["'”’»)）」』】》*_\]]|</\w+>)*\s*\Z""")
_LAST_WORD_AND_STOP = re.compile(r"(?<!\w)(\w+)\.\s*\Z")
_MAY_SPAN_LINES = re.compile(r"[<`~$\\]|\A(?:---|\+\+\+)")
_QUOTE_MARKS = re.compile(r"(?:> ?)*")
_INNER_TAB = re.compile(r"\S *\t\s*\S")


def ends_sentence(line: str) -> bool:
    """Tell whether a line ends in a stop, or in a stop and what closes after it."""
    return _ENDING.search(line[-_LONGEST_ENDING:]) is not None


class _Stretch(NamedTuple):
    start: int
    end: int
    blocks: list[Markup]  # the markup that spans lines
    is_settled: bool  # whether no further line could change it


class _Line(NamedTuple):
    """It has no spaces at its end. Markup that spans lines lies within one."""

    start: int  # after the marks of a quotation
    end: int
    quote_depth: int
    blocks: list[Markup]


def _closing_line_end(text: str, at: int, abbreviations: frozenset[str]) -> int | None:
    """Give the end of the stretch that goes on at this place, or None if the text ends first."""
    for _ in range(_MOST_LINES):
        start, at = at, text.find("\n", at) + 1
        if not at:
            return None
        line = text[start:at]
        if not _WORD.search(line):
            break
        if ends_sentence(line):
            last_word = _LAST_WORD_AND_STOP.search(line[-_LONGEST_ENDING:])
            if not last_word or last_word[1].lower() not in abbreviations:
                break
    return at


def _stretches(text: str, origin: Origin) -> Iterator[_Stretch]:
    scan = Scan(text, has_front_matter=origin.first_line == 1)
    end = 0
    while end < len(text):
        start = at = end
        blocks: list[Markup] = []
        while True:
            closed_at = _closing_line_end(text, at, origin.abbreviations)
            end = closed_at or len(text)
            if _MAY_SPAN_LINES.search(text, at, end):
                blocks += (markup for markup in scan.between(at, end) if "\n" in text[markup.start : markup.end])
            if not blocks or blocks[-1].end <= end:
                break
            at = blocks[-1].end
        yield _Stretch(start, end, blocks, closed_at is not None and not scan.may_yet_close)


def _lines(text: str, stretch: _Stretch) -> Iterator[_Line]:
    blocks = stretch.blocks[::-1]
    start = stretch.start
    while start < stretch.end:
        inside = []
        end = text.find("\n", start, stretch.end) + 1 or stretch.end
        while blocks and blocks[-1].start < end:
            inside.append(blocks.pop())
            end = text.find("\n", inside[-1].end, stretch.end) + 1 or stretch.end
        marks = _QUOTE_MARKS.match(text, start, end)
        first = marks.end() if marks else start
        yield _Line(first, first + len(text[first:end].rstrip()), text.count(">", start, first), inside)
        start = end


class Lines(Document):
    """Each line stands alone, as in a list of queries or a test set."""

    EDITS_CAN_BREAK = False
    PASSAGES_STAND_ALONE: ClassVar[bool] = True

    @classmethod
    def settled_length(cls, text: str, origin: Origin) -> int:
        """Tell how much of some whole lines would be read in the same way whatever came after them."""
        return len(text)

    def parse(self, prose: Prose) -> None:
        for line in _LINE.finditer(self.source):
            prose.text(*line.span())
            prose.end_passage(is_piece="\t" in line[0] and _INNER_TAB.search(line[0]) is not None)


class Sentences(Lines):
    """The sentences of one document, one a line."""

    PASSAGES_STAND_ALONE = False


class PlainText(Lines):
    """The markup within a line is left to the next step of the path, which protects it in every format."""

    PASSAGES_STAND_ALONE = False

    @classmethod
    def settled_length(cls, text: str, origin: Origin) -> int:
        for stretch in _stretches(_BARE_RETURN.sub("\n", text), origin):
            if not stretch.is_settled:
                return stretch.start
        return len(text)

    def parse(self, prose: Prose) -> None:
        if "\n" not in self.source and "\r" not in self.source:
            super().parse(prose)
            return
        text = _BARE_RETURN.sub("\n", self.source)
        for stretch in _stretches(text, self.origin):
            self._add_lines(prose, list(_lines(text, stretch)))

    def _joints(self, lines: Sequence[_Line]) -> list[Joint]:
        """Give what follows each line. The last may be empty or a divider, and then it joins nothing."""
        texts = [self.source[line.start : line.end] for line in lines]
        worded = texts if _WORD.search(texts[-1]) or ends_sentence(texts[-1]) else texts[:-1]
        joints = joints_between(worded, is_spaced=bool(self.origin.line_joint)) if len(worded) > 1 else []
        for at, joint in enumerate(joints):
            joints[at] = joint if lines[at].quote_depth == lines[at + 1].quote_depth else Joint.END
        return joints + [Joint.END] * (len(lines) - len(joints))

    def _add_lines(self, prose: Prose, lines: Sequence[_Line]) -> None:
        follows_open_line = False
        joint = Joint.END
        end = 0
        for line, next_joint in zip(lines, self._joints(lines), strict=True):
            text = self.source[line.start : line.end]
            start = line.end - len(text.lstrip())
            if joint is not Joint.END:
                prose.line_break(end, start, is_seam=joint is Joint.SEAM)
            for block in line.blocks:
                prose.text(start, block.start)
                if block.role is Role.NAME:
                    prose.object(block.start, block.end)
                elif block.role is Role.BREAK:
                    prose.end_passage(is_piece=follows_open_line)
                start = block.end
            prose.text(start, line.end)
            joint, end = next_joint, line.end
            if joint is Joint.END:
                prose.end_passage(is_piece=follows_open_line or _INNER_TAB.search(text) is not None)
                follows_open_line = True
