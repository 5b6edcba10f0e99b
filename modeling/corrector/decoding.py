"""Decode with encoder-decoders: greedily with the source as a draft, by beam search, or by sampling."""

from collections.abc import Sequence

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from gecforge.modeling.corrector.seq2seq import EncoderDecoder, logarithm
from gecforge.modeling.corrector.vocabulary import END, PAD, START, Vocabulary, framed, padded
from gecforge.modeling.data import length_batches
from gecforge.modeling.weights import device_of, predicting
from gecforge.pipelines.text.hashing import chances as draws

DRAFT = 64  # characters checked in one step at most
_LATER_DRAFT = 12  # Once a sentence has changed, it often does again, and the rest of a long draft is wasted.
_BATCH, _CHARACTERS, _SAMPLED_FROM = 64, 2048, 20


class _Session:
    """A batch that is being decoded. With several networks, their log-probabilities are averaged."""

    def __init__(self, networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], spare: int = 0) -> None:
        self._networks, self.device = networks, device_of(networks[0])
        self.caps = [len(source) * 3 // 2 + 8 for source in sources]
        self.room = max(self.caps) + spare + 2
        self._read = [network.read(padded(list(map(framed, sources)), self.device), self.room) for network in networks]

    def take(self, rows: Tensor) -> None:
        self._read = [read.take(rows) for read in self._read]

    def reorder(self, rows: Tensor, places: int) -> None:
        """Among the beams of each sentence, whose source is the same."""
        for cache in (cache for read in self._read for cache in read.caches):
            cache[:, :, :, :places] = cache[rows, :, :, :places]

    def chances(self, written: Tensor, places: Tensor) -> Tensor:
        each = [own.chances(read, written, places) for own, read in zip(self._networks, self._read, strict=True)]
        return each[0] if len(each) == 1 else logarithm(torch.stack(each)).mean(dim=0).exp()


def _draft(source: list[int], output: list[int], size: int) -> list[int]:
    """What follows, in the source, the place that the output seems to have reached."""
    if not size or not output:
        return [*source, END][:size]
    tail = output[-3:]

    def likeness(at: int) -> tuple[int, int]:
        same = [own == other for own, other in zip(source[:at][::-1], tail[::-1], strict=False)]
        return [*same, False].index(False), -abs(at - len(output))

    near = range(max(len(output) - 10, 0), min(len(output) + 10, len(source)) + 1)
    return [*source, END][max(near, key=likeness, default=len(source)) :][:size]


def greedy(
    networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], draft: int = DRAFT, keys: np.ndarray | None = None
) -> list[list[int]]:
    """The draft changes only the speed. With a key for each sentence, characters are sampled instead."""
    session, outputs = _Session(networks, sources, draft), [list[int]() for _ in sources]
    rows, size = list(range(len(sources))), draft
    while rows:
        drafts = [_draft(sources[row], outputs[row], size) for row in rows]
        width, reached = 1 + max(map(len, drafts)), np.array([len(outputs[row]) for row in rows])
        lines = (
            [START, *outputs[row], *own, *[PAD] * (width - len(own))] for row, own in zip(rows, drafts, strict=True)
        )
        places = torch.from_numpy(reached[:, None] + np.arange(width)).to(session.device)
        chances = session.chances(padded(list(lines), session.device), places)
        chosen = chances.argmax(dim=-1) if keys is None else _sampled(chances, keys[rows], places)
        for row, own, found in zip(rows, drafts, chosen.tolist(), strict=True):
            agreed = next((at for at, number in enumerate(own) if number != found[at]), len(own))
            outputs[row] += found[: agreed + 1]
        going = [at for at, row in enumerate(rows) if END not in outputs[row] and len(outputs[row]) < session.caps[row]]
        if len(going) < len(rows):
            session.take(torch.tensor(going, dtype=torch.int64, device=session.device))
        rows, size = [rows[at] for at in going], min(draft, _LATER_DRAFT)
    return [_finished(output[:cap], source) for output, cap, source in zip(outputs, session.caps, sources, strict=True)]


