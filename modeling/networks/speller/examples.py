"""What a speller learns from a table of rows whose text and target have one length."""

import numpy as np
import pyarrow as pa
import torch

from gecforge.modeling.batching import IGNORED, Ragged, Slot
from gecforge.modeling.networks.characters.vocabulary import MASK
from gecforge.modeling.networks.speller.inputs import SpellerBatch, framed_code_points, read
from gecforge.modeling.networks.speller.network import Speller
from gecforge.pipelines.languages.features import OUTSIDE
from gecforge.pipelines.text.batch import Text, arrow, to_numpy

_SHORTEST_CLAUSE = 5  # characters. A shorter one seldom shows what was meant.
_RARITY_POWER = 0.3  # Added typos favour rare characters, as in the terms of a field, of which a corpus has few.
_MOST_REPEATS = 3  # of a small source's row, for each time that a row of the largest is read


def _balanced(table: pa.Table, shuffler: np.random.Generator) -> pa.Table:
    """Draw as many rows anew, so that each source's share follows the square root of its size.

    Otherwise the largest source, often news, would crowd out what the encoder knows of other kinds of text.
    """
    sources = to_numpy(table["source"].cast(pa.string()).fill_null("").combine_chunks().dictionary_encode().indices)
    weights = np.bincount(sources)[sources] ** -0.5
    weights = np.minimum(weights, _MOST_REPEATS * weights.min(initial=1))
    bounds = np.cumsum(weights)
    evenly_spaced = (np.arange(len(table)) + shuffler.random()) * weights.sum() / max(len(table), 1)
    return table.take(arrow(np.searchsorted(bounds, evenly_spaced).clip(max=len(table) - 1)))


def _some_cut_to_a_clause(texts: Text, targets: Text, network: Speller, shuffler: np.random.Generator) -> Text:
    """Cut some rows to one clause, which then reads like a query or a title. It holds an error if the row has any."""
    typos = np.flatnonzero(texts.chars != targets.chars)
    first_typos = np.searchsorted(typos, texts.starts)
    counts = np.searchsorted(typos, texts.ends) - first_typos
    draws = shuffler.random(texts.size)
    any_place = texts.starts + (draws * (texts.ends - texts.starts)).astype(np.int64)
    any_typo = np.append(typos, 0)[first_typos + (draws * counts).astype(np.int64)]
    anchors = np.where(counts > 0, any_typo, any_place)
    is_mark = network.vocabulary.language.ends_clause(targets.chars)
    marks = np.concatenate([[-1], np.flatnonzero(is_mark), [len(is_mark)]])
    next_marks = np.searchsorted(marks, anchors)
    starts = np.maximum(marks[next_marks - 1] + 1, texts.starts)
    ends = np.minimum(marks[next_marks], texts.ends)
    is_cut = (shuffler.random(texts.size) < network.settings.clauses) & (ends - starts >= _SHORTEST_CLAUSE)
    return Text(texts.chars, np.where(is_cut, starts, texts.starts), np.where(is_cut, ends, texts.ends))


class SpelledExamples:
    """Each place's character as typed and as meant, and whether it is masked."""

    def __init__(self, table: pa.Table, network: Speller, shuffler: np.random.Generator) -> None:
        settings = network.settings
        self._vocabulary = network.vocabulary
        self._outputs = network.outputs
        table = _balanced(table, shuffler)
        targets = Text.from_arrow(table["target"])
        texts = _some_cut_to_a_clause(Text.from_arrow(table["text"]), targets, network, shuffler)
        self._typed = framed_code_points(texts, self._vocabulary.language)
        meant = framed_code_points(texts._replace(chars=targets.chars), self._vocabulary.language, endings=texts).values
        right = self._outputs.columns(meant)
        is_learnt = (right != OUTSIDE) & (self._outputs.columns(self._typed.values) != OUTSIDE)
        weights = is_learnt * np.exp(-_RARITY_POWER * self._outputs.log_counts[right])
        is_noisy = shuffler.random(len(meant)) * weights.sum() < settings.noise * is_learnt.sum() * weights
        self._typed.values[is_noisy] = self._outputs.mistyped(right[is_noisy], shuffler)
        is_masked = is_learnt & (shuffler.random(len(meant)) < settings.masked)
        self.lengths = self._typed.lengths
        self._right = Ragged(np.where(is_learnt, right, IGNORED), self._typed.offsets)
        self._is_masked = Ragged(is_masked, self._typed.offsets)

    def batch(self, slot: Slot, *, is_padded: bool) -> SpellerBatch:
        """Make the slot's batch. Its shapes follow from the slot's alone, padded or not."""
        typed = read(self._typed, slot, self._vocabulary, self._outputs)
        typed.ids.masked_fill_(torch.from_numpy(self._is_masked.padded(slot, False) > 0), MASK)
        return typed._replace(right=torch.from_numpy(self._right.padded(slot, IGNORED).ravel()))
