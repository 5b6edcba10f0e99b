"""Correct sentences with spellers: find the doubtful places, judge each again with it masked, and fix the surest."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gecforge.modeling.batching import Batcher, Ragged, Slot, with_progress
from gecforge.modeling.devices import batch_to_device, device_of, is_accelerator, predicting, to_device
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.adapters import as_pretrained
from gecforge.modeling.networks.characters.rewriting import Rewriting, Scored
from gecforge.modeling.networks.characters.vocabulary import FRAME, LONGEST, MASK
from gecforge.modeling.networks.speller.network import Speller
from gecforge.modeling.networks.speller.reading import SPELLING_FRAME, Typed, framed_code_points, read
from gecforge.modeling.phases import phase
from gecforge.pipelines.languages.features import OUTSIDE
from gecforge.pipelines.text.batch import Text

_PROCESSOR_ROWS = 128
_PROCESSOR_CHARACTERS = 2048
_ACCELERATOR_ROWS = 1024
_ACCELERATOR_CHARACTERS = 16_384  # Each has a score for 5,000 characters or more, a few times over.

# These two were chosen on CSCD-NS's development set, learners' typos, and model-written legal and medical text.
_MASKED_WEIGHT = 0.6  # of the second reading
_LENGTH_POWER = 2.0  # See `_lead_of_length`.

_MOST_SECOND_THOUGHT = 5.5  # in log-odds. The second reading seldom makes a fix surer by more, so it can be spared.
_LEAST_DOUBT = 0.02  # A place with less never gets one.

_USUAL_LENGTH = 50
_LENGTH_RANGE = (10, 100)
_MOST_DOUBTS = 6  # of one sentence in one round, since each costs a pass of the encoder
_REACH = 3  # Of fixes this close together, a round makes only the surest. The others may then be needless.


class Fix(NamedTuple):
    """Write `character` at this index of the sentence."""

    at: int
    character: str
    confidence: float  # its probability, weighed by the length of the sentence


class Spelling:
    """Rewrites sentences with one or more spellers on one device. One of over `longest` characters stays as it is."""

    def __init__(self, networks: Sequence[Speller], *, threshold: float, rounds: int, longest: int = LONGEST) -> None:
        self._networks = networks
        self._vocabulary = networks[0].vocabulary
        self._repertoire = networks[0].repertoire
        self._threshold = threshold
        self._rounds = rounds
        self._longest = longest
        self._device = device_of(networks[0])
        is_padded = is_accelerator(self._device)
        self._batcher = Batcher(
            is_padded=is_padded,
            rows=_ACCELERATOR_ROWS if is_padded else _PROCESSOR_ROWS,
            tokens=_ACCELERATOR_CHARACTERS if is_padded else _PROCESSOR_CHARACTERS,
            widest=longest + SPELLING_FRAME,
        )

    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]:
        results = []
        for text, fixes in zip(sentences, self.proposals(sentences, self._threshold), strict=True):
            for fix in fixes:
                text = text[: fix.at] + fix.character + text[fix.at + 1 :]
            results.append(Rewriting(text, [Scored(fix.at, fix.at + 1, fix.confidence) for fix in fixes]))
        return results

    def proposals(self, sentences: Sequence[str], least: float) -> list[list[Fix]]:
        """Each sentence's fixes that reach this confidence. A sentence that a round has changed gets another."""
        return within_memory(self._networks[0], partial(self._proposals, sentences, least))

    def _proposals(self, sentences: Sequence[str], least: float) -> list[list[Fix]]:
        found: list[list[Fix]] = [[] for _ in sentences]
        texts = Text.of(sentences)
        current = framed_code_points(texts, self._vocabulary.language)
        waiting = np.flatnonzero(texts.ends - texts.starts <= self._longest)
        with predicting(*self._networks):
            for number in range(1, self._rounds + 1):
                with phase(f"round {number}"):
                    waiting = self._round(current, waiting, found, least)
        return found

    def _round(self, current: Ragged, waiting: np.ndarray, found: list[list[Fix]], least: float) -> np.ndarray:
        """Fix the waiting sentences of `current`, and add their fixes to `found`. Gives those that have changed."""
        changed = []
        for planned in with_progress(self._batcher.plan(current.lengths[waiting], FRAME)):
            slot = planned._replace(members=waiting[planned.members])
            for row, candidates in self._candidates(current, slot, least).items():
                for fix in _surest(candidates, found[row]):
                    current.values[current.offsets[row] + 1 + fix.at] = ord(fix.character)
                    found[row].append(fix)
                    changed.append(row)
        return np.unique(np.array(changed, np.int64))

    def _candidates(self, sentences: Ragged, slot: Slot, least: float) -> dict[int, list[Fix]]:
        """By sentence, the best fix of each doubtful place, if it reaches this confidence."""
        typed = batch_to_device(read(sentences, slot, self._vocabulary, self._repertoire), self._device)
        seen = self._log_probabilities(typed)
        doubts = (1 - seen.gather(1, typed.columns[:, None])[:, 0].exp()) * (typed.columns != OUTSIDE)
        leads = _lead_of_length(sentences.offsets[slot.members + 1] - sentences.offsets[slot.members] - FRAME)
        least_doubts = _raised(least, -leads - _MOST_SECOND_THOUGHT).clip(min=_LEAST_DOUBT)
        doubtful = _most_doubtful(doubts.view(slot.rows, slot.width).cpu().numpy()[: len(leads)], least_doubts)
        found: dict[int, list[Fix]] = {}
        for again in self._batcher.plan(np.full(len(doubtful), slot.width), FRAME):
            places = doubtful[again.members]
            padded = to_device(np.pad(places, (0, again.rows - len(places))), self._device)
            probabilities, columns = self._best_fixes(typed, seen, padded)
            for place, probability, column in zip(places.tolist(), probabilities, columns, strict=False):
                row, index = divmod(place - 1, slot.width)
                confidence = float(_raised(probability, leads[row]))
                if confidence >= least and column != OUTSIDE:
                    fix = Fix(index, chr(self._repertoire.code_points[column]), confidence)
                    found.setdefault(int(slot.members[row]), []).append(fix)
        return found

    def _best_fixes(self, typed: Typed, seen: Tensor, places: Tensor) -> tuple[list[float], list[int]]:
        """For each place: the probability of the best other character, and its column.

        Seen, a character hints at what was meant. Masked, it cannot sway what the encoder makes of the rest.
        That reading is the pretrained encoder's, which knows more fields than the training text has.
        """
        width = typed.numbers.shape[1]
        numbers = typed.numbers[places // width].scatter(1, places[:, None] % width, MASK)
        here = typed.at(places)._replace(numbers=numbers)
        masked_places = torch.arange(len(places), device=places.device) * width + places % width
        with as_pretrained():
            masked = self._log_probabilities(here, masked_places)
        probabilities = seen[places].lerp(masked, _MASKED_WEIGHT).softmax(dim=-1)
        best = probabilities.scatter(1, here.columns[:, None], 0.0).max(dim=-1)
        return best.values.tolist(), best.indices.tolist()

    def _log_probabilities(self, typed: Typed, masked_places: Tensor | None = None) -> Tensor:
        """[place, column], from the mean of the networks' scores: at the masked places, or without any, at all."""
        is_masked = torch.full_like(typed.columns, masked_places is not None, dtype=torch.bool)
        scores = []
        for network in self._networks:
            states = network.states(typed.numbers)
            states = states if masked_places is None else states[masked_places]
            scores.append(network.scores(states, network.log_probabilities(states), typed, is_masked))
        return (scores[0] if len(scores) == 1 else torch.stack(scores).mean(dim=0)).log_softmax(dim=-1)


def _lead_of_length(lengths: np.ndarray) -> np.ndarray:
    """In log-odds. A long sentence has more places for a false alarm, and more names, so each fix must be surer."""
    return _LENGTH_POWER * np.log(_USUAL_LENGTH / lengths.clip(*_LENGTH_RANGE))


def _raised(probability: float, log_odds: np.ndarray) -> np.ndarray:
    """The probability whose log-odds are so much higher."""
    weighed = probability * np.exp(log_odds)
    return weighed / (weighed + 1 - probability)


def _most_doubtful(doubts: np.ndarray, least: np.ndarray) -> np.ndarray:
    """From [sentence, place]: a few places of each sentence, counted through all rows."""
    ranks = (-doubts).argsort(axis=1, kind="stable").argsort(axis=1)
    return np.flatnonzero((doubts > least[:, None]) & (ranks < _MOST_DOUBTS))


def _surest(candidates: list[Fix], earlier: list[Fix]) -> Iterator[Fix]:
    """Those that one round makes. A fix beside an earlier one rests on that, so it is no surer."""
    made = list(earlier)
    taken: list[int] = []
    for fix in sorted(candidates, key=lambda fix: -fix.confidence):
        is_new = all(fix.at != other.at for other in made)
        if is_new and all(abs(fix.at - index) > _REACH for index in taken):
            taken.append(fix.at)
            supports = [other.confidence for other in made if abs(fix.at - other.at) <= _REACH]
            yield fix._replace(confidence=min([fix.confidence, *supports]))
