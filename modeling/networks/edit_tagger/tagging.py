"""Correct sentences with edit taggers: find the edits, fill in their characters, and keep the confident ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gecforge.checking.proposals import Fix
from gecforge.modeling.batching import EDIT_TAGGER, Ragged, Slot, with_progress
from gecforge.modeling.devices import predicting, to_device
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.rewriting import Rewriter, Rewriting
from gecforge.modeling.networks.characters.vocabulary import FRAME, MASK, PAD, Vocabulary, framed
from gecforge.modeling.networks.edit_tagger.network import DELETE, KEEP, REPLACE
from gecforge.modeling.phases import phase
from gecforge.pipelines.text.batch import Text

_SAME_EDIT_SHARE = 0.5  # A neighbour with this much of an edit's probability belongs to the same edit.
_LENGTH_DISCOUNT = 0.6  # On learners' text, an edit is right about this much as often for each further character.
# A longer edit is discounted to under 0.003, and would cost a pass of the encoder for each of its characters.
_LONGEST_EDIT = 12
_NO_ORIGIN = 0  # Place 0 is START, which nothing replaces.


@dataclass
class _Draft:
    """An edit of `text[start:end]` to be filled in. Each gap is the place that it replaces, or _NO_ORIGIN."""

    start: int
    end: int
    probability: float
    gaps: list[int] = field(default_factory=list)
    written: list[int] = field(default_factory=list)  # into the first gaps

    @property
    def growth(self) -> int:
        return max(len(self.gaps) - (self.end - self.start), 0)

    @property
    def has_open_gap(self) -> bool:
        return len(self.written) < len(self.gaps)

    def touches(self, other: "_Draft") -> bool:
        return self.start <= other.end and other.start <= self.end

    def finished(self, vocabulary: Vocabulary) -> Fix:
        return Fix(self.start, self.end, "".join(map(vocabulary.character, self.written)), self.probability)


class _Gap(NamedTuple):
    """The next character that a draft needs."""

    masked_row: int
    masked_place: int
    row: int  # in the batch as it was typed
    origin_place: int
    origin: int


def _changes(actions: np.ndarray, appended: np.ndarray, least: float) -> Iterator[_Draft]:
    """Find runs of places to delete or replace, each around its likeliest. Place 0 precedes the first character."""
    chosen = actions[:, KEEP + 1 :].argmax(axis=1) + 1
    probabilities = actions[:, KEEP + 1 :].max(axis=1)
    for peak in (np.flatnonzero(probabilities[1:] >= least) + 1).tolist():
        floor = _SAME_EDIT_SHARE * probabilities[peak]
        first = last = peak
        while first > 1 and probabilities[first - 1] >= floor and last - first < _LONGEST_EDIT:
            first -= 1
        while last + 1 < len(probabilities) and probabilities[last + 1] >= floor and last - first < _LONGEST_EDIT:
            last += 1
        run = probabilities[first : last + 1]
        if len(run) <= _LONGEST_EDIT and first + run.argmax() == peak:
            gaps = [place for place in range(first, last + 1) if chosen[place] == REPLACE]
            if chosen[last] != DELETE:
                gaps += [_NO_ORIGIN] * int(appended[last].argmax())
            yield _Draft(first - 1, last, float(run.mean()) * _LENGTH_DISCOUNT ** (last - first), gaps)


def _insertions(appended: np.ndarray, least: float) -> Iterator[_Draft]:
    by_count = appended[:, 1:]
    for place in np.flatnonzero(by_count.max(axis=1) >= least).tolist():
        yield _Draft(place, place, float(by_count[place].max()), [_NO_ORIGIN] * (1 + int(by_count[place].argmax())))


def _with_gaps(ids: list[int], drafts: Sequence[_Draft]) -> tuple[list[int], list[int]]:
    """Give a framed sentence with the drafts as far as they are written, and the place of each one's next gap."""
    sentence: list[int] = []
    places = []
    copied_to = 0
    for draft in drafts:
        sentence += ids[copied_to : draft.start + 1] + draft.written
        places.append(len(sentence))
        sentence += [MASK] * (len(draft.gaps) - len(draft.written))
        copied_to = draft.end + 1
    return sentence + ids[copied_to:], places


def _averaged(scores: Sequence[Tensor]) -> Tensor:
    """Give probabilities, from the mean of each network's log-probabilities."""
    return torch.stack(list(scores)).log_softmax(dim=-1).mean(dim=0).softmax(dim=-1)


