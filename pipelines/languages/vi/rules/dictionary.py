"""Count syllables and their neighbours, and link the syllables that a rule confuses."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Counts, Dictionary
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, TONE_LAST, identify, lexicon
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES, slips
from gecforge.pipelines.text.batch import Text, arrow

# The word list counts as this much text: all there is without a corpus, and next to nothing beside a large one.
WORD_LIST_TOKENS = 1_000_000
# A result's weight is (1 + its occurrences per million syllables / _COMMON) ** _PREFERENCE.
_COMMON, _PREFERENCE = 25.0, 0.5
# A pair's key is its two ids. With this on the left, it is the key of one syllable.
_ALONE, _ALONE_TONE_LAST = 0xFFFE, 0xFFFF


def count(sentences: Text) -> Counts:
    tokens = tokenize(sentences)
    ids, ways = identify(forms_of(tokens.spans))
    run = np.insert(lexicon().keys[ids], tokens.offsets, BREAK).astype(np.uint32)
    pairs = (run[:-1] << 16 | run[1:])[np.maximum(run[:-1], run[1:]) >= FIRST_SYLLABLE]
    alone = (np.where(ways == TONE_LAST, np.uint32(_ALONE_TONE_LAST), np.uint32(_ALONE)) << 16 | ids)[
        ids >= FIRST_SYLLABLE
    ]
    keys, counts = np.unique(np.concatenate([pairs, alone]), return_counts=True)
    return Counts(keys.astype(np.int64), counts)


def estimated_counts(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For every id, the corpus's count and the word list's together."""
    shares = lexicon().shares
    return np.bincount(ids, counts, len(shares)) + WORD_LIST_TOKENS * shares


def _confusions(estimates: np.ndarray, floor: int) -> pa.Table:
    table, spellings = slips(), lexicon().spellings
    common = estimates >= floor
    links = np.flatnonzero(common[table.sources] & common[table.targets])
    targets = table.targets[links]
    weights = (1 + 1e6 * estimates / estimates.sum() / _COMMON) ** _PREFERENCE
    columns = {
        "syllable": spellings.take(table.sources[links]).to_arrow(),
        "confusion": spellings.take(targets).to_arrow(),
        "rule": Text.of(SLIP_RULES).take(table.rules[links]).to_arrow(),
        "count": arrow(estimates.round().astype(np.int64)[targets]),
        "weight": arrow(weights.round(2)[targets]),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def dictionary(counts: Counts, floor: int) -> Dictionary:
    spellings = lexicon().spellings
    left, right = counts.keys >> 16, counts.keys & 0xFFFF
    alone = np.flatnonzero(left >= _ALONE)
    alone = alone[np.argsort(-counts.counts[alone], kind="stable")]
    written = spellings.take(right[alone] + len(lexicon().keys) * (left[alone] == _ALONE_TONE_LAST))
    # A pair seen once is as likely a typo as a phrase.
    pairs = np.flatnonzero((left < _ALONE) & (counts.counts > 1))
    sides = [spellings.take(side[pairs]).to_arrow() for side in (left, right)]
    return Dictionary(
        _confusions(estimated_counts(right[alone], counts.counts[alone]), floor),
        pa.Table.from_arrays([written.to_arrow(), arrow(counts.counts[alone])], ["syllable", "count"]),
        pa.Table.from_arrays([*sides, arrow(counts.counts[pairs])], ["left", "right", "count"]),
    )
