"""What became of each token of the corrected sentences."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gecforge.pipelines.generators.noise.tables import LONGEST_PHRASE
from gecforge.pipelines.languages.protocol import FREE, Language
from gecforge.pipelines.real_errors.pairs import Pair, target_spans, targets_of
from gecforge.pipelines.text.batch import Text

_KEPT_PAIRS = 2000  # on which a fitted recipe is tried
_FEWEST_CLEAN = 0.01  # of the pairs


class Sighting(NamedTuple):
    """A token or a phrase of a corrected sentence, and how it was written."""

    right: str  # "" where the writer added something
    wrong: str
    is_name: bool
    type: str = ""  # of the edit; "" if nothing changed
    rule: str = ""


class _Tokens(NamedTuple):
    """Those of one sentence, counted in characters from its start."""

    starts: list[int]
    ends: list[int]
    is_name: list[bool]


class Observations:
    """The sentences that have noise, each as the numbers of its sightings. Equal sightings have one number."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self.rows: list[np.ndarray] = []
        self.clean_rows = 0
        self.sample: list[tuple[str, str]] = []  # some noisy sentences, with their corrections
        self._numbers: dict[tuple[str, str, bool, str, str], int] = {}
        self._first_targets: dict[tuple[str, str], int] = {}  # by change, the hash of the first sentence that has it
        self._repeated: set[tuple[str, str]] = set()

    def _number(self, right: str, wrong: str, is_name: bool, error_type: str = "", rule: str = "") -> int:
        return self._numbers.setdefault((right, wrong, is_name, error_type, rule), len(self._numbers))

    def _unchanged(self, target: str, tokens: _Tokens, first: int, end: int) -> Iterator[int]:
        for at in range(first, end):
            token = target[tokens.starts[at] : tokens.ends[at]]
            yield self._number(token, token, tokens.is_name[at])

    def _row(self, pair: Pair, target: str, tokens: _Tokens) -> Iterator[int]:
        done = 0
        for edit, (start, end) in zip(pair.edits, target_spans(pair.edits), strict=True):
            first = bisect_left(tokens.starts, start)
            yield from self._unchanged(target, tokens, done, first)
            done = bisect_left(tokens.starts, end)
            right = edit.replacement.strip()
            wrong = pair.text[edit.start : edit.end].strip()
            is_name = any(tokens.is_name[first:done])
            yield self._number(right, wrong, is_name, edit.type, edit.rule)
            change = right.lower(), wrong.lower()
            if not is_name and self._first_targets.setdefault(change, hash(target)) != hash(target):
                self._repeated.add(change)
        yield from self._unchanged(target, tokens, done, len(tokens.starts))

    def add(self, pairs: Sequence[Pair]) -> None:
        """Take in a batch of pairs."""
        noisy = [pair for pair in pairs if pair.edits]
        self.clean_rows += len(pairs) - len(noisy)
        if not noisy:
            return
        targets = targets_of(noisy)
        sentences = Text.of(targets)
        analysis = self.language.analyse(sentences).analysis
        for row, (pair, target) in enumerate(zip(noisy, targets, strict=True)):
            span = slice(*analysis.offsets[row : row + 2])
            starts = (analysis.tokens.starts[span] - sentences.starts[row]).tolist()
            ends = (analysis.tokens.ends[span] - sentences.starts[row]).tolist()
            is_protected = (analysis.protection[span] != FREE).tolist()
            is_name = [each and target[start].isupper() for each, start in zip(is_protected, starts, strict=True)]
            self.rows.append(np.fromiter(self._row(pair, target, _Tokens(starts, ends, is_name)), np.int32))
        if len(self.sample) < _KEPT_PAIRS:
            every = len(noisy) // _KEPT_PAIRS + 1
            self.sample += [(pair.text, target) for pair, target in zip(noisy[::every], targets[::every], strict=True)]

    @property
    def has_clean_rows(self) -> bool:
        """Whether enough pairs were right to show how common that is. If not, the wrong ones were picked out."""
        return self.clean_rows >= _FEWEST_CLEAN * (self.clean_rows + len(self.rows))

    def sightings(self) -> dict[Sighting, int]:
        """Give how often each was seen, in the order of their numbers."""
        counts = np.bincount(np.concatenate(self.rows)).tolist()
        return dict(zip(map(Sighting._make, self._numbers), counts, strict=True))

    def may_be_listed(self, right: str, wrong: str) -> bool:
        """Whether two different sentences have this change, outside names. A recipe holds no other words."""
        return (right, wrong) in self._repeated

    def sites(self, phrases: Collection[str]) -> Counter[str]:
        """Count how often the corrected sentences hold each of some phrases, which are in lower case."""
        rights = [right.lower() for right, *_ in self._numbers]
        openings = {phrase[:end] for phrase in phrases for end in range(1, len(phrase) + 1)}
        opens = np.array([right in openings for right in rights])
        space = " " * self.language.IS_SPACED
        found: Counter[str] = Counter()
        for row in self.rows:
            for start in np.flatnonzero(opens[row]).tolist():
                phrase = ""
                for number in row[start : start + LONGEST_PHRASE].tolist():
                    phrase += (space if phrase else "") + rights[number]
                    if phrase not in openings:
                        break
                    found[phrase] += 1
        return found
