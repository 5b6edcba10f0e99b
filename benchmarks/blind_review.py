"""How many injected errors are still acceptable, to a reader who does not know which sentences have one.

    python benchmarks/blind_review.py draw DATASET FOLDER [--seed N]
    python benchmarks/blind_review.py score FOLDER

`draw` writes sheet-N.txt files of numbered sentences, and key.json, which the reader must not see. For each sheet the
reader writes answers-N.txt: a line of `number ok` or `number wrong` for each sentence.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.storage.dataset import read_manifest

ERRORS, CLEAN, SHEETS = 100, 400, 4


def draw(dataset: Path, folder: Path, seed: int) -> None:
    shuffler, manifest = random.Random(seed), read_manifest(dataset)
    sentences = pq.read_table(sorted(dataset.glob("data/train-*")), columns=["target"])["target"].to_pylist()
    shuffler.shuffle(sentences)
    items = [{"group": "clean", "text": sentences.pop()} for _ in range(CLEAN)]
    for name, dictionary in (("corpus", dataset), ("word list", None)):
        for kind in manifest.types:
            # Drawn among the other types, so that its rules have the shares that they have in a build.
            recipe = load_recipe("default", manifest.lang, clean=0, errors_per_sentence=[1])
            corrupt = gecforge.Corruptor(recipe=recipe, seed=seed, dictionary=dictionary)
            made = corrupt([sentences.pop() for _ in range(25_000)]).to_pylist()
            rows = [row for row in made if row["edits"] and row["edits"][0]["type"] == kind]
            items += [{"group": f"{kind}, {name}", "text": row["text"], "edits": row["edits"]} for row in rows[:ERRORS]]
    shuffler.shuffle(items)
    folder.mkdir(parents=True)
    (folder / "key.json").write_text(json.dumps(items, ensure_ascii=False), encoding="utf-8")
    for sheet in range(SHEETS):
        lines = [f"{number} {items[number]['text']}\n" for number in range(sheet, len(items), SHEETS)]
        (folder / f"sheet-{sheet}.txt").write_text("".join(lines), encoding="utf-8")


def score(folder: Path) -> None:
    items = json.loads((folder / "key.json").read_text(encoding="utf-8"))
    lines = [line.split() for path in folder.glob("answers-*.txt") for line in path.read_text("utf-8").splitlines()]
    answers = {int(line[0]): line[1] for line in lines if line}
    accepted = Counter(item["group"] for number, item in enumerate(items) if answers[number] == "ok")
    for group, total in sorted(Counter(item["group"] for item in items).items()):
        print(f"{group:24} {accepted[group]:3} of {total} acceptable")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["draw", "score"])
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.step == "draw":
        draw(*arguments.folders, arguments.seed)
    else:
        score(*arguments.folders)
