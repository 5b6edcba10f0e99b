"""How much 5,000 of a user's own confusions slow a Corruptor, in CPU time.

    python benchmarks/confusions.py DATASET

The confusions misspell pairs of tokens from the dataset's own sentences, so that they do have sites. They then take
the place of other errors, which may cost more. Those without sites show the cost of the search alone.
"""

import random
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe
from gecforge.storage.dataset import read_manifest

CONFUSIONS = 5000
SENTENCES = 50_000
ROUNDS = 3


def seconds(corrupt: gecforge.Corruptor, sentences: list[str]) -> float:
    start = time.process_time()
    corrupt(sentences)
    return time.process_time() - start


dataset = Path(sys.argv[1])
lang = read_manifest(dataset).lang
rows = pq.read_table(sorted(dataset.glob("data/train-*"))[:1], columns=["target", "tokens"]).slice(0, SENTENCES)
sentences = rows["target"].to_pylist()
joint = " " if lang == "vi" else ""
pairs = {joint.join(tokens[2:4]).lower() for tokens in rows["tokens"].to_pylist() if "".join(tokens[2:4]).isalpha()}
phrases = random.Random(0).sample(sorted(pairs), min(CONFUSIONS, len(pairs)))

corruptors = {"no confusions": gecforge.Corruptor(lang)}
for name, weight, ending in (("without weights", None, ""), ("with weights", 0.01, ""), ("without sites", None, "z")):
    confusions = [{"right": phrase + ending, "wrong": phrase + "q", "weight": weight} for phrase in phrases]
    start = time.process_time()
    corruptors[name] = gecforge.Corruptor(recipe=load_recipe("default", lang, confusions=confusions))
    print(f"{len(phrases):,} {name}: {time.process_time() - start:.2f} s to load")
times = [[seconds(corrupt, sentences) for corrupt in corruptors.values()] for _ in range(ROUNDS)]
best = [min(column) for column in zip(*times, strict=True)]
for name, took in zip(corruptors, best, strict=True):
    print(f"{name:16} {len(sentences) / took:9,.0f} sentences a second, {took / best[0]:.2f} times the time")
