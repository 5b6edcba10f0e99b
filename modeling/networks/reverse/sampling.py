"""Draw errors from the reverse tagger, and ask it whether they are plainly wrong."""

import numpy as np
import torch

from gecforge.modeling.batching import Slot, grid
from gecforge.modeling.devices import device_of, to_device
from gecforge.modeling.memory import needing_memory
from gecforge.modeling.networks.characters.vocabulary import FRAME, PAD, SPECIALS, Vocabulary
from gecforge.modeling.networks.reverse import network as shapes
from gecforge.modeling.networks.reverse.blocks import Blocks
from gecforge.modeling.networks.reverse.network import (
    LONGEST_SPAN,
    MISSING,
    MOST_WRITTEN,
    NO_ERROR,
    ORDER,
    REDUNDANT,
    SELECTION,
    Letters,
    ReverseTagger,
    encoded,
)
from gecforge.modeling.training.data import Rows
from gecforge.pipelines.generators.sampled_rows import Proposals, draws_by_weight
from gecforge.pipelines.text.batch import Text, offsets_of, ranges
from gecforge.pipelines.text.edits import edits_in
from gecforge.pipelines.text.hashing import mixed

_LIKELIEST_LETTERS = 20  # A letter is drawn from these.
# A sampled error must look as wrong as this share of the real ones do. People also correct what is only clumsy.
_PLAIN_SHARE = 0.6
# A model that is unsure of the real errors must not pass all samples. Below this, a blind reader accepted a third.
_LEAST_WRONGNESS = 0.15
# Each kind of choice mixes its own number into an error's key. Its letters have the numbers from _LETTER on.
_SITE, _FIRST_SPAN, _SECOND_SPAN, _COUNT, _LETTER = range(5)


