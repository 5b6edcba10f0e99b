"""Count syllables and their neighbours, and link the syllables that a rule confuses."""

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.dictionaries import confusion_table, count_table, neighbour_table
from gecforge.pipelines.languages.protocol import Counts, Dictionary
from gecforge.pipelines.languages.vi.analysis.forms import forms_of
from gecforge.pipelines.languages.vi.analysis.lexicon import BREAK, FIRST_SYLLABLE, TONE_LAST, identify, lexicon
from gecforge.pipelines.languages.vi.analysis.tokens import tokenize
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES, slips
from gecforge.pipelines.text.batch import Text

# The word list counts as this much text: all there is without a corpus, and next to nothing beside a large one.
_WORD_LIST_TOKENS = 1_000_000
# A slip's weight is (1 + its result's occurrences per million syllables / _COMMON) ** _PREFERENCE. Both were fitted
# to the errors in the `fit` half of VSEC.
_COMMON = 25.0
_PREFERENCE = 0.5

# A count's key holds two syllable ids, the left one in the upper half.
_ID_BITS = 16
# With one of these in place of the left id, a key counts one syllable alone.
_ALONE = 0xFFFE
_ALONE_TONE_LAST = 0xFFFF  # written as in hoà


def _count_keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return keys of 32 bits, which sort faster than those of `pair`."""
    return (left.astype(np.uint32, copy=False) << _ID_BITS) | right


def count(sentences: Text) -> Counts:
    """How often each syllable occurs, and each pair of neighbours that holds one."""
    tokens = tokenize(sentences)
    ids, ways = identify(forms_of(tokens.spans))
    running = np.insert(lexicon().keys[ids], tokens.offsets, BREAK)
    has_syllable = np.maximum(running[:-1], running[1:]) >= FIRST_SYLLABLE
    pairs = _count_keys(running[:-1], running[1:])[has_syllable]
    markers = np.where(ways == TONE_LAST, np.uint32(_ALONE_TONE_LAST), np.uint32(_ALONE))
    alone = _count_keys(markers, ids)[ids >= FIRST_SYLLABLE]
    keys, counts = np.unique(np.concatenate([pairs, alone]), return_counts=True)
    return Counts(keys.astype(np.int64), counts)


def estimated_counts(ids: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For every id, the corpus's count and the word list's together."""
    shares = lexicon().shares
    return np.bincount(ids, counts, len(shares)) + _WORD_LIST_TOKENS * shares


def _confusions(estimates: np.ndarray, floor: int) -> pa.Table:
    """The slips that turn one syllable into another, where both occur at least `floor` times."""
    table = slips()
    spellings = lexicon().spellings
    is_common = estimates >= floor
    links = np.flatnonzero(is_common[table.sources] & is_common[table.targets])
    targets = table.targets[links]
    per_million = 1e6 * estimates / estimates.sum()
    weights = (1 + per_million / _COMMON) ** _PREFERENCE
    return confusion_table(
        rights=spellings.take(table.sources[links]),
        wrongs=spellings.take(targets),
        rules=Text.of(SLIP_RULES).take(table.rules[links]),
        counts=estimates[targets],
        weights=weights[targets],
    )


def dictionary(counts: Counts, floor: int) -> Dictionary:
    """The tables that a dataset stores, from a corpus's summed counts."""
    spellings = lexicon().spellings
    left, right = np.divmod(counts.keys, 1 << _ID_BITS)
    is_alone = left >= _ALONE
    # The spellings with the tone placed last follow all the others.
    written = right[is_alone] + len(lexicon().keys) * (left[is_alone] == _ALONE_TONE_LAST)
    is_pair = ~is_alone
    return Dictionary(
        confusions=_confusions(estimated_counts(right[is_alone], counts.counts[is_alone]), floor),
        syllables=count_table(spellings.take(written), counts.counts[is_alone]),
        neighbours=neighbour_table(
            spellings.take(left[is_pair]), spellings.take(right[is_pair]), counts.counts[is_pair]
        ),
    )
