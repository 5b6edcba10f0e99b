"""The share of learners' edits that a Chinese recipe could have made. A lower bound, since it is found by drawing.

    python benchmarks/coverage.py PAIRS [RECIPE]

Each edit is taken alone, in its corrected sentence. It counts if one error of its type turns that sentence into the
same wrong one in any draw.
"""

import sys
import tempfile
from collections import Counter

import pyarrow.parquet as pq

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.text.batch import Text

DRAWS = {"selection": 2000, "redundant": 500, "missing": 300, "order": 300}

pairs, recipe = sys.argv[1], [*sys.argv[2:], "default"][0]
cases = {kind: [] for kind in DRAWS}
with tempfile.TemporaryDirectory() as folder:
    gecforge.import_pairs(pairs, out=f"{folder}/pairs", lang="zh")
    for row in pq.read_table(f"{folder}/pairs/data").to_pylist():
        target, shift = row["target"], 0
        for edit in row["edits"]:
            start, wrong = edit["start"] + shift, row["text"][edit["start"] : edit["end"]]
            end, shift = start + len(edit["replacement"]), shift + len(edit["replacement"]) - len(wrong)
            first, last = target.rfind("。", 0, start) + 1, target.find("。", end) + 1 or len(target)
            cases[edit["type"]].append((target[first:last], target[first:start] + wrong + target[end:last]))

covered = Counter()
for kind in language("zh").TYPES:
    corrupt = gecforge.Corruptor(recipe=load_recipe(recipe, "zh", types={kind: 1}, clean=0, errors_per_sentence=[1]))
    right, wrong = map(list, zip(*cases[kind], strict=True))
    wanted = Text.of(wrong).hashes()
    found = sum(Text.from_arrow(corrupt(right, epoch)["text"]).hashes() == wanted for epoch in range(DRAWS[kind]))
    covered[kind] = int((found > 0).sum())
    print(f"{kind:10} {covered[kind]:5,} of {len(right):5,}  {covered[kind] / len(right):.1%}")
print(f"{'all':10} {covered.total() / sum(map(len, cases.values())):.1%}")
