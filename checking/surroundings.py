"""The prose around a passage, which shows how its writer spells."""

from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from gecforge.checking.documents.document import Document

_REACH = 2000  # characters on either side. A long text may be pasted together from several.
_ARTICLE_REACH = 8000  # and those in which a repeated word is sought


class Surroundings:
    """Of the passages of one document. Later passages are read only where needed, since a pipe must wait for them."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.has_unread = False  # whether a sentence was passed over as foreign
        self.wants_more = False  # whether prose after the document's end could have changed a finding

    @cached_property
    def _prose(self) -> str:
        return self.document.origin.earlier_prose + "".join(passage.text + "\n" for passage in self.document.passages)

    @cached_property
    def _starts(self) -> list[int]:
        lengths = (len(passage.text) + 1 for passage in self.document.passages)
        return list(accumulate(lengths, initial=len(self.document.origin.earlier_prose)))

    def before(self, passage: int) -> str:
        """Give the prose that leads up to a passage."""
        start = self._starts[passage]
        return self._prose[max(start - _REACH, 0) : start]

    def for_next_part(self) -> str:
        """Give as much of the prose as the part that follows may need."""
        return self._prose[-_ARTICLE_REACH:]

    def near(self, passage: int, start: int, end: int) -> str:
        """Give the prose that is at hand within an article's length of a range. Nothing is waited for."""
        if self.document.PASSAGES_STAND_ALONE:
            text = self.document.passages[passage].text
            return text[max(start - _ARTICLE_REACH, 0) : end + _ARTICLE_REACH]
        base = self._starts[passage]
        last = base + end + _ARTICLE_REACH
        later = self.document.origin.later_text[: max(last - len(self._prose), 0)]
        return self._prose[max(base + start - _ARTICLE_REACH, 0) : last] + later

    def around(self, passage: int, start: int, end: int) -> Iterator[str]:
        """Give the prose around a range of a passage: first up to the passage's end, and then one more each time."""
        base = self._starts[passage]
        first = max(base + start - _REACH, 0)
        last = base + end + _REACH
        for following in range(passage + 1, len(self._starts)):
            yield self._prose[first : min(self._starts[following], last)]
            if self._starts[following] >= last:
                return
        self.wants_more = True
