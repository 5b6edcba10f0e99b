"""`gecforge.experiment`: train what a table needs, score it, and write the table and its plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gecforge.modeling.evaluation import m2_scorer
from gecforge.modeling.experiments import correction, detection
from gecforge.modeling.experiments.bench import Bench, RowProgress
from gecforge.modeling.experiments.results import Result, write_results
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.model import Config
from gecforge.storage.paths import PathLike, listed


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
    names, folders = [*detection.TABLES, correction.NAME], listed(data)
    if name not in names:
        raise GecforgeError(f"unknown experiment {name!r}; choose from: {', '.join(names)}")
    bench = Bench(Path(out), [skip] if isinstance(skip, str) else skip, progress)
    if name != correction.NAME:
        results = list(detection.results(name, folders, bench, config, baseline, glove))
    elif gold:
        results = list(correction.results(folders, bench, config, baseline, m2_scorer(gold)))
    else:
        raise GecforgeError("correction needs --gold: the M2 file of the test set")
    try:
        bench.folder.mkdir(parents=True, exist_ok=True)
        write_results(results, name.capitalize(), bench.folder / name)
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {error.strerror}") from None
    return results
