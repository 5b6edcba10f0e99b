"""How many injected errors are still acceptable, to a reader who does not know which sentences have one.

    python benchmarks/blind_review.py draw DATASET FOLDER [--recipe R] [--types T ...] [--errors N] [--clean N]
    python benchmarks/blind_review.py score FOLDER

`draw` takes a built dataset's clean sentences, in either language, and gives each one error. It does so twice for each
type: with the build's corpus counts, and with the word list alone. It shuffles them with clean sentences into
FOLDER/sheets/sheet-N.txt, and writes FOLDER/key.json, which the reader must not see.

For each sheet the reader writes FOLDER/sheets/answers-N.txt: a line of `number ok` or `number wrong` for each sentence.
`score` tallies the answers by type and by rule, and lists the errors that were accepted.
"""

import argparse
import json
import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.storage.dataset import read_manifest

LINES_PER_SHEET = 700
SENTENCES_AT_ONCE = 5000
MOST_SENTENCES = 100_000  # The search for a rare type ends here.
CLEAN = "clean"
ANSWERS = ("ok", "wrong")

Item = dict[str, Any]


def draw_errors(corrupt: gecforge.Corruptor, sentences: Iterator[str], types: list[str], wanted: int) -> list[Item]:
    """Rows with one error, `wanted` of each type. All types are drawn together, so rules keep their usual shares."""
    found: dict[str, list[Item]] = {name: [] for name in types}
    for _ in range(MOST_SENTENCES // SENTENCES_AT_ONCE):
        if all(len(items) >= wanted for items in found.values()):
            break
        for row in corrupt(list(islice(sentences, SENTENCES_AT_ONCE))).to_pylist():
            if len(row["edits"]) == 1 and row["edits"][0]["type"] in found:
                found[row["edits"][0]["type"]].append({"text": row["text"], **row["edits"][0]})
    return [item for items in found.values() for item in items[:wanted]]


def draw(options: argparse.Namespace) -> None:
    shuffler = random.Random(options.seed)
    lang = read_manifest(options.dataset).lang
    recipe = load_recipe(options.recipe, lang, clean=0, errors_per_sentence=[1], variants=1)
    types = options.types or list(recipe.type_shares())
    targets = pq.read_table(sorted(options.dataset.glob("data/train-*")), columns=["target"])["target"]
    sentences = targets.unique().to_pylist()
    shuffler.shuffle(sentences)

    # No sentence is shown twice, or a reader could compare its two forms.
    items = [{"group": CLEAN, "text": text} for text in sentences[: options.clean]]
    rest = sentences[options.clean :]
    for source, dictionary, half in (("corpus", options.dataset, rest[::2]), ("word list", None, rest[1::2])):
        corrupt = gecforge.Corruptor(recipe=recipe, seed=options.seed, dictionary=dictionary)
        errors = draw_errors(corrupt, iter(half), types, options.errors)
        items += [item | {"group": f"{item['type']}, {source}"} for item in errors]
        for name in types:
            if (count := sum(item["type"] == name for item in errors)) < options.errors:
                print(f"{name}, {source}: only {count} errors were made")
    shuffler.shuffle(items)
    write_sheets(items, options.folder)


def write_sheets(items: list[Item], folder: Path) -> None:
    (folder / "sheets").mkdir(parents=True)
    (folder / "key.json").write_text(json.dumps(items, ensure_ascii=False), encoding="utf-8")
    sheets = math.ceil(len(items) / LINES_PER_SHEET)
    length = math.ceil(len(items) / sheets)
    lines = [f"{number} {item['text']}\n" for number, item in enumerate(items)]
    for sheet in range(sheets):
        text = "".join(lines[sheet * length : (sheet + 1) * length])
        (folder / "sheets" / f"sheet-{sheet + 1}.txt").write_text(text, encoding="utf-8")
    print(f"{len(items)} sentences on {sheets} sheets in {folder / 'sheets'}")


def read_answers(folder: Path, count: int) -> list[bool]:
    """Whether each sentence was accepted."""
    answers = {}
    for path in sorted(folder.glob("sheets/answers-*.txt")):
        for line in path.read_text(encoding="utf-8-sig").lower().splitlines():
            fields = line.split()
            if len(fields) >= 2 and fields[0].isdecimal() and fields[1] in ANSWERS:
                answers[int(fields[0])] = fields[1] == "ok"
            elif fields:
                raise SystemExit(f"{path}: {line!r} is not `number ok` or `number wrong`")
    if unanswered := [number for number in range(count) if number not in answers]:
        raise SystemExit(f"{folder}: {len(unanswered)} sentences have no answer, the first being {unanswered[0]}")
    return [answers[number] for number in range(count)]


def marked(item: Item) -> str:
    """The sentence with its error as [wrong > right]."""
    text = item["text"]
    start = item["start"]
    end = item["end"]
    return f"{text[:start]}[{text[start:end]} > {item['replacement']}]{text[end:]}"


def score(options: argparse.Namespace) -> None:
    items = json.loads((options.folder / "key.json").read_text(encoding="utf-8"))
    groups: dict[str, list[Item]] = defaultdict(list)
    for item, is_accepted in zip(items, read_answers(options.folder, len(items)), strict=True):
        groups[item["group"]].append(item | {"is_accepted": is_accepted})
    for name, group in sorted(groups.items()):
        accepted = [item for item in group if item["is_accepted"]]
        print(f"{name:32} {len(accepted):3} of {len(group)} acceptable")
        if name == CLEAN:
            continue
        for rule, total in Counter(item["rule"] for item in group).most_common():
            of_rule = [item for item in accepted if item["rule"] == rule]
            print(f"    {rule:28} {len(of_rule):3} of {total}")
            for item in of_rule:
                print(f"        {marked(item)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    steps = parser.add_subparsers(required=True)
    drawing = steps.add_parser("draw")
    drawing.add_argument("dataset", type=Path)
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("--recipe", default="default", help="a built-in recipe or a file")
    drawing.add_argument("--types", nargs="+", help="all of the recipe's by default")
    drawing.add_argument("--errors", type=int, default=100, help="of each type, with and without the corpus")
    drawing.add_argument("--clean", type=int, default=600, help="clean sentences among them")
    drawing.add_argument("--seed", type=int, default=0)
    drawing.set_defaults(step=draw)
    scoring = steps.add_parser("score")
    scoring.add_argument("folder", type=Path)
    scoring.set_defaults(step=score)
    options = parser.parse_args()
    options.step(options)


if __name__ == "__main__":
    main()
