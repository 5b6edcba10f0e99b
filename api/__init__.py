"""Labelled grammatical-error data from clean text. Each name is loaded when it is first used."""

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gecforge.schemas.errors import needing

if TYPE_CHECKING:
    from gecforge.modeling.corrector.backtranslator import Backtranslator
    from gecforge.modeling.corrector.corrector import Corrector
    from gecforge.modeling.corrector.training import train_corrector
    from gecforge.modeling.detector.detector import Detector
    from gecforge.modeling.detector.training import train_detector
    from gecforge.modeling.evaluation import evaluate
    from gecforge.modeling.experiments.running import experiment
    from gecforge.pipelines.building import build
    from gecforge.pipelines.corruptor import Corruptor
    from gecforge.pipelines.importing import import_pairs
    from gecforge.pipelines.learning import learn
    from gecforge.pipelines.releases.exporting import export
    from gecforge.pipelines.releases.publishing import publish
    from gecforge.pipelines.releases.restoring import restore
    from gecforge.pipelines.scoring import score
    from gecforge.pipelines.tagging import tag
    from gecforge.schemas.errors import GecforgeError

__all__ = [
    "Backtranslator",
    "Corrector",
    "Corruptor",
    "Detector",
    "GecforgeError",
    "build",
    "evaluate",
    "experiment",
    "export",
    "import_pairs",
    "learn",
    "publish",
    "restore",
    "score",
    "tag",
    "train_corrector",
    "train_detector",
]

_MODULES = {
    "Backtranslator": "modeling.corrector.backtranslator",
    "Corrector": "modeling.corrector.corrector",
    "train_corrector": "modeling.corrector.training",
    "Corruptor": "pipelines.corruptor",
    "Detector": "modeling.detector.detector",
    "evaluate": "modeling.evaluation",
    "experiment": "modeling.experiments.running",
    "train_detector": "modeling.detector.training",
    "GecforgeError": "schemas.errors",
    "build": "pipelines.building",
    "import_pairs": "pipelines.importing",
    "learn": "pipelines.learning",
    "export": "pipelines.releases.exporting",
    "publish": "pipelines.releases.publishing",
    "restore": "pipelines.releases.restoring",
    "score": "pipelines.scoring",
    "tag": "pipelines.tagging",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'gecforge' has no attribute {name!r}")
    with needing("train") if _MODULES[name].startswith("modeling") else nullcontext():
        return getattr(import_module(f"gecforge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
