"""`gecforge.experiment`: train what a table needs, score it, and write the table and its plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gecforge.modeling.evaluation import m2_scorer
from gecforge.modeling.experiments import correction, detection
from gecforge.modeling.experiments.bench import Bench, RowProgress
from gecforge.modeling.experiments.results import Result, results_kind, write_results
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Config
from gecforge.storage.paths import PathLike, is_remote, listed
from gecforge.storage.staging import staged


def _check_options(name: str, glove: PathLike | None, gold: PathLike | None) -> None:
    names = [*detection.TABLES, correction.NAME]
    if name not in names:
        raise GecforgeError(f"unknown experiment {name!r}; choose from: {', '.join(names)}")
    if glove and name != "comparison":
        raise GecforgeError(f"{name} has no GloVe rows, so leave out --glove")
    if gold and name != correction.NAME:
        raise GecforgeError(f"{name} is scored on the first dataset's test rows, so leave out --gold")
    if not gold and name == correction.NAME:
        raise GecforgeError("correction needs --gold: the M2 file of the test set")


def experiment(
    name: str,
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | Config | None = None,
    baseline: PathLike | Config | None = None,
    glove: PathLike | None = None,
    gold: PathLike | None = None,
    skip: Sequence[str] = (),
    progress: RowProgress | None = None,
) -> list[Result]:
    """Write NAME.md, NAME.json and NAME.png in the folder `out`. Called again, it trains only what is still missing."""
    _check_options(name, glove, gold)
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
    table = correction.TABLE if name == correction.NAME else detection.TABLES[name]
    bench.check_skipped([row.name for row in table])
    kind = results_kind(name)
    inputs = [path for path in (glove, gold) if path]
    with staged(out, kind, overwrite=True, inputs=inputs) as draft:
        results = list(correction.results(bench, m2_scorer(gold)) if gold else detection.results(name, bench, glove))
        write_results(results, name.capitalize(), Path(draft.folder.path, name))
    return results
