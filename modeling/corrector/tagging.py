"""Correct sentences with edit taggers: find the edits, fill in their characters, and keep the confident ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from gecforge.modeling.corrector.tagger import DELETE, KEEP, REPLACE, EditTagger
from gecforge.modeling.corrector.vocabulary import MASK, PAD, Vocabulary, framed, padded
from gecforge.modeling.data import length_batches
from gecforge.modeling.weights import device_of, predicting

_BATCH, _CHARACTERS = 128, 2048
_TOGETHER = 0.5  # A neighbour with this much of an edit's chance belongs to the same edit.
_LONGER = 0.6  # On learners' text, an edit is right about this much as often for each further character.


@dataclass
class Proposal:
    """Replace `text[start:end]`. Each gap is the place of the character that it replaces, or None."""

    start: int
    end: int
    chance: float
    gaps: list[int | None] = field(default_factory=list)
    written: list[int] = field(default_factory=list)

    def overlaps(self, other: "Proposal") -> bool:
        return self.start <= other.end and other.start <= self.end


def _candidates(actions: np.ndarray, appended: np.ndarray, least: float) -> Iterator[Proposal]:
    """From chances by place, where place 0 is before the first character."""
    chosen, chances = actions[:, KEEP + 1 :].argmax(axis=1) + 1, actions[:, KEEP + 1 :].max(axis=1)
    for peak in np.flatnonzero(chances[1:] >= least).tolist():
        first = last = peak + 1
        while first > 1 and chances[first - 1] >= _TOGETHER * chances[peak + 1]:
            first -= 1
        while last + 1 < len(chances) and chances[last + 1] >= _TOGETHER * chances[peak + 1]:
            last += 1
        if chances[first : last + 1].argmax() == peak + 1 - first:
            gaps: list[int | None] = [at for at in range(first, last + 1) if chosen[at] == REPLACE]
            gaps += [None] * int(appended[last].argmax() * (chosen[last] != DELETE))
            yield Proposal(first - 1, last, float(chances[first : last + 1].mean()) * _LONGER ** (last - first), gaps)
    for at in np.flatnonzero(appended[:, 1:].max(axis=1) >= least).tolist():
        yield Proposal(at, at, float(appended[at, 1:].max()), [None] * (1 + int(appended[at, 1:].argmax())))


def _with_gaps(numbers: list[int], proposals: Sequence[Proposal]) -> tuple[list[int], list[int]]:
    """A framed sentence with the proposals made so far; and the place of each one's next gap."""
    pieces, places, read = [], [], 0
    for own in proposals:
        pieces += numbers[read : own.start + 1] + own.written
        places.append(len(pieces))
        pieces += [MASK] * (len(own.gaps) - len(own.written))
        read = own.end + 1
    return pieces + numbers[read:], places


class Tagging:
    """With several networks, their log-probabilities are averaged."""

    def __init__(self, networks: Sequence[EditTagger], vocabulary: Vocabulary, threshold: float, rounds: int) -> None:
        self._networks, self._vocabulary, self.threshold, self._rounds = networks, vocabulary, threshold, rounds

    def _fill(self, numbers: list[list[int]], states: list[torch.Tensor], found: list[list[Proposal]]) -> None:
        """One gap of every proposal at a time, so that the two characters of a word agree."""
        device = states[0].device
        while waiting := [row for row, own in enumerate(found) if any(len(p.written) < len(p.gaps) for p in own)]:
            gapped = [_with_gaps(numbers[row], found[row]) for row in waiting]
            gaps = [
                (at, place, row, own.gaps[len(own.written)] or 0, own)
                for at, (row, (_, places)) in enumerate(zip(waiting, gapped, strict=True))
                for own, place in zip(found[row], places, strict=True)
                if len(own.written) < len(own.gaps)
            ]
            ats, places, rows, sources = torch.tensor([gap[:4] for gap in gaps], device=device).T
            origins = torch.tensor(
                [numbers[row][source] if source else PAD for _, _, row, source, _ in gaps], device=device
            )
            masked, scores = padded([sentence for sentence, _ in gapped], device), []
            for network, unmasked in zip(self._networks, states, strict=True):
                # The gap shows what fits the sentence; the wrong character hints at what was meant.
                fits = network.characters(network.states(masked)[ats, places], origins).log_softmax(dim=-1)
                meant = network.characters(unmasked[rows, sources], origins).log_softmax(dim=-1)
                scores.append(torch.where(sources[:, None] > 0, (fits + meant) / 2, fits))
            chances = torch.stack(scores).mean(dim=0).softmax(dim=-1).scatter(1, origins[:, None], 0.0).cpu()
            best = (chances * self._vocabulary.is_writable).max(dim=-1)
            for (*_, own), chance, number in zip(gaps, best.values.tolist(), best.indices.tolist(), strict=True):
                own.chance *= chance
                own.written.append(number)

    def proposals(self, sentences: Sequence[str], least: float) -> list[list[Proposal]]:
        """One round: each sentence's edits that could reach this chance, in order."""
        found: list[list[Proposal]] = [[] for _ in sentences]
        with predicting(*self._networks):
            for rows in length_batches(np.array(list(map(len, sentences))), _BATCH, _CHARACTERS):
                numbers = [framed(self._vocabulary.numbers(sentences[row])) for row in rows]
                states = [network.states(padded(numbers, device_of(network))) for network in self._networks]
                decided = [network.decisions(own) for network, own in zip(self._networks, states, strict=True)]
                actions, appended = (
                    torch.stack(scores).log_softmax(dim=-1).mean(dim=0).softmax(dim=-1).cpu().numpy()
                    for scores in zip(*decided, strict=True)
                )
                for at, row in enumerate(rows):
                    text, size = sentences[row], len(sentences[row]) + 1
                    for own in sorted(
                        _candidates(actions[at, :size], appended[at, :size], least), key=lambda p: -p.chance
                    ):
                        if (
                            own.chance >= least
                            and self._vocabulary.may_change(text, own.start, own.end)
                            and not any(map(own.overlaps, found[row]))
                        ):
                            found[row].append(own)
                    found[row].sort(key=lambda own: own.start)
                self._fill(numbers, states, [found[row] for row in rows])
        return found

    def applied(self, text: str, proposals: Sequence[Proposal], threshold: float) -> str:
        for own in reversed(proposals):
            if own.chance >= threshold:
                text = text[: own.start] + "".join(map(self._vocabulary.character, own.written)) + text[own.end :]
        return text

    def __call__(self, sentences: Sequence[str]) -> list[str]:
        current, waiting = list(sentences), list(range(len(sentences)))
        for _ in range(self._rounds):
            before = [current[row] for row in waiting]
            for row, proposals in zip(waiting, self.proposals(before, self.threshold), strict=True):
                current[row] = self.applied(current[row], proposals, self.threshold)
            waiting = [row for row, text in zip(waiting, before, strict=True) if current[row] != text]
        return current
