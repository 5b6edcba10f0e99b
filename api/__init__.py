"""Labelled grammatical-error data from clean text. Each name is loaded when it is first used."""

from contextlib import nullcontext
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gecforge.schemas.exceptions import needing

if TYPE_CHECKING:
    from gecforge.checking.corrector import Corrector
    from gecforge.checking.detector import Detector
    from gecforge.modeling.evaluation import evaluate
    from gecforge.modeling.experiments.running import experiment
    from gecforge.modeling.networks.reverse.backtranslator import Backtranslator
    from gecforge.modeling.training.train import train_corrector, train_detector
    from gecforge.pipelines.beam.building import build
    from gecforge.pipelines.beam.transforms import CleanText, Deduplicate, InjectErrors, Proofread
    from gecforge.pipelines.dataset.exporting import export
    from gecforge.pipelines.dataset.schemas import row_schema, sentence_schema
    from gecforge.pipelines.generators.corruptor import Corruptor
    from gecforge.pipelines.generators.explanations import Explainer
    from gecforge.pipelines.generators.functions import Generator
    from gecforge.pipelines.languages.vi.analysis.tagger import tag
    from gecforge.pipelines.metrics.score import score
    from gecforge.pipelines.real_errors.importing import import_pairs
    from gecforge.pipelines.real_errors.learning import learn
    from gecforge.pipelines.releases.publishing import publish
    from gecforge.pipelines.releases.restoring import restore
    from gecforge.schemas.exceptions import GecforgeError

    __version__: str

__all__ = [
    "Backtranslator",
    "CleanText",
    "Corrector",
    "Corruptor",
    "Deduplicate",
    "Detector",
    "Explainer",
    "GecforgeError",
    "Generator",
    "InjectErrors",
    "Proofread",
    "build",
    "evaluate",
    "experiment",
    "export",
    "import_pairs",
    "learn",
    "publish",
    "restore",
    "row_schema",
    "score",
    "sentence_schema",
    "tag",
    "train_corrector",
    "train_detector",
]

_MODULES = {
    "Generator": "pipelines.generators.functions",
    "CleanText": "pipelines.beam.transforms",
    "Deduplicate": "pipelines.beam.transforms",
    "InjectErrors": "pipelines.beam.transforms",
    "Proofread": "pipelines.beam.transforms",
    "row_schema": "pipelines.dataset.schemas",
    "sentence_schema": "pipelines.dataset.schemas",
    "Backtranslator": "modeling.networks.reverse.backtranslator",
    "Corrector": "checking.corrector",
    "train_corrector": "modeling.training.train",
    "Corruptor": "pipelines.generators.corruptor",
    "Explainer": "pipelines.generators.explanations",
    "Detector": "checking.detector",
    "evaluate": "modeling.evaluation",
    "experiment": "modeling.experiments.running",
    "train_detector": "modeling.training.train",
    "GecforgeError": "schemas.exceptions",
    "build": "pipelines.beam.building",
    "import_pairs": "pipelines.real_errors.importing",
    "learn": "pipelines.real_errors.learning",
    "export": "pipelines.dataset.exporting",
    "publish": "pipelines.releases.publishing",
    "restore": "pipelines.releases.restoring",
    "score": "pipelines.metrics.score",
    "tag": "pipelines.languages.vi.analysis.tagger",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("gecforge")
    if name not in _MODULES:
        raise AttributeError(f"module 'gecforge' has no attribute {name!r}")
    with needing("train") if _MODULES[name].startswith("modeling") else nullcontext():
        return getattr(import_module(f"gecforge.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
