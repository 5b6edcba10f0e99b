"""A document's prose, paragraph by paragraph, with the place in the source of each of its characters."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

OBJECT = "\ufffc"  # stands in the prose for inline code, a formula or a picture
# White space that is not simply one space between two words.
_LOOSE_SPACES = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]|\A | \Z")


class RunKind(Enum):
    """How the source spells a run."""

    VERBATIM = auto()  # Character for character.
    ESCAPE = auto()  # In some other way, as &ecirc; or \u00ea does. It is changed whole or not at all.
    SPACE = auto()  # As any amount of white space within a line. It is dropped at either end of the line.
    OBJECT = auto()  # It is no prose, and never changes.
    LINE_BREAK = auto()  # With the next line's indent or prefix. Edits keep it, though words may move across it.


class Run(NamedTuple):
    """`source[start:end]` is read as `text`. Whatever lies between two runs is markup."""

    start: int
    end: int
    text: str
    kind: RunKind


class Passage(NamedTuple):
    """A paragraph or a piece as a reader sees it, on one line."""

    text: str
    runs: Sequence[Run]
    is_piece: bool = False  # whether it need not be a whole sentence, as a heading, a cell or a cue need not
    seams: Sequence[int] = ()  # where in `text` a line starts that may or may not go on from the one before


class Prose:
    """A parser tells this what it finds, in the order of the source. The result is in `passages`."""

    def __init__(self, source: str, line_joint: str) -> None:
        """`line_joint` is how the language reads a wrapped line's break: as a space, or as nothing."""
        self.passages: list[Passage] = []
        self._source = source
        self._line_joint = line_joint
        self._runs: list[Run] = []
        self._seams: list[int] = []
        self._length = 0

    def text(self, start: int, end: int) -> None:
        """Add prose that stands in the source as it is read."""
        if start < end:
            self._add(Run(start, end, self._source[start:end], RunKind.VERBATIM))

    def flowing_text(self, start: int, end: int, blanked: str | None = None) -> None:
        """Add prose whose white space collapses, as it does in a browser.

        If its lines have prefixes, `blanked` is this part of the source with spaces in their place.
        """
        read_to = start
        for spaces in _LOOSE_SPACES.finditer(blanked or self._source[start:end]):
            self.text(read_to, start + spaces.start())
            read_to = start + spaces.end()
            if "\n" in spaces[0] or "\r" in spaces[0]:
                self.line_break(start + spaces.start(), read_to)
            elif self._runs and self._runs[-1].kind not in (RunKind.SPACE, RunKind.LINE_BREAK):
                self._add(Run(start + spaces.start(), read_to, " ", RunKind.SPACE))
        self.text(read_to, end)

    def escape(self, start: int, end: int, text: str) -> None:
        """Add a character that the source spells in another way, or a run of spaces that is read as one."""
        self._add(Run(start, end, text, RunKind.ESCAPE))

    def object(self, start: int, end: int) -> None:
        """Add something that the sentence uses as it would a name, such as inline code.

        It takes the place of whatever was added since `start`.
        """
        self.take_back(start)
        self._add(Run(start, end, OBJECT, RunKind.OBJECT))

    def take_back(self, start: int) -> None:
        """Forget what the passage has from this place of the source on, since it proved to be no prose."""
        while self._runs and self._runs[-1].start >= start:
            self._drop_last()
        while self._seams and self._seams[-1] > self._length:
            self._seams.pop()

    def aside(self) -> "Prose":
        """Give a `Prose` for a passage that stands within this one, as a picture's description does."""
        aside = Prose(self._source, self._line_joint)
        aside.passages = self.passages
        return aside

    def line_break(self, start: int, end: int, *, is_seam: bool = False) -> None:
        """Add a line break that the paragraph is read across, with the spaces on both sides of it.

        At a seam, the sentence may as well have ended, as in verse. Only spelling is mended beside one.
        """
        if not self._runs:
            return
        if self._runs[-1].kind is RunKind.SPACE:
            self._drop_last()
        if self._runs[-1].kind is not RunKind.LINE_BREAK:
            self._add(Run(start, end, self._line_joint, RunKind.LINE_BREAK))
        if is_seam and self._length not in self._seams[-1:]:
            self._seams.append(self._length)

    def end_passage(self, *, is_piece: bool = False) -> None:
        """Close the paragraph or the piece. One that holds only spaces is dropped."""
        runs = self._runs
        if runs and runs[-1].kind in (RunKind.SPACE, RunKind.LINE_BREAK):
            self._drop_last()
        text = "".join(run.text for run in runs)
        if text.strip():
            seams = [seam for seam in self._seams if seam < len(text)]
            self.passages.append(Passage(text, runs, is_piece, seams))
        self._runs = []
        self._seams = []
        self._length = 0

    def _add(self, run: Run) -> None:
        self._runs.append(run)
        self._length += len(run.text)

    def _drop_last(self) -> None:
        self._length -= len(self._runs.pop().text)
