"""Answer each question by one pass over a few words, with the place where its versions differ masked."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save
from tokenizers import Tokenizer

from gecforge.checking.proposals import Answer, Question
from gecforge.modeling.devices import is_accelerator, place, predicting, to_device
from gecforge.modeling.phases import counted
from gecforge.modeling.second_opinion.network import END, LONGEST_WINDOW, MASK, START, MaskedModel
from gecforge.pipelines.languages.checking import shared_ends
from gecforge.schemas.detector import MaskedShape
from gecforge.schemas.model import OPINION_TOKENIZER, OPINION_WEIGHTS
from gecforge.storage.paths import PathLike

_CONTEXT = 8  # pieces on either side. The time grows with them.
_CONTEXT_CHARACTERS = 12 * _CONTEXT
_MOST_MASKS = LONGEST_WINDOW - 2 * _CONTEXT - len((START, END))
_WINDOWS_AT_ONCE = 32
_WINDOWS_AT_ONCE_ON_ACCELERATOR = 512


class Parts(NamedTuple):
    """What is stored of a second opinion. Its weights have half precision."""

    weights: dict[str, torch.Tensor]
    tokenizer: Tokenizer

    @classmethod
    def load(cls, folder: PathLike) -> "Parts":
        tokenizer = Tokenizer.from_buffer(Path(folder, OPINION_TOKENIZER).read_bytes())
        return cls(load_file(Path(folder, OPINION_WEIGHTS)), tokenizer)

    def files(self) -> dict[str, bytes]:
        """Give the content of each of its files in a model's folder."""
        return {OPINION_WEIGHTS: save(self.weights), OPINION_TOKENIZER: self.tokenizer.to_str().encode()}


class _Window(NamedTuple):
    """The pieces around a place, and those that each version has there."""

    before: tuple[int, ...]
    after: tuple[int, ...]
    middles: tuple[tuple[int, ...] | None, ...]  # None for a version that differs outside the place too
    masks: int

    @property
    def ids(self) -> list[int]:
        return [START, *self.before, *[MASK] * self.masks, *self.after, END]


def _window(versions: Sequence[list[int]]) -> _Window:
    """The place is where the first two differ. It gets as many masks as the shorter has pieces there, if it has any."""
    typed, best = versions[:2]
    start, shared_end = shared_ends(typed, best)
    before = typed[:start]
    after = typed[len(typed) - shared_end :]
    middles = []
    for pieces in versions:
        middle = pieces[start : max(len(pieces) - shared_end, start)]
        middles.append(tuple(middle) if before + middle + after == pieces else None)
    masks = min((len(middle) for middle in middles[:2] if middle), default=0)
    return _Window(tuple(before[-_CONTEXT:]), tuple(after[:_CONTEXT]), tuple(middles), masks)


def _answers(window: _Window, log_probabilities: np.ndarray | None = None) -> list[Answer]:
    """Score the versions that have one piece for each mask. `log_probabilities` is [mask, piece]."""
    answers = []
    for middle in window.middles:
        score = None
        if log_probabilities is not None and middle and len(middle) == window.masks:
            score = float(log_probabilities[range(window.masks), middle].mean())
        answers.append(Answer(1 if middle is None else len(middle), score))
    return answers


class Judge:
    """A `SecondOpinion`. `device` gives that of its checker, which may move."""

    def __init__(self, shape: MaskedShape, parts: Parts, device: Callable[[], torch.device]) -> None:
        self.parts = parts
        self._device = device
        with torch.device("meta"):  # Filling it with random weights would take longer than loading.
            self._stored = MaskedModel(shape)
        self._stored.load_state_dict(parts.weights, assign=True)

    @cached_property
    def _network(self) -> MaskedModel:
        """The weights are widened at the first question, which most short texts never ask."""
        network = self._stored.float()
        place(network, str(self._device()))
        return network

    def __call__(self, questions: Sequence[Question]) -> list[list[Answer]]:
        if not questions:
            return []
        windows = self._windows(questions)
        answers = {window: _answers(window) for window in windows}
        # Windows of one length need no padding, so that no answer depends on what else was asked.
        by_length: dict[int, list[_Window]] = defaultdict(list)
        for window in answers:
            if 0 < window.masks <= _MOST_MASKS:
                by_length[len(window.ids)].append(window)
        size = _WINDOWS_AT_ONCE_ON_ACCELERATOR if is_accelerator(self._device()) else _WINDOWS_AT_ONCE
        batches = [some[start : start + size] for some in by_length.values() for start in range(0, len(some), size)]
        for batch in counted(batches, sum(map(len, batches)), "second opinions", len):
            answers |= zip(batch, self._scored(batch), strict=True)
        return [answers[window] for window in windows]

    def _windows(self, questions: Sequence[Question]) -> list[_Window]:
        texts = [
            before[-_CONTEXT_CHARACTERS:] + version + after[:_CONTEXT_CHARACTERS]
            for before, versions, after in questions
            for version in versions
        ]
        pieces = (self.parts.tokenizer.encode(text).ids for text in texts)
        return [_window(list(islice(pieces, len(question.versions)))) for question in questions]

    def _scored(self, windows: Sequence[_Window]) -> list[list[Answer]]:
        ids = np.array([window.ids for window in windows])
        device = self._device()
        with predicting(self._network):
            scores = self._network(to_device(ids, device), to_device(np.flatnonzero(ids == MASK), device))
        by_window = np.split(scores.cpu().numpy(), np.cumsum([window.masks for window in windows])[:-1])
        return list(map(_answers, windows, by_window))
