"""Generators that are code: a user's function, or a model that translates right sentences into wrong ones."""

import hashlib
import importlib.util
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from gecforge.pipelines.generators.models import BACK_TRANSLATION
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.recipe import Recipe


class Generator(Protocol):
    """Makes one wrong sentence for each right one. To leave a sentence alone, it returns it unchanged.

    Each sentence comes with a seed, from 0 to 2**63. If its result depends on nothing else, builds can be repeated.
    """

    def __call__(self, sentences: list[str], seeds: np.ndarray, /) -> Sequence[str]: ...


@cache
def _imported(path: Path, name: str, signature: str) -> Callable[..., Sequence[str]]:
    spec = importlib.util.spec_from_file_location(f"gecforge_generator_{signature}", path)
    if spec is None or spec.loader is None:
        raise GecforgeError(f"{path}: not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise GecforgeError(f"{path}: {type(error).__name__}: {error}") from error
    if not callable(getattr(module, name, None)):
        raise GecforgeError(f"{path}: has no function {name}")
    return getattr(module, name)


class NamedFunction:
    """A function in a Python file. It can be pickled, and each process imports the file for itself."""

    def __init__(self, path: str, name: str) -> None:
        self._path = Path(path).resolve()
        self._name = name
        try:
            self.signature = hashlib.sha256(self._path.read_bytes() + name.encode()).hexdigest()[:16]
        except OSError as error:
            raise GecforgeError(f"{path}: {error.strerror}") from None
        _imported(self._path, name, self.signature)  # A mistake should show now, not in a worker.

    def __call__(self, sentences: list[str], seeds: np.ndarray) -> Sequence[str]:
        return _imported(self._path, self._name, self.signature)(sentences, seeds)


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


def generated(name: str, generator: Generator, sentences: list[str], keys: np.ndarray) -> list[str]:
    """What a generator makes of some sentences, checked."""
    try:
        texts = list(generator(list(sentences), keys & np.iinfo(np.int64).max))
    except GecforgeError:
        raise
    except Exception as error:
        raise GecforgeError(f"generator {name}: {type(error).__name__}: {error}") from error
    if len(texts) != len(sentences):
        raise GecforgeError(f"generator {name}: it was given {len(sentences):,} sentences and returned {len(texts):,}")
    for text, sentence in zip(texts, sentences, strict=True):
        if not isinstance(text, str) or text.count("\n") > sentence.count("\n"):
            raise GecforgeError(f"generator {name}: it returned {text!r:.60}, which is not one line of text")
    return texts