class Sampler:
    """A reverse tagger on its device, in the shape of `sampled_rows.ErrorSampler`."""

    types = shapes.TYPES

    def __init__(self, network: ReverseTagger, vocabulary: Vocabulary, *, threshold: float, longest: int) -> None:
        self.network = network
        self.vocabulary = vocabulary
        self.threshold = threshold
        self.longest = longest
        self.device = device_of(network)
        self.blocks = Blocks(network, longest + FRAME)

    def reading(self, sentences: Text) -> "ErrorDrawer":
        """Prepare to draw errors for right sentences. Each goes through the encoder once, at its first error."""
        return ErrorDrawer(self, sentences)

    def wrongness(self, texts: Text, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Give for spans of these rows the highest probability that the text is wrong in or beside each."""
        sentences = encoded(texts, self.vocabulary)
        by_place = np.zeros(len(sentences.values), np.float32)

        def judge(slot: Slot) -> None:
            ids = to_device(sentences.padded(slot, PAD), self.device)
            verdicts = self.network.decisions(ids, self.network.states(ids)).verdicts.softmax(dim=-1)
            places, is_filled = sentences.places(slot)
            by_place[places[is_filled]] = verdicts[..., 1].cpu().numpy()[is_filled]

        distinct = np.unique(rows)
        self.blocks.run(judge, self.blocks.of_sentences(distinct, sentences.lengths_of(distinct)))
        # Past the START of its sentence, a span's own places begin one later.
        firsts = sentences.offsets[rows] + starts
        sizes = ends - starts + 2
        return np.maximum.reduceat(by_place[ranges(firsts, firsts + sizes)], offsets_of(sizes)[:-1])


class ErrorDrawer:
    """Draws errors for a batch of right sentences, from what the network has made of each place."""

    def __init__(self, sampler: Sampler, sentences: Text) -> None:
        self._sampler = sampler
        self._sentences = encoded(sentences, sampler.vocabulary)
        self._lengths = self._sentences.lengths
        self._is_read = np.zeros(sentences.size, np.bool_)
        self._is_writable = sampler.vocabulary.is_writable.numpy()
        self._unwritable = to_device(~self._is_writable, sampler.device)
        # A sentence that is too long to be read gets no places.
        self._offsets = offsets_of(np.where(self._lengths <= sampler.longest + FRAME, self._lengths, 0))
        places = int(self._offsets[-1]) + 1
        self._ids = np.full(places, PAD)
        self._types = np.zeros((places, NO_ERROR), np.float32)
        self._sizes = np.zeros((places, shapes.SIZE_CHOICES, LONGEST_SPAN), np.float32)
        writer = sampler.network.into_writer.weight
        with needing_memory(sampler.device, "the sentences of a batch"):
            self._states = writer.new_empty((places, sampler.network.encoder.config.hidden_size))

    def _read(self, slot: Slot) -> None:
        network = self._sampler.network
        device = self._sampler.device
        padded = self._sentences.padded(slot, PAD)
        ids = to_device(padded, device)
        states = network.states(ids)
        decisions = network.decisions(ids, states)
        places, is_filled = grid(self._offsets[slot.members], self._lengths[slot.members], slot)
        places = places[is_filled]
        kept = states.flatten(0, 1).index_select(0, to_device(np.flatnonzero(is_filled), device))
        self._states.index_copy_(0, to_device(places, device), kept.to(self._states.dtype))
        self._ids[places] = padded[is_filled]
        self._types[places] = decisions.types.softmax(dim=-1).cpu().numpy()[is_filled][:, :NO_ERROR]
        self._sizes[places] = decisions.sizes.softmax(dim=-1).cpu().numpy()[is_filled]

    def _size(
        self, places: np.ndarray, choices: np.ndarray | int, most: np.ndarray | int, keys: np.ndarray
    ) -> np.ndarray:
        """Draw a size from 1 to `most`, or give 0 if there is no room."""
        has_room = np.arange(LONGEST_SPAN) < np.reshape(most, (-1, 1))
        return 1 + draws_by_weight(self._sizes[places, choices] * has_room, keys)

    def _letters(self, letters: Letters, keys: np.ndarray) -> np.ndarray:
        count = min(_LIKELIEST_LETTERS, len(self._is_writable))
        weights = np.empty((len(keys), count), np.float32)
        likeliest = np.empty((len(keys), count), np.int64)
        fields = np.array(letters, np.int64)

        def score(members: np.ndarray) -> None:
            some = Letters(*to_device(fields[:, members], self._sampler.device))
            scores = self._sampler.network.letters(self._states, some).masked_fill(self._unwritable, -torch.inf)
            best = scores.topk(count)
            weights[members] = best.values.softmax(dim=-1).cpu().numpy()
            likeliest[members] = best.indices.cpu().numpy()

        self._sampler.blocks.run(score, self._sampler.blocks.of_letters(len(keys)))
        return likeliest[np.arange(len(keys)), draws_by_weight(weights, keys)]

    def _written(self, places: np.ndarray, removed: np.ndarray, counts: np.ndarray, keys: np.ndarray) -> list[str]:
        """Draw one character of every error at a time, so that the two of a word agree."""
        written = np.full((len(places), 1 + MOST_WRITTEN), PAD)
        for step in range(counts.max(initial=0)):
            [going] = (counts > step).nonzero()
            sizes = removed[going], counts[going]
            letters = Letters.of(self._ids, places[going], sizes, step, written[going, step])
            written[going, step + 1] = self._letters(letters, mixed(keys[going], _LETTER + step))
        characters = self._sampler.vocabulary.characters
        return [
            "".join(characters[number - SPECIALS] for number in row if number >= SPECIALS) for row in written.tolist()
        ]

    def propose(self, rows: np.ndarray, types: np.ndarray, keys: np.ndarray, is_open: np.ndarray) -> Proposals:
        """Draw one error of its type for each row that has room for it. `is_open` is [row, character]."""
        unread = rows[~self._is_read[rows]]
        self._sampler.blocks.run(self._read, self._sampler.blocks.of_sentences(unread, self._lengths[unread]))
        self._is_read[unread] = True

        first_places = self._offsets[rows] + 1
        slot = Slot(rows, *is_open.shape)
        all_places, is_filled = grid(first_places, np.diff(self._offsets)[rows] - FRAME, slot)
        is_open = is_open & is_filled & self._is_writable[self._ids[all_places]]
        room = _room(is_open)
        is_site = room > (types == ORDER)[:, None]
        # A redundant word needs a character that may change on only one of its sides.
        is_site[:, 1:] |= (types == REDUNDANT)[:, None] & is_open[:, :-1] & is_filled[:, 1:]
        is_site[:, 0] &= types != MISSING  # A first word is mostly a subject or an adverb, which may go unsaid.
        starts = draws_by_weight(self._types[all_places, types[:, None]] * is_site, mixed(keys, _SITE))

        [found] = (starts >= 0).nonzero()
        starts = starts[found]
        types = types[found]
        keys = keys[found]
        places = first_places[found] + starts
        room = np.where(types == REDUNDANT, 0, room[found, starts])
        is_order = types == ORDER
        spans = np.select([is_order, types == MISSING], [shapes.FIRST_PART, shapes.LEFT_OUT], shapes.REPLACED)
        first = self._size(places, spans, room - is_order, mixed(keys, _FIRST_SPAN))
        second = self._size(places + first, shapes.SECOND_PART, (room - first) * is_order, mixed(keys, _SECOND_SPAN))
        writes = (types == SELECTION) | (types == REDUNDANT)
        counts = self._size(places, shapes.count_choice(first), MOST_WRITTEN * writes, mixed(keys, _COUNT))
        written = self._written(places, first, counts, keys)
        return Proposals(found, starts, starts + first, starts + first + second, written)


def _room(is_open: np.ndarray) -> np.ndarray:
    """Count the open characters that stand in a run from each one on."""
    columns = np.arange(is_open.shape[1])
    next_closed = np.minimum.accumulate(np.where(is_open, len(columns), columns)[:, ::-1], axis=1)[:, ::-1]
    return next_closed - columns


def fitted_threshold(sampler: Sampler, rows: Rows) -> float:
    """Give the wrongness that the plainer of these rows' real errors reach. It follows how sure a model is."""
    found = []
    for table in rows.windows(["text", "edits"]):
        edits = edits_in(table["edits"].combine_chunks())
        texts = Text.from_arrow(table["text"])
        found += sampler.wrongness(texts, edits.rows, edits.starts, edits.ends).tolist()
    return max(float(np.quantile(found or [0], 1 - _PLAIN_SHARE)), _LEAST_WRONGNESS)
