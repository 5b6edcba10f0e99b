"""`gecforge experiment recipes`: train one small model on each recipe's errors, and score them all on real ones."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gecforge.checking.choices import MODEL_ALONE
from gecforge.checking.detector import Detector
from gecforge.modeling.experiments.bench import Bench, check_config, minutes_of
from gecforge.modeling.experiments.marking import Marking, RealMistakes
from gecforge.modeling.experiments.recipe_datasets import RecipeDatasets
from gecforge.modeling.experiments.recipe_results import RecipeResult, Run, marked_by
from gecforge.modeling.loading import load_proposer
from gecforge.modeling.networks.kinds import kind_of
from gecforge.modeling.networks.protocol import ModelConfig
from gecforge.modeling.phases import phase
from gecforge.modeling.training.config import config_name, load_config
from gecforge.pipelines.generators.functions import Generator
from gecforge.pipelines.generators.recipes import RecipeLike
from gecforge.pipelines.metrics.gold import read_gold
from gecforge.pipelines.readers.kinds import kinds_in
from gecforge.pipelines.readers.options import ReadKeywords, ReadOptions
from gecforge.schemas.build_options import ErrorModel
from gecforge.schemas.corrector import CorrectorConfig
from gecforge.schemas.detector import DetectorConfig
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Config
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import read_manifest
from gecforge.storage.model_card import card_in
from gecforge.storage.paths import PathLike, listed

NAME = "recipes"
_DEFAULT_CONFIG = "recipes"


@dataclass(frozen=True, kw_only=True)
class RecipeOptions:
    """The keywords that only this experiment takes. docs/reference/experiments.md explains each."""

    recipes: RecipeLike | Iterable[RecipeLike] | Mapping[str, RecipeLike] = ()
    rows: int | None = None
    seeds: int = 1
    false_alarms: float = 0.05
    generators: Mapping[str, Generator] | None = None
    backtranslator: ErrorModel | None = None

    # How to read the real pairs, as for `evaluate`.
    split: str | None = None
    format: str | None = None
    text_column: str | None = None
    target_column: str | Sequence[str] = ()
    type_column: str | None = None
    no_header: bool = False
    encoding: str = "utf-8"

    # How to read the corpus, as for `build`.
    corpus_format: str | None = None
    corpus_column: str | None = None
    corpus_encoding: str = "utf-8"
    keep_script: bool = False

    def __post_init__(self) -> None:
        for name, count in (("rows", self.rows), ("seeds", self.seeds)):
            if count is not None and count < 1:
                raise GecforgeError(f"{name} must be 1 or more, not {count}")
        if not 0 <= self.false_alarms < 1:
            raise GecforgeError(f"false alarms are a share from 0 up to 1, such as 0.05, not {self.false_alarms:g}")


def _real_mistakes(gold: PathLike | Iterable[PathLike], options: RecipeOptions) -> RealMistakes:
    reading = ReadOptions(**{key: getattr(options, key) for key in ReadKeywords.__annotations__})
    answers = read_gold(gold, reading, options.split)
    kinds = kinds_in(listed(gold), reading, options.type_column) if options.type_column else None
    return RealMistakes(answers.with_only(answers.sentences), kinds)


def _configs(kind: type[ModelConfig], given: PathLike | Config | None, options: RecipeOptions) -> list[ModelConfig]:
    """Give a config for each seed. The rows alone end a run, since the clock would give a slower recipe fewer."""
    rows = options.rows or load_config(kind, given or _DEFAULT_CONFIG).training.rows
    rows = rows or load_config(kind, _DEFAULT_CONFIG).training.rows
    config = load_config(kind, given or _DEFAULT_CONFIG, training={"rows": rows})
    if kind_of(config) in ("seq2seq", "reverse"):
        raise GecforgeError(f"{config_name(given)}: recipes are compared at a threshold, and this model has none")
    check_config(config, given)
    seeds = range(config.training.seed, config.training.seed + options.seeds)
    trainings = (config.training.model_copy(update={"minutes": None, "seed": seed}) for seed in seeds)
    return [config.model_copy(update={"training": training}) for training in trainings]


def _named(recipes: RecipeLike | Iterable[RecipeLike] | Mapping[str, RecipeLike]) -> dict[str, RecipeLike]:
    if isinstance(recipes, Mapping):
        named = dict(recipes)
    else:
        named = {}
        for number, recipe in enumerate([recipes] if isinstance(recipes, str | os.PathLike | Recipe) else recipes, 1):
            name = os.fspath(recipe) if isinstance(recipe, str | os.PathLike) else f"recipe {number}"
            if name in named:
                raise GecforgeError(f"{name}: that recipe is named twice")
            named[name] = recipe
    if not named:
        raise GecforgeError("name the recipes to compare, as in --recipe default --recipe mine.toml")
    return named


def _run(bench: Bench, model: Path, marking: Marking) -> Run:
    return Run(
        model=model.relative_to(bench.folder).as_posix(),
        minutes=minutes_of(model),
        fresh_errors=bool(card_in(model).redrawn),
        threshold=marking.threshold,
        false_alarms=marking.false_alarms,
        percent=100 * float(marking.is_marked.mean()),
    )


def results(bench: Bench, gold: PathLike | Iterable[PathLike], options: RecipeOptions) -> list[RecipeResult]:
    """`bench.data` is the corpus. Every option and recipe is checked, and every dataset built, before any training."""
    progress = bench.progress or (lambda *_: None)
    real = _real_mistakes(gold, options)
    configs = _configs(DetectorConfig if real.gold.lang == "vi" else CorrectorConfig, bench.config, options)
    rows = configs[0].training.rows or 0
    reading: dict[str, Any] = {"format": options.corpus_format, "text_column": options.corpus_column}
    reading |= {"encoding": options.corpus_encoding, "keep_script": options.keep_script}
    builder = RecipeDatasets(bench.folder, bench.data, reading, real.gold, options.generators, options.backtranslator)
    datasets = {}
    for name, recipe in builder.loaded(_named(options.recipes), rows).items():
        progress(f"{name}: building", math.nan, math.nan)
        with phase(f"Building {name}"):
            datasets[name] = builder.built(recipe)

    markings: dict[str, list[Marking]] = {name: [] for name in datasets}
    runs: dict[str, list[Run]] = {name: [] for name in datasets}
    for name, dataset in datasets.items():
        for config in configs:
            run_name = name if len(configs) == 1 else f"{name}, seed {config.training.seed}"
            model = bench.model(run_name, [str(dataset)], config)
            progress(f"{run_name}: scoring", math.nan, math.nan)
            with phase(f"Scoring {run_name}"):
                marking = real.marking(Detector(load_proposer(model), choices=MODEL_ALONE), options.false_alarms)
            markings[name].append(marking)
            runs[name].append(_run(bench, model, marking))
    return [
        RecipeResult(
            name=name,
            dataset=dataset.relative_to(bench.folder).as_posix(),
            sentences=read_manifest(dataset).splits["train"].rows,
            rows=rows,
            marked=marked_by(name, markings, real),
            runs=runs[name],
        )
        for name, dataset in datasets.items()
    ]
