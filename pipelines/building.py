"""`gecforge.build`: check the request, run the pipeline, and move the dataset into place."""

import logging
import shutil
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import loky

from gecforge.pipelines.inputs import PathLike, find_inputs, text_bytes
from gecforge.pipelines.workers import Progress, running, stop_workers
from gecforge.schemas.errors import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.schemas.recipe import Recipe
from gecforge.schemas.staging import Kind, staged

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
    recipe: PathLike | Recipe = "default",
    size: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    shards: int | None = None,
    text_column: str = "text",
    encoding: str = "utf-8",
    source: str | None = None,
    license: str | None = None,
    dictionary: PathLike | None = None,
    exclude: PathLike | Iterable[PathLike] = (),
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
    files, skipped = ([], []) if inputs is None else find_inputs(inputs)
    token, useful = uuid.uuid4().hex, text_bytes(files) // _BYTES_PER_WORKER
    with running(token, workers or min(loky.cpu_count(), useful), progress), _quietly():
        # Imported only now, so that the workers start meanwhile.
        from gecforge.pipelines.dictionaries import check_dictionary
        from gecforge.pipelines.exclusion import excluded_keys
        from gecforge.pipelines.job import Job
        from gecforge.pipelines.languages.protocol import language
        from gecforge.pipelines.recipes import load_recipe
        from gecforge.pipelines.records import column_name

        loaded, column = load_recipe(recipe, lang, size=size), column_name(text_column)
        if inputs is None:
            files, _ = find_inputs(language(loaded.lang).FOLDER / "data" / "sample.txt")
            source = source or "gecforge-sample"
        reused = None if dictionary is None else Path(dictionary).resolve()
        if reused:
            check_dictionary(reused, loaded)
        keys, tests = excluded_keys(exclude, language(loaded.lang), encoding)
        with staged(out, Kind("dataset", Manifest.of), overwrite, [file.path for file in files + tests]) as folder:
            with warnings.catch_warnings(action="ignore"):  # about connectors of Beam's that we do not use
                from gecforge.pipelines.graph import run

            job = Job(
                files, skipped, encoding, column, source, license, loaded, seed, shards, reused, keys, folder, token
            )
            job.scratch.mkdir()
            try:
                run(job, beam_options)
            finally:
                stop_workers(token)  # before their folder is moved or removed
            shutil.rmtree(job.scratch)
            return Manifest.of(folder)
