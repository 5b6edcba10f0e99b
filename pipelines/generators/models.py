"""A trained model as a generator."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gecforge.pipelines.generators.sampled_rows import ErrorSampler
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
    def _loaded(self) -> Any:
        return self._model.load()

    @property
    def sampler(self) -> ErrorSampler | None:
        """The model, if it samples errors one by one. Another kind is called, and writes whole sentences."""
        return self._loaded if isinstance(self._loaded, ErrorSampler) else None

    def __call__(self, sentences: list[str], seeds: np.ndarray) -> Sequence[str]:
        return self._loaded(sentences, seeds)
