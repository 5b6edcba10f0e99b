"""Join the confusion dictionary and the slips that lie outside it into one table to draw misspellings from."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from gecforge.pipelines.languages.protocol import Dictionary
from gecforge.pipelines.languages.vi.analysis.lexicon import FIRST_SYLLABLE, ids_of
from gecforge.pipelines.languages.vi.rules.dictionary import estimated_counts
from gecforge.pipelines.languages.vi.rules.slips import SLIP_RULES, slips
from gecforge.pipelines.text.batch import Text, offsets_of, to_numpy
from gecforge.pipelines.text.hashing import MISSING, looked_up, table_of
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import DictionaryOptions

SLIP_COUNT = len(SLIP_RULES)
_LONGEST_RESULT = 15  # letters; the longest syllable, typed in Telex, has fewer
_HEAVIEST = 1e12  # keeps sums of weights finite in float32
# A syllable goes wrong in proportion to its results' summed weight, times its share of the text to this power.
_FAMILIARITY = -0.3
_LEAST_SHARE = 1e-6


class Candidates(NamedTuple):
    """What syllable `s` can become by slip rule `r` runs from `offsets[s * SLIP_COUNT + r]` to the next offset."""

    offsets: np.ndarray
    results: Text
    targets: np.ndarray  # each result's syllable id
    weights: np.ndarray
    proneness: np.ndarray  # [rule, syllable]: how likely the syllable is to be the rule's site


class _Links(NamedTuple):
    """Each link says that a rule miswrites a syllable as a result."""

    sources: np.ndarray
    rules: np.ndarray
    results: Text
    targets: np.ndarray
    weights: np.ndarray


def _from_dictionary(table: pa.Table) -> _Links:
    """The rows of confusions.tsv, which a user may have edited."""
    known_rules = table_of(Text.of(SLIP_RULES).hashes(), np.arange(SLIP_COUNT))
    rules = looked_up(known_rules, Text.from_arrow(table["rule"]).hashes())
    sources = ids_of(Text.from_arrow(table["syllable"]))
    results = Text.from_arrow(table["confusion"])
    weights = to_numpy(table["weight"])
    lengths = results.ends - results.starts
    for faulty, cause in (
        (rules == MISSING, "unknown rule"),
        (sources < FIRST_SYLLABLE, "not a Vietnamese syllable"),
        ((lengths == 0) | (lengths > _LONGEST_RESULT), f"a confusion has 1 to {_LONGEST_RESULT} letters"),
        (~((weights >= 0) & (weights <= _HEAVIEST)), "the weight is negative or too large"),
    ):
        if faulty.any():
            raise GecforgeError(f"{cause}: {table.slice(faulty.argmax(), 1).to_pylist()[0]}")
    return _Links(sources, rules, results, ids_of(results), weights)


def _outside(dictionary: Dictionary, linked: _Links, options: DictionaryOptions) -> _Links:
    """Slips that give no syllable, or one too rare for the dictionary. For all others its rows decide."""
    ids = ids_of(Text.from_arrow(dictionary.syllables["syllable"]))
    is_inside = estimated_counts(ids, to_numpy(dictionary.syllables["count"])) >= options.floor
    is_inside[linked.sources] = True
    is_inside[linked.targets] = True
    is_inside[:FIRST_SYLLABLE] = False
    table = slips()
    kept = np.flatnonzero(~is_inside[table.targets] & (options.outside > 0))
    results = Text(table.chars, table.starts, table.ends).take(kept)
    weights = np.full(len(kept), options.outside)
    return _Links(table.sources[kept], table.rules[kept], results, table.targets[kept], weights)


def candidates_of(dictionary: Dictionary, options: DictionaryOptions, shares: np.ndarray) -> Candidates:
    """Every misspelling that the slip rules may make. `shares` gives each syllable's share of running text."""
    linked = _from_dictionary(dictionary.confusions)
    outside = _outside(dictionary, linked, options)
    sources = np.concatenate([linked.sources, outside.sources]).astype(np.int64)
    cells = sources * SLIP_COUNT + np.concatenate([linked.rules, outside.rules])
    weights = np.concatenate([linked.weights, outside.weights])
    proneness = np.bincount(cells, weights, len(shares) * SLIP_COUNT).reshape(-1, SLIP_COUNT)
    proneness = proneness * (shares[:, None] + _LEAST_SHARE) ** _FAMILIARITY
    order = np.argsort(cells, kind="stable")
    return Candidates(
        offsets=offsets_of(np.bincount(cells, minlength=proneness.size)),
        results=linked.results.joined(outside.results).take(order),
        targets=np.concatenate([linked.targets, outside.targets])[order],
        weights=weights[order].astype(np.float32),
        proneness=np.ascontiguousarray(proneness.T, np.float32),
    )
