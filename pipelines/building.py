"""`gecforge.build`: check the request, run the pipeline, and move the dataset into place."""

import logging
import shutil
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import loky

from gecforge.pipelines.dictionaries import check_dictionary
from gecforge.pipelines.inputs import PathLike, find_inputs
from gecforge.pipelines.job import Job
from gecforge.pipelines.languages.protocol import language
from gecforge.pipelines.recipes import RecipeLike, load_recipe
from gecforge.pipelines.records import column_name
from gecforge.pipelines.staging import staged
from gecforge.pipelines.workers import Progress, running
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest

_BYTES_PER_WORKER = 6 << 20  # about a second's work, which is what a worker takes to start


@contextmanager
def _quietly() -> Iterator[None]:
    """Beam logs a traceback for every error, and through the root logger, which it would also configure."""
    logger, handler = logging.getLogger("apache_beam"), logging.NullHandler()
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logger.setLevel(level)
        logging.root.removeHandler(handler)


def build(
    inputs: PathLike | Iterable[PathLike] | None = None,
    *,
    out: PathLike,
    lang: str | None = None,
    recipe: RecipeLike = "default",
    size: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    shards: int | None = None,
    text_column: str = "text",
    encoding: str = "utf-8",
    source: str | None = None,
    license: str | None = None,
    dictionary: PathLike | None = None,
    overwrite: bool = False,
    beam_options: Sequence[str] = (),
    progress: Progress | None = None,
) -> Manifest:
    """Build a dataset in the folder `out` from files, folders and globs, or from the bundled sample.

    The arguments are the options of `gecforge build`. Raises GecforgeError for bad input.
    """
    for name, value in (("size", size), ("workers", workers), ("shards", shards)):
        if value is not None and value < 1:
            raise GecforgeError(f"{name} must be 1 or more, not {value}")
    loaded = load_recipe(recipe, lang, size=size)
    if inputs is None:
        inputs, source = language(loaded.lang).FOLDER / "data" / "sample.txt", source or "gecforge-sample"
    files, skipped = find_inputs(inputs)
    reused = None if dictionary is None else Path(dictionary).resolve()
    if reused:
        check_dictionary(reused, loaded)
    with staged(out, overwrite, files) as folder:
        column = column_name(text_column)
        job = Job(files, skipped, encoding, column, source, license, loaded, seed, shards, reused, folder)
        job.scratch.mkdir()
        useful = job.text_bytes * loaded.variants // _BYTES_PER_WORKER
        with running(job.token, loaded.lang, workers or min(loky.cpu_count(), useful), progress), _quietly():
            with warnings.catch_warnings(action="ignore"):  # about connectors of Beam's that we do not use
                from gecforge.pipelines.graph import run

            run(job, beam_options)
        shutil.rmtree(job.scratch)
        return Manifest.of(folder)
