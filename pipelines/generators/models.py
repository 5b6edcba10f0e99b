"""A trained model as a generator."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from gecforge.schemas.build_options import ErrorModel

BACK_TRANSLATION = "back-translation"  # its name in a recipe's [generators], and its rows' rule


class ModelGenerator:
    """Only the model's address is pickled. Each process loads the weights when it first needs them."""

    def __init__(self, model: ErrorModel) -> None:
        self._model = model
        self.signature = model.signature

    def __reduce__(self) -> tuple[type, tuple[ErrorModel]]:
        return ModelGenerator, (self._model,)

    @cached_property
    def _translate(self) -> Callable[..., Sequence[str]]:
        return self._model.load()

    def __call__(self, sentences: list[str], seeds: np.ndarray) -> Sequence[str]:
        return self._translate(sentences, seeds)