def _sampled(chances: Tensor, keys: np.ndarray, places: Tensor) -> Tensor:
    """Each draw follows from the sentence's key and the place, so the batch does not change it."""
    likeliest = chances.topk(min(_SAMPLED_FROM, chances.shape[-1]))
    drawn = draws((keys[:, None] + places.cpu().numpy()).ravel(), 0).reshape(*places.shape, 1)
    totals = likeliest.values.cumsum(dim=-1)
    passed = (totals < torch.from_numpy(drawn).float().to(totals.device) * totals[..., -1:]).sum(dim=-1, keepdim=True)
    return likeliest.indices.gather(2, passed)[..., 0]


def _finished(output: list[int], source: list[int]) -> list[int]:
    """An output that has not ended by the cap has run away, and the source is the better guess."""
    return output[: output.index(END)] if END in output else source


def beam_search(networks: Sequence[EncoderDecoder], sources: Sequence[list[int]], beam: int) -> list[list[int]]:
    """The output with the best mean log-probability."""
    session = _Session(networks, sources)
    device, caps = session.device, torch.tensor(session.caps, device=session.device)
    session.take(torch.arange(len(sources), device=device).repeat_interleave(beam))
    rows, best = torch.arange(len(sources), device=device), [(-np.inf, source) for source in sources]
    written = torch.full((len(sources) * beam, 1), START, device=device)
    totals = torch.full((len(sources), beam), -torch.inf, device=device)
    totals[:, 0] = 0
    for length in range(1, max(session.caps) + 1):
        scores = logarithm(session.chances(written, torch.full_like(written[:, :1], length - 1)))
        scores = totals[..., None] + scores.view(len(rows), beam, -1)
        ended, which = (scores[..., END] / length).max(dim=1)
        for at, (row, mean) in enumerate(zip(rows.tolist(), ended.tolist(), strict=True)):
            if mean > best[row][0]:
                best[row] = mean, written[at * beam + int(which[at]), 1:].tolist()
        scores[..., END] = -torch.inf
        totals, chosen = scores.flatten(1).topk(beam)
        origins = (chosen // scores.shape[-1] + beam * torch.arange(len(rows), device=device)[:, None]).flatten()
        written = torch.cat([written[origins], chosen.view(-1, 1) % scores.shape[-1]], dim=1)
        session.reorder(origins, length)
        # A total only falls, so at best it is spread over the cap.
        means = torch.tensor([best[row][0] for row in rows.tolist()], device=device)
        going = (totals[:, 0] / caps[rows] > means) & (length < caps[rows])
        if not going.any():
            break
        if not going.all():
            kept = going.repeat_interleave(beam).nonzero()[:, 0]
            rows, totals, written = rows[going], totals[going], written[kept]
            session.take(kept)
    return [output for _, output in best]


class Decoding:
    def __init__(self, networks: Sequence[EncoderDecoder], vocabulary: Vocabulary, beam: int) -> None:
        self._networks, self._vocabulary, self._beam = networks, vocabulary, beam

    def _applied(self, text: str, source: list[int], output: list[int]) -> str:
        """The output's edits, made to the text itself: the numbers have lost its case, widths and rare characters."""
        blocks: list[list[int]] = []
        for tag, start, end, first, last in Levenshtein.opcodes(source, output).as_list():
            if tag != "equal" and blocks and blocks[-1][1] == start:
                blocks[-1][1::2] = end, last
            elif tag != "equal":
                blocks.append([start, end, first, last])
        edited = text
        for start, end, first, last in reversed(blocks):
            written = "".join(map(self._vocabulary.character, output[first:last]))
            if len(written) == last - first and self._vocabulary.may_change(text, start, end):
                edited = edited[:start] + written + edited[end:]
        return edited

    def __call__(self, sentences: Sequence[str], keys: np.ndarray | None = None) -> list[str]:
        results = list(sentences)
        with predicting(*self._networks):
            for rows in length_batches(np.array(list(map(len, sentences))), _BATCH, _CHARACTERS):
                sources = [self._vocabulary.numbers(sentences[row]) for row in rows]
                if self._beam > 1 and keys is None:
                    outputs = beam_search(self._networks, sources, self._beam)
                else:
                    outputs = greedy(self._networks, sources, keys=None if keys is None else keys[rows])
                for row, source, output in zip(rows, sources, outputs, strict=True):
                    results[row] = self._applied(sentences[row], source, output)
        return results
