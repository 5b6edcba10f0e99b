"""Fit tables of `letters` and `accents` to how words were written.

Each letter has its own chances. An accented one shares those of all letters with its accents, until the pairs show
that it differs. A run of letters, or a letter at the edge of a word, is listed where its parts do not explain it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from rapidfuzz.distance import Levenshtein

from gecforge.pipelines.generators.noise.tables import accented_letters
from gecforge.pipelines.real_errors.noise.chances import SIGNIFICANT, LetterKeys, Table, likeliest, surprise
from gecforge.pipelines.real_errors.noise.runs import Spelling, telling_runs
from gecforge.pipelines.text.likeness import plain
from gecforge.pipelines.text.unicode import normal_form

_FEWEST_WORDS = 2  # different ones in which a change is seen; what one word alone has is that word's own
_LONGEST_RESULT = 6  # letters, for one letter
_PRIOR_SIGHTINGS = 5  # what a more general estimate counts for, beside a letter's own sightings
_LEAST_BORROWED = 0.01  # the chance of a result that only the more general estimate has
_BASE = "\0"  # stands for the bare letter, in a result that holds for every letter with some accents


@cache
def _bare(letter: str) -> str:
    return plain(letter)[:1] or letter


def letters_written(right: str, wrong: str) -> tuple[str, ...] | None:
    """Give what stands for each letter of a word, or None if the two are too unlike to tell."""
    steps = Levenshtein.editops("".join(map(_bare, right)), "".join(map(_bare, wrong)))
    if len(steps) > (len(right) + 1) // 2 and not wrong.startswith(right):
        return None
    written = [""] * len(right)
    start = wrong_start = 0
    for block in steps.as_matching_blocks():
        written[block.a : block.a + block.size] = wrong[block.b : block.b + block.size]
        for offset, letter in enumerate(wrong[wrong_start : block.b]):
            # What has no letter of its own goes with the letter before it, or in front of the first.
            if block.a:
                written[min(start + offset, block.a - 1)] += letter
            else:
                written[0] = wrong[: block.b + 1]
        start, wrong_start = block.a + block.size, block.b + block.size
    return tuple(written) if max(map(len, written)) <= _LONGEST_RESULT else None


class _Counts:
    """How often each key was met, and how often and in which words it gave each result."""

    def __init__(self) -> None:
        self.met: dict[str, float] = defaultdict(float)
        self.gave: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self.words: dict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, key: str, result: str, words: Iterable[str], weight: float) -> None:
        self.gave[key][result] += weight
        self.words[key, result].update(words)

    def sites(self, key: str) -> float:
        return max(self.met[key], sum(self.gave[key].values()))

    def attested(self, key: str) -> dict[str, float]:
        return {result: n for result, n in self.gave[key].items() if len(self.words[key, result]) >= _FEWEST_WORDS}

    def chances(self, key: str, prior: Mapping[str, float]) -> dict[str, float]:
        """Estimate the chance of each result, drawn towards a more general estimate if there is one."""
        weight = _PRIOR_SIGHTINGS if prior else 1
        attested = self.attested(key)
        chances = {
            result: (self.gave[key][result] + weight * prior.get(result, 0)) / (self.sites(key) + weight)
            for result in attested.keys() | prior.keys()
        }
        return likeliest(
            {result: chance for result, chance in chances.items() if result in attested or chance >= _LEAST_BORROWED}
        )

    def contradicts(self, key: str, prior: Mapping[str, float]) -> bool:
        results = self.attested(key).keys() | prior.keys()
        expected = {result: self.sites(key) * prior.get(result, 0) for result in results}
        return any(surprise(self.gave[key][result], expected[result]) > SIGNIFICANT for result in results)


def _counted(spellings: Sequence[Spelling], runs: Table) -> _Counts:
    """Walk each word as noise does: a run takes the changes that it lists, and leaves the others to single letters."""
    keys = LetterKeys(runs)
    counts = _Counts()
    for word, written, weight in spellings:
        start = 0
        while start < len(word):
            for key, end in [*keys.at(word, start), (word[start], start + 1)]:
                counts.met[key] += weight
                result = "".join(written[start:end])
                if result in runs[key] if len(key) > 1 else result != key:
                    counts.add(key, result, [word], weight)
                    break
            start = end
    return counts


def _base_and_accents(letter: str) -> tuple[str, str]:
    decomposed = normal_form("NFD", letter)
    return decomposed[0], decomposed[1:] if decomposed[0].isascii() else ""


def _accents(counts: _Counts, usual_letters: Sequence[str]) -> Table:
    """Pool the letters by their accents. Accents that the pairs seldom have are lost as often as the others are."""
    pools = _Counts()
    commonest_first = sorted((key for key in counts.met if len(key) == 1), key=lambda key: (-counts.met[key], key))
    examples = {_base_and_accents(letter)[1]: letter for letter in reversed([*commonest_first, *usual_letters])}
    examples.pop("", None)
    for letter in commonest_first:
        base, accents = _base_and_accents(letter)
        pools.met[accents] += counts.met[letter]
        for result, count in counts.gave[letter].items():
            general = normal_form("NFD", result).replace(base, _BASE, 1)
            if _BASE in general:
                pools.add(accents, general, counts.words[letter, result], count)
    lost = sum(pools.gave[accents][_BASE] for accents in examples) / max(sum(map(pools.sites, examples)), 1)
    table = {}
    for accents, letter in examples.items():
        is_usual = any(_base_and_accents(usual)[1] == accents for usual in usual_letters)
        chances = pools.chances(accents, {_BASE: lost} if is_usual else {})
        base, _ = _base_and_accents(letter)
        table[letter] = {
            normal_form("NFC", general.replace(_BASE, base)): chance for general, chance in chances.items()
        }
    return {letter: chances for letter, chances in table.items() if chances}


def _letters(counts: _Counts, accents: Table) -> Iterator[tuple[str, dict[str, float]]]:
    by_accents = {letter: chances for entry in accents.items() for letter, chances in accented_letters(*entry)}
    for key in sorted(counts.met, key=lambda key: (len(key) > 1, plain(key), key)):
        prior = by_accents.get(key, {})
        if not prior or counts.contradicts(key, prior):
            yield key, counts.chances(key, prior)


def fit_letters(spellings: Sequence[Spelling], usual_letters: Sequence[str]) -> tuple[Table, Table]:
    """Give the tables `letters` and `accents`. `usual_letters` has one with each set of the language's accents."""
    counts = _counted(spellings, telling_runs(spellings))
    accents = _accents(counts, usual_letters)
    letters = {key: chances for key, chances in _letters(counts, accents) if chances}
    return letters, dict(sorted(accents.items(), key=lambda entry: _base_and_accents(entry[0])[1]))
