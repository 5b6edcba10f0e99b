"""Find the faults that the regular expressions of a language's data/cleaning.toml describe."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from gecforge.pipelines.languages.protocol import KEPT
from gecforge.pipelines.text.batch import Text, to_numpy


def _by_reason(table: Mapping[str, list[str]], reasons: Sequence[str]) -> dict[int, re.Pattern[str]]:
    return {reasons.index(name): re.compile("|".join(patterns)) for name, patterns in table.items()}


class FaultPatterns:
    """The tables [patterns] and [exceptions], whose keys are among `reasons`."""

    def __init__(self, lists: Mapping[str, Any], reasons: Sequence[str]) -> None:
        self._patterns = _by_reason(lists["patterns"], reasons)
        # RE2 needs three times as long for both kinds in one expression, since it has to combine their states.
        sources = [source for group in lists["patterns"].values() for source in group]
        self._anchored = [source for source in sources if source.startswith("^")]
        self._free = [source for source in sources if not source.startswith("^")]
        self._exceptions = _by_reason(lists.get("exceptions", {}), reasons)

    def candidates(self, sentences: Text, reasons: np.ndarray, *others: str) -> np.ndarray:
        """The kept sentences that match any pattern, or any of `others`, whatever their case.

        Arrow's RE2 finds these few. Python then looks at them alone.
        """
        kept = np.flatnonzero(reasons == KEPT)
        strings = sentences.take(kept).to_arrow()
        is_candidate = np.zeros(len(kept), np.bool_)
        for sources in filter(None, ([*others, *self._free], self._anchored)):
            matches = pc.match_substring_regex(strings, "|".join(sources), ignore_case=True)
            is_candidate[to_numpy(pc.indices_nonzero(matches))] = True
        return kept[is_candidate]

    def _holds(self, sentence: str, reason: int) -> bool:
        """Whether a pattern of this reason has a match that overlaps none of its exceptions."""
        exceptions = self._exceptions.get(reason)
        for match in self._patterns[reason].finditer(sentence):
            excuses = exceptions.finditer(sentence) if exceptions else ()
            if not any(excuse.start() < match.end() and match.start() < excuse.end() for excuse in excuses):
                return True
        return False

    def verdict(self, sentence: str) -> int:
        """The first reason that holds, or KEPT."""
        return next((reason for reason in self._patterns if self._holds(sentence, reason)), KEPT)
