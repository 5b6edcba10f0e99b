"""`gecforge.build`: start the workers, and have the driver run the job.

This module imports little, so that the workers start while the driver imports Beam.
"""

import inspect
import logging
import re
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import ParamSpec

import loky

from gecforge.pipelines.beam.local_pool import running
from gecforge.pipelines.beam.models import proofreader_of
from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.readers.files import Input, find_inputs, text_bytes
from gecforge.schemas.build_options import BuildOptions, StoredModel
from gecforge.schemas.exceptions import GecforgeError
from gecforge.schemas.manifest import Manifest
from gecforge.storage.ownership import work_folder
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

_BYTES_PER_WORKER = 6 << 20  # about a second's work, which is what a worker takes to start
_BYTES_PER_PROOFREADER = 3 << 19  # A model takes many seconds over one chunk, so each is worth a worker.
_CORPUS_FOLDER = re.compile(r"(([0-9a-f]{24})-[0-9a-f]{8})/")  # a key of corpus_cache.py, and its checksum
Arguments = ParamSpec("Arguments")


def _with_arguments_of(
    options: Callable[Arguments, BuildOptions],
) -> Callable[[Callable[[BuildOptions], Manifest]], Callable[Arguments, Manifest]]:
    """Let a function of one options object be called with that object's fields, as editors and help() also see."""

    def decorate(function: Callable[[BuildOptions], Manifest]) -> Callable[Arguments, Manifest]:
        @wraps(function)
        def call(*positional: Arguments.args, **keywords: Arguments.kwargs) -> Manifest:
            return function(options(*positional, **keywords))

        call.__signature__ = inspect.signature(options).replace(return_annotation=Manifest)  # type: ignore[attr-defined]
        return call

    return decorate


@_with_arguments_of(BuildOptions)
def build(options: BuildOptions) -> Manifest:
    """Build a dataset in the folder `out` from files, folders and globs, or from the bundled sample.

    The keywords are the options of `gecforge build`. Raises GecforgeError for bad input.
    """
    flags = _beam_flags(options)
    runner = RunnerKind.of(flags)
    files, skipped = ([], []) if options.inputs is None else _corpus_files(options.inputs)
    proofreader = None if options.proofread is None else proofreader_of(options.proofread)
    token = uuid.uuid4().hex
    with running(token, _workers(options, proofreader, runner, files), options.progress) as run, _quietly():
        stamps = run.pool.map(Input.stamp, files) if run.pool else map(Input.stamp, files)
        with warnings.catch_warnings(action="ignore"):  # about connectors of Beam's that we do not use
            from gecforge.pipelines.beam.driver import drive

        return drive(options, proofreader, flags, dict(zip(files, stamps, strict=True)), skipped, token)


def _corpus_files(inputs: PathLike | Iterable[PathLike]) -> tuple[list[Input], list[str]]:
    """Find the inputs, without the cleaned corpora of a --cache that lies among the inputs."""
    found, skipped = find_inputs(inputs)
    files = [file for file in found if not _is_cached(file)]
    if not files:
        raise GecforgeError(f"{found[0].shown}: is part of gecforge's cache; name the text itself")
    return files, skipped


def _is_cached(file: Input) -> bool:
    return any(work_folder(Place(""), key).name == name for name, key in _CORPUS_FOLDER.findall(file.path))


def _beam_flags(options: BuildOptions) -> list[str]:
    flags = list(options.beam_options)
    if not options.dask:
        return flags
    flags = ["--runner=DaskRunner", f"--dask_client_address={options.dask}", *flags]
    if RunnerKind.of(flags).name != "dask":
        raise GecforgeError("--dask and --runner name different runners; give one")
    return flags


def _workers(options: BuildOptions, proofreader: StoredModel | None, runner: RunnerKind, files: Sequence[Input]) -> int:
    """The size of the local pool."""
    if runner.is_local:
        needed = text_bytes(files) // (_BYTES_PER_PROOFREADER if proofreader else _BYTES_PER_WORKER)
        limits = [model.most_workers for model in (options.backtranslator, proofreader) if model]
        return options.workers or min(needed, loky.cpu_count(), *limits)
    if options.workers:
        raise GecforgeError(f"--workers is for a local build, and the {runner.name} runner has its own; leave it out")
    return 0


@contextmanager
def _quietly() -> Iterator[None]:
    """Beam logs a traceback for every error, and through the root logger, which it would also configure."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    handler = logging.NullHandler()
    logger.setLevel(logging.CRITICAL)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logger.setLevel(level)
        logging.root.removeHandler(handler)
