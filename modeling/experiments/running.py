"""`gecforge.experiment`: train what a table needs, score it, and write the table and its plot."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from gecforge.modeling.experiments import correction, detection, recipes
from gecforge.modeling.experiments.bench import Bench, RowProgress
from gecforge.modeling.experiments.recipe_results import RecipeResult, report
from gecforge.modeling.experiments.results import Result, plot, results_kind, table, write_results
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Config
from gecforge.storage.paths import PathLike, is_remote, listed
from gecforge.storage.staging import staged


def _check_options(name: str, glove: PathLike | None, gold: Sequence[str], recipe_options: Iterable[str]) -> None:
    names = [recipes.NAME, *detection.TABLES, correction.NAME]
    if name not in names:
        raise GecforgeError(f"unknown experiment {name!r}; choose from: {', '.join(names)}")
    if glove and name != "comparison":
        raise GecforgeError(f"{name} has no GloVe rows, so leave out --glove")
    if gold and name in detection.TABLES:
        raise GecforgeError(f"{name} is scored on the first dataset's test rows, so leave out --gold")
    if len(gold) != 1 and name == correction.NAME:
        raise GecforgeError("correction needs --gold: the M2 file of the test set")
    if not gold and name == recipes.NAME:
        raise GecforgeError("recipes needs --gold: real mistakes with their corrections")
    for option in recipe_options:
        if name != recipes.NAME or option not in (field.name for field in fields(recipes.RecipeOptions)):
            raise GecforgeError(f"{name} has no option {option}")


def _compare_recipes(bench: Bench, gold: list[str], options: recipes.RecipeOptions) -> list[RecipeResult]:
    if bench.baseline or bench.skipped:
        raise GecforgeError("recipes trains one config on every recipe, so it takes no baseline and skips nothing")
    kind = results_kind(recipes.NAME, RecipeResult._fields, [".md", ".json"])
    with staged(bench.folder, kind, overwrite=True, inputs=gold) as draft:
        results = recipes.results(bench, gold, options)
        write_results(results, report(results), Path(draft.folder.path, recipes.NAME))
    return results


def experiment(
    name: str,
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | Config | None = None,
    baseline: PathLike | Config | None = None,
    glove: PathLike | None = None,
    gold: PathLike | Iterable[PathLike] | None = None,
    skip: Sequence[str] = (),
    progress: RowProgress | None = None,
    **recipe_options: Any,
) -> list[Any]:
    """Write NAME.md and NAME.json in the folder `out`. Called again, it trains only what is still missing.

    For `recipes`, `data` is a corpus, the other keywords are those of RecipeOptions, and each recipe gets a
    RecipeResult. For the papers' tables it is datasets, each row gets a Result, and NAME.png is written too.
    """
    gold_files = listed(gold or ())
    _check_options(name, glove, gold_files, recipe_options)
    if is_remote(out):
        raise GecforgeError(f"{out}: an experiment's folder must be local; copy it from there")
    bench = Bench(
        folder=Path(out).expanduser(),
        data=listed(data),
        config=config,
        baseline=baseline,
        skipped=[skip] if isinstance(skip, str) else skip,
        progress=progress,
    )
    if name == recipes.NAME:
        return _compare_recipes(bench, gold_files, recipes.RecipeOptions(**recipe_options))
    is_correction = name == correction.NAME
    rows = correction.TABLE if is_correction else detection.TABLES[name]
    bench.check_skipped([row.name for row in rows])
    kind = results_kind(name, Result._fields, [".md", ".json", ".png"])
    inputs = [glove, *gold_files] if glove else gold_files
    with staged(out, kind, overwrite=True, inputs=inputs) as draft:
        results = list(
            correction.results(bench, gold_files[0]) if is_correction else detection.results(name, bench, glove)
        )
        write_results(results, table(results), Path(draft.folder.path, name))
        plot(results, name.capitalize(), Path(draft.folder.path, f"{name}.png"))
    return results
