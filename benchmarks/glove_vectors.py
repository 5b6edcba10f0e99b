"""Train GloVe vectors on a dataset's clean training text, for `gecforge experiment comparison --glove`.

Usage: python benchmarks/glove_vectors.py DATASET OUT.txt
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from mittens import GloVe

from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.text.batch import Text

WIDTH = 100  # as in the `baseline` config
WINDOW = 5  # word2vec's default, so that the two compare
WORDS = 3000  # mittens holds the counts of all pairs in one dense table
ROUNDS = 150

dataset, out = map(Path, sys.argv[1:])
tokens = tokenize(Text.from_arrow(pq.read_table(sorted(dataset.glob("data/train-*")), columns=["target"])["target"]))
words = [word.lower() for word in tokens.spans.to_strings()]
numbers = {word: number for number, (word, _) in enumerate(Counter(words).most_common(WORDS))}
known = np.array([numbers.get(word, -1) for word in words])
sentences = np.repeat(np.arange(len(tokens.offsets) - 1), np.diff(tokens.offsets))
counts = np.zeros((len(numbers), len(numbers)))
for gap in range(1, WINDOW + 1):
    is_pair = (known[gap:] >= 0) & (known[:-gap] >= 0) & (sentences[gap:] == sentences[:-gap])
    np.add.at(counts, (known[gap:][is_pair], known[:-gap][is_pair]), 1 / gap)
np.random.seed(0)
vectors = GloVe(n=WIDTH, xmax=10, max_iter=ROUNDS, display_progress=50).fit(counts + counts.T)
with out.open("w", encoding="utf-8") as file:
    for word, number in numbers.items():
        print(word, *(f"{value:.5f}" for value in vectors[number]), file=file)
