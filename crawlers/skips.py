"""Count the pages that give nothing, remember those that never will, and end a crawl in which all do."""

from gecforge.crawlers import outcomes
from gecforge.crawlers.outcomes import Skip
from gecforge.crawlers.pages import Layout
from gecforge.crawlers.store import Store
from gecforge.schemas.exceptions import GecforgeError

AGAIN = "Run the same command to go on."
_MOST_IN_A_ROW = 10  # pages that fail, or give no text, before the crawl does
_FEWEST_FOR_A_REDESIGN = 3  # One or two pages without text are ordinary among a day's new articles.
_UNFETCHED = (
    outcomes.FAILED,
    outcomes.NOT_FOUND,
    outcomes.REFUSED,
    outcomes.TOO_LARGE,
    outcomes.OFF_SITE,
    outcomes.TO_HOME,
    outcomes.BY_ROBOTS,
    outcomes.BAD_PAGE,
    outcomes.BAD_LINK,
    outcomes.BAD_LISTING,
)


class Skips:
    """A page is noted as `final`, and not fetched again, or as `postponed`, and tried by each later run.

    A page that fails again as it did before says nothing new about the site. So it does not help to end the crawl,
    which would otherwise end at the same ten pages in every run.
    """

    def __init__(self, store: Store, layout: Layout) -> None:
        self._store = store
        self._layout = layout
        self._failures_in_a_row = 0
        # The reason for each page without text since the last with some: either they or our selectors are at fault.
        self._textless: dict[str, str] = {}
        self._last_textless_url = ""

    def is_final(self, key: str) -> bool:
        """Whether an earlier run found that the page has no text for us. If so, it is counted again."""
        if reason := self._store.recall(key, "final"):
            self._store.count(reason)
        return bool(reason)

    def add(self, key: str, url: str, skip: Skip) -> None:
        """Count a page that gave nothing. Raises GecforgeError if too many in a row have."""
        self._store.count(skip.reason)
        if self._store.recall(key, "postponed") == skip.reason:
            return
        if skip.reason in (outcomes.NO_TEXT, outcomes.UNRECOGNISED):
            self._textless[key] = skip.reason
            self._last_textless_url = url
            if len(self._textless) >= _MOST_IN_A_ROW:
                raise self._redesigned()
            return
        self._note(key, skip.reason)
        self._failures_in_a_row = self._failures_in_a_row + 1 if skip.reason == outcomes.FAILED else 0
        if self._failures_in_a_row >= _MOST_IN_A_ROW:
            raise GecforgeError(f"{url}: {_MOST_IN_A_ROW} pages in a row failed ({skip.detail}). {AGAIN}")

    def found_text(self) -> None:
        """The site answers and the selectors work, so the fault lay with the pages before this one."""
        self._failures_in_a_row = 0
        for key, reason in self._textless.items():
            self._note(key, reason)
        self._textless.clear()

    def conclude(self, home: str) -> None:
        """Raise GecforgeError if a finished crawl only seems to have succeeded."""
        counts = self._store.counts
        suspicious = _FEWEST_FOR_A_REDESIGN if counts[outcomes.HELD] else 1
        if counts[outcomes.KEPT]:
            self.found_text()
        elif len(self._textless) >= suspicious:
            raise self._redesigned()
        elif not counts[outcomes.HELD] and any(counts[reason] for reason in _UNFETCHED):
            raise GecforgeError(f"{home}: no article could be fetched")

    def _note(self, key: str, reason: str) -> None:
        self._store.note(key, **{"final" if reason in outcomes.FINAL else "postponed": reason})

    def _redesigned(self) -> GecforgeError:
        return GecforgeError(
            f"{self._last_textless_url}: the selector {self._layout.body!r} finds no text here or on "
            f"{len(self._textless) - 1} pages before it. The site may have a new layout, or be checking its visitors."
        )
