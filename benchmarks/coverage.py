"""The share of people's edits that a Chinese recipe could have made. A lower bound, since it is found by drawing.

    python benchmarks/coverage.py PAIRS [RECIPE]

Each edit is taken alone, in its corrected sentence. It counts if one error of its type turns that sentence into the
same wrong one in any draw.
"""

import sys
import tempfile
from collections.abc import Iterator
from typing import Any

import pyarrow.parquet as pq

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.text.batch import Text
from gecforge.schemas.recipe import LONGEST_SENTENCE

DRAWS = {"selection": 2000, "redundant": 500, "missing": 300, "order": 300}


def single_errors(row: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each edit's type, the corrected sentence that holds it, and that sentence with this one error."""
    target = row["target"]
    shift = 0
    for edit in row["edits"]:
        wrong = row["text"][edit["start"] : edit["end"]]
        start = edit["start"] + shift
        end = start + len(edit["replacement"])
        shift += len(edit["replacement"]) - len(wrong)
        opening = target.rfind("。", 0, start) + 1
        closing = target.find("。", end) + 1 or len(target)
        yield edit["type"], target[opening:closing], target[opening:start] + wrong + target[end:closing]


def covered(recipe: str, error_type: str, cases: list[tuple[str, str]]) -> int:
    """How many of the wrong sentences some draw makes from the right ones."""
    if not cases or error_type not in load_recipe(recipe, "zh").type_shares():
        return 0
    one_error = load_recipe(
        recipe, "zh", types={error_type: 1}, clean=0, errors_per_sentence=[1], usual_length=LONGEST_SENTENCE
    )
    corrupt = gecforge.Corruptor(recipe=one_error)
    rights = [right for right, _ in cases]
    wanted = Text.of([wrong for _, wrong in cases]).hashes()
    hits = sum(Text.from_arrow(corrupt(rights, epoch)["text"]).hashes() == wanted for epoch in range(DRAWS[error_type]))
    return int((hits > 0).sum())


def main(pairs: str, recipe: str = "default") -> None:
    with tempfile.TemporaryDirectory() as folder:
        gecforge.import_pairs(pairs, out=f"{folder}/pairs", lang="zh")
        errors = [error for row in pq.read_table(f"{folder}/pairs/data").to_pylist() for error in single_errors(row)]
    total = 0
    for error_type in DRAWS:
        cases = [(right, wrong) for its_type, right, wrong in errors if its_type == error_type]
        count = covered(recipe, error_type, cases)
        total += count
        print(f"{error_type:10} {count:5,} of {len(cases):5,}  {count / max(len(cases), 1):.1%}")
    print(f"{'all':10} {total / len(errors):.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
