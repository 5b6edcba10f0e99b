"""`gecforge.experiment`: train what a table needs, score it, and write the table and its plot."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gecforge.modeling.experiments import detection
from gecforge.modeling.experiments.bench import Bench, RowProgress
from gecforge.modeling.experiments.results import Result, write_results
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.model import DetectorConfig
from gecforge.schemas.paths import PathLike, listed


def experiment(
    name: str,
    data: PathLike | Iterable[PathLike],
    *,
    out: PathLike,
    config: PathLike | DetectorConfig | None = None,
    baseline: PathLike | DetectorConfig | None = None,
    glove: PathLike | None = None,
    skip: Sequence[str] = (),
    progress: RowProgress | None = None,
) -> list[Result]:
    """Write NAME.md, NAME.json and NAME.png in the folder `out`. Called again, it trains only what is still missing."""
    if name not in detection.TABLES:
        raise GecforgeError(f"unknown experiment {name!r}; choose from: {', '.join(detection.TABLES)}")
    bench = Bench(Path(out), [skip] if isinstance(skip, str) else skip, progress)
    results = list(detection.results(name, listed(data), bench, config, baseline, glove))
    try:
        bench.folder.mkdir(parents=True, exist_ok=True)
        write_results(results, name.capitalize(), bench.folder / name)
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {error.strerror}") from None
    return results
