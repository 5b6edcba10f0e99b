"""`gecforge.build`: check the request, run the pipeline, and move the dataset into place."""

import logging
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import loky

from gecforge.pipelines.beam.local_pool import Progress, running, stop_workers
from gecforge.pipelines.readers.files import PathLike, find_inputs, stamp_of, text_bytes
from gecforge.schemas.exceptions import GecforgeError, Interrupted
from gecforge.schemas.manifest import MANIFEST, Manifest
from gecforge.schemas.recipe import Recipe
from gecforge.storage.dataset import read_manifest
from gecforge.storage.places import Place
from gecforge.storage.staging import staged

if TYPE_CHECKING:
    from gecforge.pipelines.beam.job import ErrorModel

MOST_BAD_RECORDS = 10_000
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
    skip_bad: int = 0,
    backtranslator: "ErrorModel | None" = None,
    cache: PathLike | bool = True,
    dask: str | None = None,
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
    if not 0 <= skip_bad <= MOST_BAD_RECORDS:
        raise GecforgeError(f"skip_bad must be from 0 to {MOST_BAD_RECORDS:,}, not {skip_bad}")
    flags = [*(["--runner=DaskRunner", f"--dask_client_address={dask}"] if dask else []), *beam_options]
    files, skipped = ([], []) if inputs is None else find_inputs(inputs)
    token, useful = (
        uuid.uuid4().hex,
        0 if any("--runner" in flag for flag in flags) else text_bytes(files) // _BYTES_PER_WORKER,
    )
    with running(token, workers or min(loky.cpu_count(), useful), progress), _quietly():
        # Imported only now, so that the workers start meanwhile.
        with warnings.catch_warnings(action="ignore"):  # about connectors of Beam's that we do not use
            from gecforge.pipelines.beam.graph import run
        from gecforge.pipelines.beam.corpus_cache import corpus_place, key_of
        from gecforge.pipelines.beam.job import EXCLUDED_KEYS, GIVEN_DICTIONARY, Job, partitions_for
        from gecforge.pipelines.beam.runners import runner_of
        from gecforge.pipelines.generators.dictionary_files import given_dictionary
        from gecforge.pipelines.generators.recipes import load_recipe
        from gecforge.pipelines.languages.protocol import language
        from gecforge.pipelines.readers.documents import Reading
        from gecforge.pipelines.readers.records import column_name
        from gecforge.pipelines.stages.decontaminate import excluded_keys
        from gecforge.storage.dataset import DATASET

        loaded = load_recipe(recipe, lang or (backtranslator.lang if backtranslator else None), size=size)
        if backtranslator and backtranslator.lang != loaded.lang:
            raise GecforgeError(f"{backtranslator.folder}: the model is for {backtranslator.lang}, not {loaded.lang}")
        if inputs is None:
            files, _ = find_inputs(language(loaded.lang).FOLDER / "data" / "sample.txt")
            source, license = source or "gecforge-sample", license or "CC0 1.0"
        is_local = runner_of(flags) == "local"
        files = files if is_local else [replace(file, path=Place(file.path).resolved().path) for file in files]
        keys, tests = excluded_keys(exclude, language(loaded.lang), encoding)
        given = given_dictionary(Place.of(dictionary), loaded) if dictionary else {}
        given = {f"{GIVEN_DICTIONARY}/{name}": own for name, own in given.items()} | {EXCLUDED_KEYS: keys.tobytes()}
        reading = Reading(encoding, column_name(text_column), source, license, skip_bad > 0)
        stamps, partitions = list(map(stamp_of, files)), partitions_for(files)
        contents = sorted((file.name, stamp) for file, stamp in zip(files, stamps, strict=True))
        corpus_key = key_of(loaded.lang, contents, reading, partitions, given[EXCLUDED_KEYS])
        corpus, model = (
            corpus_place(corpus_key, cache, files, out, is_local),
            backtranslator and backtranslator.signature,
        )
        key = key_of(loaded.lang, corpus_key, corpus, files, skipped, loaded, seed, shards, skip_bad, given, model)
        kept = [file.path for file in files + tests] + [
            str(own) for own in (corpus, backtranslator and backtranslator.folder) if own
        ]
        with staged(out, DATASET, overwrite, kept, key) as draft:
            options = reading, skip_bad, loaded, seed, shards, backtranslator, partitions
            job = Job(files, stamps, skipped, *options, corpus or draft.work / "corpus", draft, token)
            for name, own in given.items():
                job.file(name).write(own)
            try:
                run(job, flags)
            finally:
                stop_workers(token)  # before their folder is moved or removed
            if (draft.folder / MANIFEST).size() is None:
                raise Interrupted(f"{out}: the job ended without a dataset. Can its workers write there?")
            return read_manifest(draft.folder)
