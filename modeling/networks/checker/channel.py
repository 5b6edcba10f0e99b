"""How likely each word is to be typed in each way, as counted in rows of dense noise.

Spelling alone does not lead from k to không, or from dugc to được. A checker for such text learns those candidates.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from gecforge.modeling.networks.tokens.vocabulary import UNKNOWN, distinct_tokens, ids_of
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.languages.features import MOST_CANDIDATES, Candidates, TokenFeatures
from gecforge.pipelines.text.batch import Text, ranges
from gecforge.pipelines.text.edits import edits_in
from gecforge.pipelines.text.hashing import mixed, numbered

# A probability is stored as the number of such steps that it lies below 1.
_STEP = 0.25  # of the natural logarithm
_LEVELS = 64
LEVEL_PROBABILITIES = np.exp(-_STEP * np.arange(_LEVELS))
_COUNTED_ROWS = 200_000
_LEAST_COUNT = 2
_UNSEEN_SHARE = 0.003  # of its usual probability, for a slip that the rows do not show
_PREFIX = "channel."  # of its arrays' names in a model's file


class Channel(NamedTuple):
    """Each item says that a word is typed in some way. They are sorted by `typed`."""

    typed: np.ndarray  # a hash of the typed word
    meant: np.ndarray  # the id of a word or a phrase that the model can write
    levels: np.ndarray

    @classmethod
    def load(cls, path: Path, outputs: int) -> "Channel":
        """Read and check a model's file. The model can write so many words and phrases."""
        with safetensors.safe_open(path, "numpy") as file:
            channel = cls(*(file.get_tensor(_PREFIX + name) for name in cls._fields))
        forms = [(array.dtype, array.shape) for array in channel]
        is_whole = forms == [(kind, (channel.typed.size,)) for kind in (np.int64, np.uint16, np.uint8)]
        if not is_whole or channel.meant.max(initial=0) > outputs or channel.levels.max(initial=0) >= _LEVELS:
            raise ValueError("its table of noise does not match its vocabulary")
        return channel

    def has(self, typed: str, meant: int) -> bool:
        """Tell whether the rows showed a word or a phrase typed in this way."""
        [key] = Text.of([typed]).hashes()
        return meant in self.meant[np.searchsorted(self.typed, key) : np.searchsorted(self.typed, key, side="right")]

    def stored(self) -> dict[str, np.ndarray]:
        return {_PREFIX + name: array for name, array in self._asdict().items()}


def _levels_of(probabilities: np.ndarray) -> np.ndarray:
    return np.round(-np.log(probabilities) / _STEP).clip(0, _LEVELS - 1).astype(np.uint8)


def counted_channel(rows: Rows, outputs: list[str], language: TokenFeatures) -> Channel:
    """Count the edits that put one of the `outputs`, which are words and phrases, in place of one typed word."""
    ids = ids_of(outputs)
    slips: Counter[tuple[str, int]] = Counter()
    occurrences = np.ones(len(outputs) + 1)
    for table in rows.at_most(_COUNTED_ROWS).windows(["text", "target", "edits"]):
        strings, distinct = distinct_tokens(language.tokenize(Text.from_arrow(table["target"])))
        np.add.at(occurrences, [ids.get(language.word_of(word), UNKNOWN) for word in strings], np.bincount(distinct))
        texts = Text.from_arrow(table["text"])
        edits = edits_in(table["edits"].combine_chunks())
        wrong = Text(texts.chars, *edits.within(texts.starts))
        firsts, pairs = numbered(mixed(wrong.hashes(), edits.replacements.hashes()))
        sides = wrong.take(firsts).to_strings(), edits.replacements.take(firsts).to_strings()
        for typed, meant, count in zip(*sides, np.bincount(pairs).tolist(), strict=True):
            meant_id = ids.get(" ".join(map(language.word_of, meant.split())))
            if meant_id and typed.isalpha() and typed.lower() != meant.lower():
                slips[language.word_of(typed), meant_id] += count
    kept = [slip for slip, count in slips.items() if count >= _LEAST_COUNT]
    hashes = Text.of([typed for typed, _ in kept]).hashes()
    words = np.array([meant for _, meant in kept], np.uint16)
    levels = _levels_of(np.array([slips[slip] for slip in kept]) / occurrences[words])
    order = np.lexsort((words, hashes))
    return Channel(hashes[order], words[order], levels[order])


def words_only(channel: Channel, writable: int) -> Channel:
    """Leave out the phrases, whose ids follow those of the words. Only a word can be a candidate."""
    return Channel(*(array[channel.meant <= writable] for array in channel))


def with_learned(
    channel: Channel, words: Sequence[str], by_spelling: Candidates, slip_probabilities: np.ndarray, counts: np.ndarray
) -> Candidates:
    """Join a word's candidates of both origins, likeliest first. Their slips are indices in LEVEL_PROBABILITIES."""
    hashes = Text.of(words).hashes()
    starts = np.searchsorted(channel.typed, hashes)
    ends = np.searchsorted(channel.typed, hashes, side="right")
    learned = ranges(starts, ends)
    owners, places = by_spelling.ids.nonzero()
    unseen_levels = _levels_of(_UNSEEN_SHARE * slip_probabilities)
    ids = np.append(channel.meant[learned], by_spelling.ids[owners, places])
    levels = np.append(channel.levels[learned], unseen_levels[by_spelling.slips[owners, places]])
    owners = np.append(np.repeat(np.arange(len(words)), ends - starts), owners)
    once, _ = numbered(mixed(owners, ids))  # The learned ones come first, and so are kept.
    likelihoods = LEVEL_PROBABILITIES[levels[once]] * (counts[ids[once]] + 1)
    order = once[np.lexsort((-likelihoods, owners[once]))]
    ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    kept = order[ranks < MOST_CANDIDATES]
    cells = owners[kept], ranks[ranks < MOST_CANDIDATES]
    joined = Candidates(*np.zeros((2, len(words), MOST_CANDIDATES), np.uint16))
    joined.ids[cells] = ids[kept]
    joined.slips[cells] = levels[kept]
    return joined


def nearest_slips(slip_probabilities: np.ndarray) -> np.ndarray:
    """For each level, the kind of slip that is about as likely. The network reads those."""
    return np.abs(np.log(LEVEL_PROBABILITIES[:, None] / slip_probabilities)).argmin(axis=1).astype(np.uint8)
