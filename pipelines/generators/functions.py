"""Generators that are code: a user's function, or a model that translates right sentences into wrong ones."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from functools import partial
from typing import Any, Protocol

import numpy as np

from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.pipelines.generators.outside_code import PythonFile, running
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe

_SURROGATE = re.compile("[\ud800-\udfff]")


class Generator(Protocol):
    """Makes one wrong sentence for each right one. To leave a sentence alone, it returns it unchanged.

    Each sentence comes with a seed, from 0 to 2**63. If its result depends on nothing else, builds can be repeated.
    """

    def __call__(self, sentences: list[str], seeds: np.ndarray, /) -> Sequence[str]: ...


class GeneratorError(GecforgeError):
    """A generator failed, or returned something other than a string for each sentence."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self._cause = cause

    def __str__(self) -> str:
        return f"generator {self.name}: {self._cause}"


class NamedFunction:
    """A function in a Python file. Its signature changes with that file, and with those that it imports beside it."""

    def __init__(self, path: str, name: str) -> None:
        self._file = PythonFile(path)
        self._name = name
        self.signature = f"{self._file.checksum[:16]}-{name}"
        with self._file.imported() as module:  # A mistake should show now, not in a worker.
            if not callable(getattr(module, name, None)):
                raise GecforgeError(f"{self._file.path}: has no function {name}")

    def __call__(self, sentences: list[str], seeds: np.ndarray) -> Sequence[str]:
        with self._file.imported() as module:
            return _as_list(getattr(module, self._name)(sentences, seeds))


def named_functions(options: Iterable[str]) -> dict[str, Generator]:
    """The generators of `--generator NAME=FILE.py:FUNCTION`. Without NAME=, the name is the function's."""
    functions: dict[str, Generator] = {}
    for option in options:
        name, _, address = option.partition("=") if "=" in option else ("", "", option)
        path, _, function = address.rpartition(":")
        if not path or not function.isidentifier():
            raise GecforgeError(f"--generator {option}: expected NAME=FILE.py:FUNCTION")
        if (name or function) in functions:
            raise GecforgeError(f"--generator {option}: that name is given twice")
        functions[name or function] = NamedFunction(path, function)
    return functions


def _how_to_pass(name: str) -> str:
    if name == BACK_TRANSLATION:
        return "build --backtranslate MODEL, or as backtranslator= in Python"
    return f"--generator {name}=FILE.py:FUNCTION, or as generators= in Python"


def with_shares(recipe: Recipe, names: Collection[str]) -> Recipe:
    """The recipe, once it is known to agree with the generators passed. If it names none, they share all the rows."""
    if names and not recipe.generators:
        if unfit := [name for name in names if not name.replace("-", "_").isidentifier()]:
            raise GecforgeError(f"generator {unfit[0]!r}: a name has only letters, digits, - and _")
        return recipe.model_copy(update={"generators": dict.fromkeys(names, 1 / len(names))})
    for name in names:
        if name not in recipe.generators:
            raise GecforgeError(f"generator {name}: the recipe's [generators] gives it no share")
    for name, share in recipe.generators.items():
        if share and name not in names:
            raise GecforgeError(f"the recipe gives a share to the generator {name}; pass it with {_how_to_pass(name)}")
    return recipe


def _as_list(returned: Any) -> list[Any]:
    """A function that yields does its work only here."""
    if isinstance(returned, str | bytes | Mapping | Set) or not isinstance(returned, Iterable):
        raise TypeError(f"it must return a list of sentences, not {returned!r:.60}")
    return list(returned)


def generated(name: str, generator: Generator, sentences: list[str], keys: np.ndarray) -> list[str]:
    """A generator's answers: one string for each sentence. `answers.py` judges what they say."""
    with running(partial(GeneratorError, name)):
        texts = _as_list(generator(list(sentences), keys & np.iinfo(np.int64).max))
    if len(texts) != len(sentences):
        raise GeneratorError(name, f"it was given {len(sentences):,} sentences and returned {len(texts):,}")
    for text in texts:
        if not isinstance(text, str):
            raise GeneratorError(name, f"it returned {text!r:.60}, which is not a string")
        if _SURROGATE.search(text):
            raise GeneratorError(name, f"it returned {text!r:.60}, which has half of a surrogate pair")
    return texts
