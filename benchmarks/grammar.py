"""The share of grammar mistakes that a detector marks, at the threshold that marks 5% of right sentences.

    python benchmarks/grammar.py MODEL PAIRS.tsv

Each line of PAIRS.tsv has a sentence with one mistake, its correction, and the kind of mistake. The threshold is set on
the corrections. A mistake counts only if a mark is on the tokens that differ, or on the token before or after them.
"""

import argparse
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

import gecforge

HALVINGS = 24  # A float32 confidence has no more bits.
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


def share_marked(detector: gecforge.Detector, sentences: list[str], threshold: float) -> float:
    return sum(map(bool, detector(sentences, threshold=threshold))) / len(sentences)


def lowest_threshold(detector: gecforge.Detector, right_sentences: list[str], false_alarms: float) -> float:
    """The lowest threshold that marks no more than this share of right sentences."""
    low = 0.0
    high = 1.0
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        if share_marked(detector, right_sentences, middle) > false_alarms:
            low = middle
        else:
            high = middle
    return high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--false-alarms", type=float, default=0.05, help="the share of right sentences to mark")
    options = parser.parse_args()

    pairs = read_pairs(options.pairs)
    detector = gecforge.Detector.load(options.model)
    right_sentences = [pair.right for pair in pairs]
    threshold = lowest_threshold(detector, right_sentences, options.false_alarms)
    found: Counter[str] = Counter()
    for pair, spans in zip(pairs, detector([pair.wrong for pair in pairs], threshold=threshold), strict=True):
        start, end = place_of_mistake(pair)
        found[pair.kind] += any(span.start < end and start < span.end for span in spans)

    print(
        f"threshold {threshold:.4f} marks {share_marked(detector, right_sentences, threshold):.1%} of right sentences"
    )
    for kind, total in Counter(pair.kind for pair in pairs).items():
        print(f"{kind:16} {found[kind]:4} of {total:4}  {found[kind] / total:6.1%}")
    print(f"{'all':16} {found.total():4} of {len(pairs):4}  {found.total() / len(pairs):6.1%}")


if __name__ == "__main__":
    main()
