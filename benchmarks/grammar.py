"""The share of grammar mistakes that a detector marks, at the threshold that marks 5% of right sentences.

    python benchmarks/grammar.py MODEL PAIRS.tsv

Each line of PAIRS.tsv has a sentence with one mistake, its correction, and the kind of mistake. The threshold is set on
the corrections. A mistake counts only if a mark is on the tokens that differ, or on the token before or after them.
The second column is at the model's own thresholds.
"""

import argparse
import json
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from rapidfuzz.distance import Postfix, Prefix

import gecforge
from gecforge.modeling.experiments.marking import lowest_threshold

TOKEN = re.compile(r"\w+|\S")


class Pair(NamedTuple):
    wrong: str
    right: str
    kind: str


def read_pairs(path: Path) -> list[Pair]:
    pairs = []
    lines = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig")).splitlines()
    for number, line in enumerate(lines, 1):
        fields = [field.strip() for field in line.split("\t")]
        if not line.strip() or [field.lower() for field in fields] == list(Pair._fields):
            continue
        if len(fields) != len(Pair._fields) or fields[0] == fields[1]:
            raise SystemExit(f"{path}: line {number}: expected a wrong sentence, a different right one, and a kind")
        pairs.append(Pair(*fields))
    return pairs


def place_of_mistake(pair: Pair) -> tuple[int, int]:
    """The span of the wrong sentence in which a mark counts."""
    tokens = list(TOKEN.finditer(pair.wrong))
    typed = [token.group() for token in tokens]
    meant = TOKEN.findall(pair.right)
    if typed == meant:  # Only a space differs, so the place lies between two tokens.
        offset = Prefix.similarity(pair.wrong, pair.right)
        first = end = sum(token.end() <= offset for token in tokens)
    else:
        first = Prefix.similarity(typed, meant)
        end = len(typed) - Postfix.similarity(typed[first:], meant[first:])
    return tokens[max(first - 1, 0)].start(), tokens[min(end, len(tokens) - 1)].end()


def found_at(detector: gecforge.Detector, pairs: list[Pair], threshold: float | None) -> dict[str, Any]:
    """In percent: the right sentences that get a mark, and the mistakes that do, by kind and in all."""
    found: Counter[str] = Counter()
    for pair, spans in zip(pairs, detector([pair.wrong for pair in pairs], threshold), strict=True):
        start, end = place_of_mistake(pair)
        found[pair.kind] += any(span.start < end and start < span.end for span in spans)
    return {
        "threshold": threshold,
        "false_alarms": 100 * sum(map(bool, detector([pair.right for pair in pairs], threshold))) / len(pairs),
        "kinds": {kind: 100 * found[kind] / total for kind, total in Counter(pair.kind for pair in pairs).items()},
        "all": 100 * found.total() / len(pairs),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--false-alarms", type=float, default=0.05, help="the share of right sentences to mark")
    parser.add_argument("--device")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()

    pairs = read_pairs(options.pairs)
    detector = gecforge.Detector.load(options.model, options.device)
    threshold = lowest_threshold(detector, [pair.right for pair in pairs], options.false_alarms)
    fitted = found_at(detector, pairs, threshold)
    own = found_at(detector, pairs, None)
    if options.json:
        print(json.dumps(fitted | {"own": own}))
        return
    print(f"{'':16}  fitted     own")
    print(f"{'threshold':16} {fitted['threshold']:7.4f}")
    print(f"{'right sentences':16} {fitted['false_alarms']:6.1f}% {own['false_alarms']:6.1f}%")
    for kind, share in fitted["kinds"].items():
        print(f"{kind:16} {share:6.1f}% {own['kinds'][kind]:6.1f}%")
    print(f"{f'all {len(pairs)}':16} {fitted['all']:6.1f}% {own['all']:6.1f}%")


if __name__ == "__main__":
    main()
