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

WIDTH, WINDOW, WORDS, ROUNDS = 100, 5, 3000, 150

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
out.write_text(
    "".join(f"{word} {' '.join(f'{x:.5f}' for x in vectors[at])}\n" for word, at in numbers.items()), "utf-8"
)
