"""How many targets are one whole, correct sentence, in two builds, by a reader who cannot tell the builds apart.

python benchmarks/reading.py draw [BEFORE_DATASET] DATASET SHEET.txt    also writes SHEET.key.tsv
python benchmarks/reading.py tally SHEET.txt LABELS.tsv

With `--longer-than N`, only targets of more than N syllables or Chinese characters are drawn. With one dataset, the
sheet has only that build's.

The reader gets the sheet alone. LABELS.tsv has a line for each sentence: its number, a tab, and yes or no. After a no,
another tab and the cause in a word or two are welcome.
"""

import argparse
import json
import random
import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
from sheets import wilson_interval

QUESTION = "For each numbered line: is this one whole, correct sentence? Answer yes or no."
BUILDS = ("before", "after")


def key_of(sheet: Path) -> Path:
    return sheet.with_suffix(".key.tsv")


def targets_of(dataset: Path, longer_than: int) -> pa.ChunkedArray:
    rows = ds.dataset(dataset / "data")
    targets = rows.to_table(columns=["target"])["target"]
    if json.loads(rows.schema.metadata[b"gecforge"])["lang"] == "zh":
        lengths = pc.utf8_length(targets)
    else:
        lengths = pc.count_substring_regex(targets, r"[^ ]*[\pL\pN][^ ]*")
    return targets.filter(pc.greater(lengths, longer_than))


def draw(datasets: list[Path], sheet: Path, size: int, seed: int, longer_than: int) -> None:
    draws = random.Random(seed)
    drawn = []
    for build, dataset in zip(BUILDS[-len(datasets) :], datasets, strict=True):
        targets = targets_of(dataset, longer_than)
        if len(targets) < size:
            sys.exit(f"{dataset}: has only {len(targets)} such targets")
        drawn += [(build, targets[at].as_py()) for at in draws.sample(range(len(targets)), size)]
    draws.shuffle(drawn)
    lines = [f"{number}\t{target}\n" for number, (_, target) in enumerate(drawn, 1)]
    key = [f"{number}\t{build}\n" for number, (build, _) in enumerate(drawn, 1)]
    sheet.parent.mkdir(parents=True, exist_ok=True)
    sheet.write_text(f"{QUESTION}\n\n{''.join(lines)}", encoding="utf-8")
    key_of(sheet).write_text("".join(key), encoding="utf-8")


def rows_of(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def tally(sheet: Path, labels_file: Path) -> None:
    builds = dict(rows_of(key_of(sheet)))
    labels = rows_of(labels_file)
    if sorted(row[0] for row in labels) != sorted(builds) or any(row[1:2] not in (["yes"], ["no"]) for row in labels):
        sys.exit(f"{labels_file}: needs each of the {len(builds)} numbers once, with a tab and yes or no")
    for build in sorted(set(builds.values()), key=BUILDS.index):
        answers = [row[1:] for row in labels if builds[row[0]] == build]
        right = sum(answer[0] == "yes" for answer in answers)
        low, high = wilson_interval(right, len(answers))
        print(f"{build}: {right} of {len(answers)}, {right / len(answers):.1%} (95% interval {low:.1%} to {high:.1%})")
        causes = Counter(" ".join(answer[1:]) or "no cause given" for answer in answers if answer[0] == "no")
        for cause, count in causes.most_common():
            print(f"    {count:3} {cause}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    drawing = commands.add_parser("draw")
    drawing.add_argument("datasets", type=Path, nargs="+")
    drawing.add_argument("sheet", type=Path)
    drawing.add_argument("--size", type=int, default=200, help="targets from each build")
    drawing.add_argument("--seed", type=int, default=0)
    drawing.add_argument("--longer-than", type=int, default=0, metavar="N")
    tallying = commands.add_parser("tally")
    tallying.add_argument("sheet", type=Path)
    tallying.add_argument("labels", type=Path)
    arguments = parser.parse_args()
    if arguments.command == "draw":
        if len(arguments.datasets) > len(BUILDS):
            parser.error("name one dataset or two")
        draw(arguments.datasets, arguments.sheet, arguments.size, arguments.seed, arguments.longer_than)
    else:
        tally(arguments.sheet, arguments.labels)


if __name__ == "__main__":
    main()