class Tagging(Rewriter):
    """Rewrites sentences with taggers. None grows too long to be read again."""

    BUDGET = EDIT_TAGGER

    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]:
        """Rewrite the sentences in rounds. One that a round has changed gets another."""
        results = list(map(Rewriting, sentences))
        waiting = list(range(len(sentences)))
        for number in range(1, self._rounds + 1):
            before = [results[row].text for row in waiting]
            with phase(f"round {number}"):
                proposed = within_memory(self._networks[0], partial(self.fixes, before, self._threshold))
            after = (Rewriting.of(*pair, self._threshold) for pair in zip(before, proposed, strict=True))
            changed = {row: new for row, new in zip(waiting, after, strict=True) if new.text != results[row].text}
            for row, new in changed.items():
                results[row] = results[row].then(sentences[row], new)
            waiting = list(changed)
            if not waiting:
                break
        return results

    def fixes(self, sentences: Sequence[str], least: float) -> list[list[Fix]]:
        """Run one round, and give each sentence's fixes that could reach this probability, in order."""
        found: list[list[Fix]] = [[] for _ in sentences]
        ids = framed(self._vocabulary.encode(Text.of(sentences)))
        readable = np.flatnonzero(ids.lengths <= self._longest + FRAME)
        with predicting(*self._networks):
            for slot in with_progress(self._batcher.plan_among(readable, ids.lengths, FRAME)):
                for row, drafts in self._batch_drafts(sentences, ids, slot, least).items():
                    found[slot.members[row]] = [draft.finished(self._vocabulary) for draft in drafts]
        return found

    def _batch_drafts(self, sentences: Sequence[str], ids: Ragged, slot: Slot, least: float) -> dict[int, list[_Draft]]:
        """Draft the edits of one batch, by its row."""
        typed = ids.padded(slot, PAD)
        on_device = to_device(typed, self._device)
        states = [network.states(on_device) for network in self._networks]
        decisions = [network.decisions(state) for network, state in zip(self._networks, states, strict=True)]
        actions, appended = (_averaged(scores).cpu().numpy() for scores in zip(*decisions, strict=True))
        likeliest_edit = np.maximum(actions[..., KEEP + 1 :].max(axis=-1), appended[..., 1:].max(axis=-1))
        found = {}
        for row in np.flatnonzero(((likeliest_edit >= least) & (typed != PAD)).any(axis=1)).tolist():
            text = sentences[slot.members[row]]
            places = len(text) + 1
            found[row] = self._chosen(text, actions[row, :places], appended[row, :places], least)
        self._fill_gaps({row: ids.row(slot.members[row]) for row in found}, states, found)
        return found

    def _chosen(self, text: str, actions: np.ndarray, appended: np.ndarray, least: float) -> list[_Draft]:
        """Choose the likeliest drafts that are allowed, do not touch, and leave the sentence short enough to read."""
        candidates = [*_changes(actions, appended, least), *_insertions(appended, least)]
        chosen: list[_Draft] = []
        room = self._longest - len(text)
        for candidate in sorted(candidates, key=lambda draft: -draft.probability):
            if (
                candidate.probability >= least
                and candidate.growth <= room
                and self._vocabulary.may_change(text, candidate.start, candidate.end)
                and not any(map(candidate.touches, chosen))
            ):
                chosen.append(candidate)
                room -= candidate.growth
        return sorted(chosen, key=lambda draft: draft.start)

    def _fill_gaps(self, ids: dict[int, list[int]], states: list[Tensor], found: dict[int, list[_Draft]]) -> None:
        """Fill one gap of every draft at a time, so that the two characters of a word agree."""
        while waiting := [row for row in found if any(draft.has_open_gap for draft in found[row])]:
            masked = []
            gaps = []
            open_drafts = []
            for masked_row, row in enumerate(waiting):
                sentence, places = _with_gaps(ids[row], found[row])
                masked.append(sentence)
                for draft, place in zip(found[row], places, strict=True):
                    if draft.has_open_gap:
                        origin_place = draft.gaps[len(draft.written)]
                        origin = PAD if origin_place == _NO_ORIGIN else ids[row][origin_place]
                        gaps.append(_Gap(masked_row, place, row, origin_place, origin))
                        open_drafts.append(draft)
            probabilities, characters = self._best_characters(Ragged.of(masked), states, gaps)
            for draft, probability, character in zip(open_drafts, probabilities, characters, strict=True):
                draft.probability *= probability
                draft.written.append(character)

    def _best_characters(self, masked: Ragged, states: list[Tensor], gaps: list[_Gap]) -> tuple[list[float], list[int]]:
        """Give for each gap the probability of the best character that may be written there, and its id."""
        sentences = to_device(masked.padded(self._batcher.slot_for(masked.lengths), PAD), self._device)
        masked_rows, masked_places, rows, origin_places, origins = to_device(np.array(gaps), self._device).T
        scores = []
        for network, typed in zip(self._networks, states, strict=True):
            # The gap shows what fits the sentence; the wrong character hints at what was meant.
            at_gaps = network.states(sentences)[masked_rows, masked_places]
            when_masked = network.characters(at_gaps, origins).log_softmax(dim=-1)
            when_seen = network.characters(typed[rows, origin_places], origins).log_softmax(dim=-1)
            scores.append(torch.where(origin_places[:, None] == _NO_ORIGIN, when_masked, (when_masked + when_seen) / 2))
        probabilities = torch.stack(scores).mean(dim=0).softmax(dim=-1).scatter(1, origins[:, None], 0.0)
        best = (probabilities * to_device(self._vocabulary.is_writable, self._device)).max(dim=-1)
        return best.values.tolist(), best.indices.tolist()
