"""Search for an encoder-decoder's output: greedily with the source as a draft, by sampling, or with a beam."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from gecforge.modeling.batching import Batcher, Ragged, Slot, length_limit
from gecforge.modeling.devices import device_of, is_accelerator, to_device
from gecforge.modeling.networks.characters.vocabulary import END, PAD, START, framed
from gecforge.modeling.networks.seq2seq.network import EncoderDecoder, logarithm
from gecforge.pipelines.text.hashing import uniform_draws

DRAFT = 64  # characters checked in one step at most
_LATER_DRAFT = 12  # Once a sentence has changed, it often does again, and the rest of a long draft is wasted.
_DRAFT_ANCHOR = 3  # the last characters written, that are looked for in the source
_DRAFT_DRIFT = 10  # how far from the same place they are looked for
_SAMPLED_FROM = 20  # of the likeliest characters
_WRITTEN_MULTIPLE = 16  # On an accelerator, the output so far is padded to a multiple of this.
STEPS_BETWEEN_CHECKS = 8  # On an accelerator, beam search asks only this often how many sentences are unfinished.


class _Session:
    """A batch that is being decoded. With several networks, their log-probabilities are averaged."""

    def __init__(self, networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], spare: int = 0) -> None:
        self._networks = networks
        self.device = device_of(networks[0])
        widest = min(length_limit(network.encoder) for network in networks)
        self.batcher = Batcher(is_padded=is_accelerator(self.device), widest=widest)
        # An output of half as much again as its source has run away.
        self.caps = [len(source) * 3 // 2 + 8 for source in sources]
        self.room = self.written_width(max(self.caps) + spare + 2)
        sentences = framed(Ragged.of(sources))
        slot = self.batcher.slot_for(sentences.lengths)
        self.rows = slot.rows
        padded = to_device(sentences.padded(slot, PAD), self.device)
        self._memories = [network.read(padded, self.room) for network in networks]

    def written_width(self, length: int) -> int:
        return length + -length % _WRITTEN_MULTIPLE if self.batcher.is_padded else length

    def take(self, rows: Tensor) -> None:
        self._memories = [memory.take(rows) for memory in self._memories]
        self.rows = len(rows)

    def reorder(self, rows: Tensor, places: int) -> None:
        """Reorder the caches among the beams of each sentence, whose source is the same."""
        for memory in self._memories:
            for cache in memory.caches:
                cache[:, :, :, :places] = cache[:, :, :, :places].index_select(0, rows)

    def probabilities(self, written: Tensor, places: Tensor) -> Tensor:
        pairs = zip(self._networks, self._memories, strict=True)
        each = [network.probabilities(memory, written, places) for network, memory in pairs]
        return each[0] if len(each) == 1 else logarithm(torch.stack(each)).mean(dim=0).exp()


def _finished(output: list[int], source: list[int]) -> list[int]:
    """Cut an output at END. One without has run away, and the source is the better guess."""
    return output[: output.index(END)] if END in output else source


def _draft(source: list[int], output: list[int], size: int) -> list[int]:
    """Give what follows, in the source, the place that the output seems to have reached."""
    if not size or not output:
        return [*source, END][:size]
    anchor = output[-_DRAFT_ANCHOR:][::-1]

    def likeness(place: int) -> tuple[int, int]:
        agrees = [typed == written for typed, written in zip(source[:place][::-1], anchor, strict=False)]
        return [*agrees, False].index(False), -abs(place - len(output))

    near = range(max(len(output) - _DRAFT_DRIFT, 0), min(len(output) + _DRAFT_DRIFT, len(source)) + 1)
    return [*source, END][max(near, key=likeness, default=len(source)) :][:size]


def _sampled(probabilities: Tensor, keys: np.ndarray, places: np.ndarray) -> Tensor:
    """Draw characters by the sentence's key and the place alone, so that the batch does not change them."""
    likeliest = probabilities.topk(min(_SAMPLED_FROM, probabilities.shape[-1]))
    draws = uniform_draws((keys[:, None] + places).ravel(), 0).astype(np.float32).reshape(*places.shape, 1)
    totals = likeliest.values.cumsum(dim=-1)
    passed = (totals < to_device(draws, totals.device) * totals[..., -1:]).sum(dim=-1, keepdim=True)
    return likeliest.indices.gather(2, passed)[..., 0]


def _predictions(
    session: _Session, outputs: list[list[int]], drafts: list[list[int]], width: int, keys: np.ndarray | None
) -> list[list[int]]:
    """Predict `width` characters for each row: the next of its output, and the next after each of its draft."""
    reached = np.zeros(session.rows, np.int64)
    reached[: len(outputs)] = [len(output) for output in outputs]
    places = reached[:, None] + np.arange(width)
    lines = Ragged.of([[START, *output, *draft] for output, draft in zip(outputs, drafts, strict=True)])
    slot = Slot(np.arange(len(outputs)), session.rows, session.written_width(int(places.max()) + 1))
    written = to_device(lines.padded(slot, PAD), session.device)
    probabilities = session.probabilities(written, to_device(places, session.device))[: len(outputs)]
    chosen = probabilities.argmax(dim=-1) if keys is None else _sampled(probabilities, keys, places[: len(outputs)])
    return chosen.tolist()


