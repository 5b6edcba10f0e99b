"""Tables of chances: estimating them, and asking how likely they make a word."""

from collections import defaultdict
from collections.abc import Mapping
from math import log

Table = dict[str, dict[str, float]]  # for each key, the chance of each thing that is written in its place

SIGNIFICANT = 6  # nats; by chance alone, about one count in 2,000 is so surprising
_LEAST_CHANCE = 0.0005
_MOST_RESULTS = 20  # of one key


def surprise(seen: float, expected: float) -> float:
    """Give the log of how much likelier a count is at its own Poisson rate than at the expected one."""
    expected = max(expected, 0.01)
    return (seen * log(seen / expected) if seen > 0 else 0) - (seen - expected)


def likeliest(chances: Mapping[str, float]) -> dict[str, float]:
    """Keep the results that are worth a place in a file, the likeliest first."""
    ranked = sorted(chances.items(), key=lambda entry: (-entry[1], entry[0]))
    return {result: chance for result, chance in ranked[:_MOST_RESULTS] if chance >= _LEAST_CHANCE}


def rounded(share: float) -> float:
    """Round to two figures."""
    return float(f"{share:.2g}")


def scaled(table: Table, factor: float) -> Table:
    """Multiply each chance, and round it. Those of one key never add up to more than 1."""
    result = {}
    for key, chances in table.items():
        own_factor = min(factor, 1 / sum(chances.values()))
        result[key] = {wrong: rounded(chance * own_factor) for wrong, chance in chances.items()}
        likeliest_result = max(chances, key=chances.__getitem__)
        while round(sum(result[key].values()), 6) > 1:
            result[key][likeliest_result] = round(result[key][likeliest_result] - 0.01, 3)
    return result


class LetterKeys:
    """The keys of a table of `letters`, in the order in which noise tries them."""

    def __init__(self, table: Mapping[str, Mapping[str, float]]) -> None:
        self.table = table
        self._by_letter: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for key in sorted(table, key=lambda key: (-len(key.strip("^$")), -len(key), key)):
            self._by_letter[key.lstrip("^")[0]].append((key, key.strip("^$")))

    def at(self, word: str, start: int) -> list[tuple[str, int]]:
        """Give each key that matches a word from one of its letters on, with where the match ends."""
        return [
            (key, start + len(letters))
            for key, letters in self._by_letter.get(word[start], ())
            if word.startswith(letters, start)
            and (key[0] != "^" or start == 0)
            and (key[-1] != "$" or start + len(letters) == len(word))
        ]

    def chance(self, right: str, wrong: str) -> float:
        """Give the chance that these letters turn one word into another."""
        reached: list[dict[int, float]] = [defaultdict(float) for _ in range(len(right) + 1)]  # by the letters written
        reached[0][0] = 1
        for start, letter in enumerate(right):
            if not reached[start]:
                continue
            steps = []
            untouched = 1.0
            for key, end in self.at(right, start):
                steps += [(result, end, untouched * chance) for result, chance in self.table[key].items()]
                untouched *= max(1 - sum(self.table[key].values()), 0)
            for written, so_far in reached[start].items():
                for result, end, chance in [*steps, (letter, start + 1, untouched)]:
                    if wrong.startswith(result, written):
                        reached[end][written + len(result)] += so_far * chance
        return reached[-1][len(wrong)]
