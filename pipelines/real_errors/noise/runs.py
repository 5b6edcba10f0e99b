"""Find the runs of letters that are changed together, as ph for f, or in some context, as g at the end of a word."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gecforge.pipelines.real_errors.noise.chances import SIGNIFICANT, Table, surprise

_FEWEST_WORDS = 3  # different ones that have the change
_LONGEST_RUN = 3  # letters, of which an edge of the word counts as one
_MOST_RUNS = 150
_LEAST_LIFT = 1.5  # how much oftener than by its parts a run must be changed


class Spelling(NamedTuple):
    """A word, what was written for each of its letters, and how often."""

    word: str
    written: tuple[str, ...]
    weight: float


class _Run(NamedTuple):
    """Some letters, perhaps with ^ or $, and what was written for each."""

    key: str
    written: tuple[str, ...]

    @property
    def is_changed(self) -> bool:
        return self.key != "".join(self.written)

    @property
    def result(self) -> str:
        return "".join(self.written[self.key.startswith("^") : len(self.key) - self.key.endswith("$")])

    def halves(self) -> Iterator[tuple["_Run", "_Run"]]:
        for at in range(1, len(self.key)):
            yield _Run(self.key[:at], self.written[:at]), _Run(self.key[at:], self.written[at:])


class _Runs:
    """How often each short run was met, and how it was written."""

    def __init__(self, spellings: Sequence[Spelling]) -> None:
        self.met: dict[str, float] = defaultdict(float)
        self.seen: dict[tuple[str, tuple[str, ...]], float] = defaultdict(float)
        self.places: dict[_Run, list[tuple[int, int]]] = defaultdict(list)  # the spelling, and the start in it
        for number, (word, written, weight) in enumerate(spellings):
            edged = f"^{word}$"
            results = ("^", *written, "$")
            for size in range(1, _LONGEST_RUN + 1):
                for start in range(len(edged) - size + 1):
                    key, part = edged[start : start + size], results[start : start + size]
                    self.met[key] += weight
                    self.seen[key, part] += weight
                    if size > 1 and key != "".join(part):
                        self.places[_Run(key, part)].append((number, start))

    def _counts(self, run: _Run) -> tuple[float, float]:
        seen = max(self.seen[run], 0)
        return seen, max(self.met[run.key], seen, 1e-9)

    def _gain(self, run: _Run, first: _Run, second: _Run) -> float:
        """Give how much better a run explains its sightings than these two halves do, in nats."""
        seen, met = self._counts(run)
        if first.is_changed and second.is_changed:
            (first_seen, first_met), (second_seen, second_met) = self._counts(first), self._counts(second)
            expected = met * first_seen / first_met * second_seen / second_met
            return surprise(seen, expected) if seen >= _LEAST_LIFT * expected else 0
        # One half is only a context. It matters if the other is changed less elsewhere.
        all_seen, all_met = self._counts(first if first.is_changed else second)
        seen_elsewhere, met_elsewhere = max(all_seen - seen, 0), max(all_met - met, 0)
        if seen * met_elsewhere <= _LEAST_LIFT * seen_elsewhere * met:
            return 0
        rate = all_seen / all_met
        return surprise(seen, rate * met) + surprise(seen_elsewhere, rate * met_elsewhere)

    def gain(self, run: _Run) -> float:
        return min(self._gain(run, *halves) for halves in run.halves())


def telling_runs(spellings: Sequence[Spelling]) -> Table:
    """Give the keys and results of the runs that their parts do not explain. The chances are left at 0."""
    runs = _Runs(spellings)
    gains = {
        run: runs.gain(run)
        for run, places in runs.places.items()
        if len({spellings[number].word for number, _ in places}) >= _FEWEST_WORDS
    }
    ranked = sorted((run for run in gains if gains[run] > SIGNIFICANT), key=lambda run: (-gains[run], run))
    owners: dict[tuple[int, int], str] = {}  # by changed letter, the last key that took it
    table: Table = defaultdict(dict)
    for run in ranked:
        changed = [at for at, letter in enumerate(run.key) if letter != run.written[at]]
        letters = [(number, start + at) for number, start in runs.places[run] for at in changed]
        # A run may refine a shorter one inside it. One that overlaps a better run would take half of its change.
        taken = sum(owners.get(letter, "") not in run.key for letter in letters)
        if 2 * taken < len(letters) and len(table) < _MOST_RUNS:
            owners.update(dict.fromkeys(letters, run.key))
            table[run.key][run.result] = 0
    return table