def greedy(
    networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], draft: int = DRAFT, keys: np.ndarray | None = None
) -> list[list[int]]:
    """Take the likeliest character at each step, or sample one by each sentence's key. The draft only saves time."""
    session = _Session(networks, sources, draft)
    outputs: list[list[int]] = [[] for _ in sources]
    unfinished = list(range(len(sources)))
    size = min(draft, session.batcher.width_for(max(map(len, sources)) + 1))
    while unfinished:
        drafts = [_draft(sources[row], outputs[row], size) for row in unfinished]
        width = 1 + (size if session.batcher.is_padded else max(map(len, drafts)))
        so_far = [outputs[row] for row in unfinished]
        predictions = _predictions(session, so_far, drafts, width, None if keys is None else keys[unfinished])
        for output, drafted, predicted in zip(so_far, drafts, predictions, strict=True):
            agreed = next((at for at, number in enumerate(drafted) if number != predicted[at]), len(drafted))
            output.extend(predicted[: agreed + 1])
        going = [
            at for at, row in enumerate(unfinished) if END not in outputs[row] and len(outputs[row]) < session.caps[row]
        ]
        if 0 < len(going) < len(unfinished):
            padding = [0] * (session.batcher.rows_for(len(going)) - len(going))
            session.take(to_device(np.array(going + padding), session.device))
        unfinished = [unfinished[at] for at in going]
        size = min(draft, _LATER_DRAFT)
    return [_finished(output[:cap], source) for output, cap, source in zip(outputs, session.caps, sources, strict=True)]


class _Beams:
    """The whole state of a beam search, on the device. A finished sentence is held until `keep` drops it."""

    def __init__(self, session: _Session, beam: int) -> None:
        device = session.device
        count = session.rows
        self._session = session
        self._beam = beam
        session.take(torch.arange(count * beam, device=device) // beam)
        self._outputs = torch.full((count, session.room), PAD, device=device)
        # The rest have a row for each sentence that is held.
        self._sentences = torch.arange(count, device=device)
        self._caps = to_device(np.pad(session.caps, (0, count - len(session.caps))), device)
        self.is_going = self._caps > 0
        # Past its length, a beam reads END, so any beam is also an output that ends there.
        self._written = torch.full((count, beam, session.room), END, device=device)
        self._written[..., 0].fill_(START)
        self._totals = torch.full((count, beam), -torch.inf, device=device)
        self._totals[:, 0].fill_(0)
        # The best output that has ended, and its mean log-probability.
        self._best = self._outputs.clone()
        self._best_means = torch.full((count,), -torch.inf, device=device)

    def step(self, length: int) -> None:
        """Choose the character at `length`, counted from START."""
        beams = self._written.flatten(0, 1)
        written = beams[:, : self._session.written_width(length)]
        probabilities = self._session.probabilities(written, torch.full_like(written[:, :1], length - 1))
        totals = self._totals[..., None] + logarithm(probabilities).view(*self._totals.shape, -1)
        first_beams = torch.arange(0, len(beams), self._beam, device=beams.device)

        means, ended = (totals[..., END] / length).max(dim=1)
        is_better = self.is_going & (means > self._best_means)
        self._best_means = torch.where(is_better, means, self._best_means)
        self._best = torch.where(is_better[:, None], beams.index_select(0, first_beams + ended), self._best)

        totals[..., END].fill_(-torch.inf)
        self._totals, chosen = totals.flatten(1).topk(self._beam)
        parents = (first_beams[:, None] + chosen // totals.shape[-1]).flatten()
        self._written = beams.index_select(0, parents).view_as(self._written)
        self._written[..., length] = chosen % totals.shape[-1]
        self._session.reorder(parents, length)
        # A total only falls, so at best it is spread over the cap.
        may_improve = self._totals[:, 0] / self._caps > self._best_means
        self.is_going = self.is_going & may_improve & (length < self._caps)

    def keep(self, count: int) -> None:
        """Keep only so many sentences: those that are going, and then finished ones as padding."""
        self._outputs[self._sentences] = self._best
        kept = (~self.is_going).int().argsort(stable=True)[:count]
        self._sentences = self._sentences[kept]
        self._caps = self._caps[kept]
        self.is_going = self.is_going[kept]
        self._written = self._written[kept]
        self._totals = self._totals[kept]
        self._best = self._best[kept]
        self._best_means = self._best_means[kept]
        self._session.take((kept[:, None] * self._beam + torch.arange(self._beam, device=kept.device)).flatten())

    def outputs(self) -> list[list[int]]:
        """Give the best output of every sentence, without START."""
        self._outputs[self._sentences] = self._best
        return self._outputs[:, 1:].tolist()


def beam_search(networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], beam: int) -> list[list[int]]:
    """Find each source's output with the best mean log-probability."""
    session = _Session(networks, sources)
    beams = _Beams(session, beam)
    steps_between_checks = STEPS_BETWEEN_CHECKS if session.batcher.is_padded else 1
    for length in range(1, max(session.caps) + 1):
        beams.step(length)
        if length % steps_between_checks == 0:
            needed = session.batcher.rows_for(int(beams.is_going.sum()))
            if not needed:
                break
            if needed < len(beams.is_going):
                beams.keep(needed)
    outputs = beams.outputs()[: len(sources)]
    return [_finished(output, source) for output, source in zip(outputs, sources, strict=True)]
