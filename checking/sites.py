"""Where in its passage and its sentence a proposal stands."""

from typing import NamedTuple

from gecforge.checking.documents.passages import Passage
from gecforge.checking.view import View
from gecforge.pipelines.languages.checking import InSentence

_FARTHEST = 300  # characters on either side that are read of a sentence, which may have no end
_FARTHEST_BEFORE = 2000  # characters of a passage that are read before a sentence


class Site(NamedTuple):
    """A sentence of a view. Ranges count in `view.string`."""

    view: View
    owner: int  # which of the view's texts it is in
    passage: Passage  # that text, as it was typed
    sentence_start: int
    sentence_end: int
    is_foreign: bool  # whether it is mostly in another language, or too short to tell

    def in_batch(self, start: int, end: int) -> tuple[int, int]:
        """Give the typed range, as the view counts it."""
        return self.view.as_typed(start, end, opens_sentence=start == self.sentence_start)

    def in_passage(self, start: int, end: int) -> tuple[int, int]:
        """Give the range in `passage.text`."""
        typed_start, typed_end = self.in_batch(start, end)
        base = self.view.typed_starts[self.owner]
        return typed_start - base, typed_end - base

    def in_sentence(self, start: int, end: int) -> InSentence:
        """Give the range with its sentence, as the model read it."""
        first = max(self.sentence_start, start - _FARTHEST)
        last = min(self.sentence_end, end + _FARTHEST)
        return InSentence(self.view.string[first:last], start - first, end - first)

    def before_sentence(self) -> str:
        """Give the nearest part of the passage that leads up to the sentence."""
        first = max(self.view.texts.starts.item(self.owner), self.sentence_start - _FARTHEST_BEFORE)
        return self.view.string[first : self.sentence_start]

    def line_around(self, start: int, end: int, reach: int) -> tuple[int, int]:
        """Widen a range to its line of the view, by at most `reach` on either side. A cell or a <p> is a line there."""
        first = max(self.view.texts.starts.item(self.owner), start - reach)
        last = min(self.view.texts.ends.item(self.owner), end + reach)
        line_end = self.view.string.find("\n", end, last)
        return max(self.view.string.rfind("\n", first, start) + 1, first), last if line_end < 0 else line_end
