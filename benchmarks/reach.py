"""The share of a built dataset's sentences in which each built-in rule makes an error when it is asked to.

    python benchmarks/reach.py DATASET

This is a rule's `reach`. Where the one in its file is far off, the rule misses the share that its weight asks for.
"""

import random
import sys
from pathlib import Path

import pyarrow.parquet as pq

from gecforge.pipelines.generators.catalogue import built_in_rules
from gecforge.pipelines.generators.dictionary_files import reuse_dictionary
from gecforge.pipelines.generators.injector import Injector
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule
from gecforge.pipelines.text.batch import Text

SENTENCES = 20_000

dataset = Path(sys.argv[1])
dictionary, manifest = reuse_dictionary(dataset, None)
targets = pq.read_table(sorted(dataset.glob("data/train-*")), columns=["target"])["target"].to_pylist()
sentences = Text.of(random.Random(0).sample(targets, min(SENTENCES, len(targets))))
print(f"{'rule':28} {'stated':>8} {'measured':>9}")
for rule in built_in_rules(manifest.lang):
    recipe = with_only_rule(load_recipe("default", manifest.lang), rule.name)
    [variant] = Injector(recipe, 0, dictionary).variants(sentences, clean=0)
    print(f"{rule.name:28} {rule.coverage:8.3f} {len(variant.edits.rules) / sentences.size:9.3f}")
