"""Labelled grammatical-error data from clean text. Each name is loaded when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gecforge.pipelines.building import build
    from gecforge.pipelines.corruptor import Corruptor
    from gecforge.pipelines.importing import import_pairs
    from gecforge.pipelines.learning import learn
    from gecforge.pipelines.tagging import tag
    from gecforge.schemas.errors import GecforgeError

__all__ = ["Corruptor", "GecforgeError", "build", "import_pairs", "learn", "tag"]

_MODULES = {
    "Corruptor": "pipelines.corruptor",
    "GecforgeError": "schemas.errors",
    "build": "pipelines.building",
    "import_pairs": "pipelines.importing",
    "learn": "pipelines.learning",
    "tag": "pipelines.tagging",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gecforge' has no attribute {name!r}")
    return getattr(import_module(f"gecforge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
