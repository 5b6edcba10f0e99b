"""Correct sentences with spellers: find the suspect places, judge each again with it masked, and fix the surest."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from gecforge.checking.proposals import Fix
from gecforge.modeling.batching import SPELLER, Ragged, Slot, with_progress
from gecforge.modeling.devices import batch_to_device, predicting, to_device
from gecforge.modeling.memory import within_memory
from gecforge.modeling.networks.characters.adapters import as_pretrained
from gecforge.modeling.networks.characters.rewriting import Rewriter, Rewriting
from gecforge.modeling.networks.characters.vocabulary import FRAME, MASK
from gecforge.modeling.networks.speller.inputs import SpellerBatch, framed_code_points, read
from gecforge.modeling.phases import phase
from gecforge.pipelines.languages.features import OUTSIDE
from gecforge.pipelines.text.batch import Text

# These two were chosen on CSCD-NS's development set, learners' typos, and model-written legal and medical text.
_MASKED_WEIGHT = 0.6  # of the second reading
_LENGTH_POWER = 2.0  # See `_lead_of_length`.

_MOST_GAIN_BY_MASKING = 5.5  # in log-odds. The second reading seldom adds more, so it can often be spared.
_LEAST_ERROR_PROBABILITY = 0.02  # A place that is less likely to be wrong never gets one.

_USUAL_LENGTH = 50
_LENGTH_RANGE = (10, 100)
_MOST_SUSPECTS = 6  # of one sentence in one round, since each costs a pass of the encoder
_NEARBY = 3  # Of fixes this close together, a round makes only the surest. The others may then be needless.


class Spelling(Rewriter):
    """Rewrites sentences with spellers."""

    BUDGET = SPELLER

    def rewritings(self, sentences: Sequence[str]) -> list[Rewriting]:
        found = within_memory(self._networks[0], partial(self.fixes, sentences, self._threshold))
        return [Rewriting.of(text, fixes, self._threshold) for text, fixes in zip(sentences, found, strict=True)]

    def fixes(self, sentences: Sequence[str], least: float) -> list[list[Fix]]:
        """Give each sentence's fixes that reach this probability, which is weighed by the sentence's length."""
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
        for slot in with_progress(self._batcher.plan_among(waiting, current.lengths, FRAME)):
            for row, candidates in self._candidates(current, slot, least).items():
                for fix in _surest(candidates, found[row]):
                    current.values[current.offsets[row] + 1 + fix.start] = ord(fix.replacement)
                    found[row].append(fix)
                    changed.append(row)
        return np.unique(np.array(changed, np.int64))

    def _candidates(self, sentences: Ragged, slot: Slot, least: float) -> dict[int, list[Fix]]:
        """Give by sentence the best fix of each suspect place, if it reaches this probability."""
        outputs = self._networks[0].outputs
        typed = batch_to_device(read(sentences, slot, self._vocabulary, outputs), self._device)
        seen = self._log_probabilities(typed)
        of_typed = seen.gather(1, typed.columns[:, None])[:, 0].exp()
        error_probabilities = ((1 - of_typed) * (typed.columns != OUTSIDE)).view(slot.rows, slot.width)
        leads = _lead_of_length(sentences.lengths_of(slot.members) - FRAME)
        floors = _raised(least, -leads - _MOST_GAIN_BY_MASKING).clip(min=_LEAST_ERROR_PROBABILITY)
        suspects = _likeliest_errors(error_probabilities.cpu().numpy()[: len(leads)], floors)
        found: dict[int, list[Fix]] = {}
        for again in self._batcher.plan(np.full(len(suspects), slot.width), FRAME):
            places = suspects[again.members]
            padded = to_device(np.pad(places, (0, again.rows - len(places))), self._device)
            probabilities, columns = self._best_fixes(typed, seen, padded)
            for place, probability, column in zip(places.tolist(), probabilities, columns, strict=False):
                row, index = divmod(place - 1, slot.width)
                confidence = float(_raised(probability, leads[row]))
                if confidence >= least and column != OUTSIDE:
                    fix = Fix(index, index + 1, chr(outputs.code_points[column]), confidence)
                    found.setdefault(int(slot.members[row]), []).append(fix)
        return found

    def _best_fixes(self, typed: SpellerBatch, seen: Tensor, places: Tensor) -> tuple[list[float], list[int]]:
        """Give for each place the probability of the best other character, and its column.

        Seen, a character hints at what was meant. Masked, it cannot sway what the encoder makes of the rest.
        That reading is the pretrained encoder's, which knows more fields than the training text has.
        """
        width = typed.ids.shape[1]
        ids = typed.ids[places // width].scatter(1, places[:, None] % width, MASK)
        here = typed.at(places)._replace(ids=ids)
        masked_places = torch.arange(len(places), device=places.device) * width + places % width
        with as_pretrained():
            masked = self._log_probabilities(here, masked_places)
        probabilities = seen[places].lerp(masked, _MASKED_WEIGHT).softmax(dim=-1)
        best = probabilities.scatter(1, here.columns[:, None], 0.0).max(dim=-1)
        return best.values.tolist(), best.indices.tolist()

    def _log_probabilities(self, typed: SpellerBatch, masked_places: Tensor | None = None) -> Tensor:
        """Average the networks' scores, as [place, column]: at the masked places, or without any, at all."""
        is_masked = torch.full_like(typed.columns, masked_places is not None, dtype=torch.bool)
        scores = []
        for network in self._networks:
            states = network.states(typed.ids)
            states = states if masked_places is None else states[masked_places]
            scores.append(network.scores(states, network.log_probabilities(states), typed, is_masked))
        return (scores[0] if len(scores) == 1 else torch.stack(scores).mean(dim=0)).log_softmax(dim=-1)


def _lead_of_length(lengths: np.ndarray) -> np.ndarray:
    """Give a bonus in log-odds. A long sentence has more names and more room for false alarms, so it gets less."""
    return _LENGTH_POWER * np.log(_USUAL_LENGTH / lengths.clip(*_LENGTH_RANGE))


def _raised(probability: float, log_odds: np.ndarray) -> np.ndarray:
    """Give the probability whose log-odds are so much higher."""
    weighed = probability * np.exp(log_odds)
    return weighed / (weighed + 1 - probability)


def _likeliest_errors(error_probabilities: np.ndarray, least: np.ndarray) -> np.ndarray:
    """Choose a few places of each sentence from [sentence, place], and count them through all rows."""
    ranks = (-error_probabilities).argsort(axis=1, kind="stable").argsort(axis=1)
    return np.flatnonzero((error_probabilities > least[:, None]) & (ranks < _MOST_SUSPECTS))


def _surest(candidates: list[Fix], earlier: list[Fix]) -> Iterator[Fix]:
    """Choose the fixes that one round makes. A fix beside an earlier one rests on that, so it is no surer."""
    made = list(earlier)
    taken: list[int] = []
    for fix in sorted(candidates, key=lambda fix: -fix.probability):
        is_new = all(fix.start != other.start for other in made)
        if is_new and all(abs(fix.start - index) > _NEARBY for index in taken):
            taken.append(fix.start)
            supports = [other.probability for other in made if abs(fix.start - other.start) <= _NEARBY]
            yield fix._replace(probability=min([fix.probability, *supports]))
