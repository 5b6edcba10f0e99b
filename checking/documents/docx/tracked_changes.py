"""Write edits into a Word file's paragraphs as tracked changes, which a reader can accept or reject."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from itertools import accumulate, count, groupby
from typing import NamedTuple

from gecforge.checking.documents.docx.archive import Element
from gecforge.checking.documents.docx.paragraphs import XML_SPACE, Fragment, Paragraph, name_of, qualified
from gecforge.checking.documents.placing import Change, narrowed

AUTHOR = "gecforge"

_INSERTIONS = ("ins", "moveTo")


class _Stretch(NamedTuple):
    """Text that gets a run of its own."""

    text: str
    change: str | None = None  # "ins" or "del"


def _by_fragment(paragraph: Paragraph, changes: Iterable[Change]) -> Iterator[tuple[Fragment, Change]]:
    """Cut the changes where runs end, and count their places from the start of the run's text."""
    text = paragraph.text
    fragments = paragraph.fragments
    starts = list(accumulate((len(fragment.text) for fragment in fragments), initial=0))

    def index_at(at: int) -> int:
        return bisect_right(starts, at) - 1

    for change in changes:
        if change.start < change.end and index_at(change.start) != index_at(change.end - 1):
            # The letters of this word may differ in format. Those that stay keep theirs.
            change = narrowed(text, change)
        start, end, new = change
        if start == end:
            follows_text = start > 0 and fragments[index_at(start - 1)].element is not None
            first = last = index_at(start - 1 if follows_text else start)
        else:
            first, last = index_at(start), index_at(end - 1)
        for index in range(first, last + 1):
            offset = starts[index]
            inside = Change(max(start - offset, 0), min(end, starts[index + 1]) - offset, new if index == last else "")
            yield fragments[index], inside


def _stretches(text: str, changes: Iterable[Change]) -> list[_Stretch]:
    stretches = []
    at = 0
    for start, end, new in changes:
        stretches += [_Stretch(text[at:start]), _Stretch(text[start:end], "del"), _Stretch(new, "ins")]
        at = end
    return [stretch for stretch in [*stretches, _Stretch(text[at:])] if stretch.text]


class Tracker:
    """Makes the changes of one file. They have no date, so the same edits always give the same bytes."""

    def __init__(self, roots: Iterable[Element]) -> None:
        taken = {value for root in roots for value in root.xpath("//@*[local-name() = 'id']", smart_strings=False)}
        self._ids = (str(number) for number in count(1) if str(number) not in taken)

    def change(self, paragraph: Paragraph, changes: Sequence[Change]) -> None:
        """Make changes of the paragraph's text, which are in order. Each starts, ends or stands beside a w:t."""
        texts = {
            fragment.element: _stretches(fragment.text, (change for _, change in pairs))
            for fragment, pairs in groupby(_by_fragment(paragraph, changes), lambda pair: pair[0])
        }
        runs = dict.fromkeys(element.getparent() for element in texts if element is not None)
        ours = [wrapper for run in runs for wrapper in self._split(run, texts)]
        for wrapper in reversed(ours):  # From the end, so that no element is moved twice.
            while name_of(wrapper) == "ins" and name_of(wrapper.getparent()) in _INSERTIONS:
                self._lift(wrapper)

    def _split(self, run: Element, texts: dict[Element | None, list[_Stretch]]) -> list[Element]:
        """Put a run of the same format in this one's place for each thing in it. Return the new w:ins and w:del."""
        properties = run.find(qualified(run, "rPr"))
        wrappers = []
        for child in list(run):
            if child in texts:
                wrappers += [self._add_text(run, properties, stretch) for stretch in texts[child]]
            elif child is not properties:
                self._add_run(run, properties).append(child)
        run.getparent().remove(run)
        return wrappers

    def _add_run(self, old: Element, properties: Element | None) -> Element:
        run = old.makeelement(old.tag, old.attrib)
        old.addprevious(run)
        if properties is not None:
            run.append(deepcopy(properties))
            for tracked in run.iterfind(f"*/*[@{qualified(old, 'id')}]"):  # an earlier change of format
                self._give_id(tracked)
        return run

    def _add_text(self, old: Element, properties: Element | None, stretch: _Stretch) -> Element:
        run = self._add_run(old, properties)
        text = run.makeelement(qualified(run, "delText" if stretch.change == "del" else "t"), {XML_SPACE: "preserve"})
        text.text = stretch.text
        run.append(text)
        if stretch.change is None:
            return run
        wrapper = run.makeelement(qualified(run, stretch.change))
        run.addprevious(wrapper)
        wrapper.append(run)
        self._give_id(wrapper)
        wrapper.set(qualified(run, "author"), AUTHOR)
        return wrapper

    def _lift(self, insertion: Element) -> None:
        """A deletion may lie within another's insertion. An insertion may not, so it cuts that one in two."""
        outer = insertion.getparent()
        following = list(insertion.itersiblings())
        if following:
            rest = outer.makeelement(outer.tag, outer.attrib)
            outer.addnext(rest)
            self._give_id(rest)
            rest.extend(following)
        outer.addnext(insertion)
        if len(outer) == 0:
            outer.getparent().remove(outer)

    def _give_id(self, element: Element) -> None:
        element.set(qualified(element, "id"), next(self._ids))
