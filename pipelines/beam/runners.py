"""Choose a Beam runner from a build's options, and mend what it needs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions, SetupOptions, StandardOptions, WorkerOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from gecforge.pipelines.beam.job import Job
from gecforge.schemas.exceptions import GecforgeError, Interrupted, needing
from gecforge.storage.paths import is_remote

_DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
_WAIT_SECONDS = 60


def runner_of(beam_options: Sequence[str]) -> str:
    """local, dask, dataflow, or another's name. Left to choose, Beam's direct runner would download a program."""
    named = PipelineOptions(list(beam_options)).view_as(StandardOptions).runner or "direct"
    name = named.rpartition(".")[2].lower().removesuffix("runner")
    return "local" if name in ("direct", "fnapi") else name


def _options(flags: Sequence[str]) -> PipelineOptions:
    options = PipelineOptions(list(flags))
    if unknown := options.get_all_options(retain_unknown_options=True).keys() - options.get_all_options().keys():
        raise GecforgeError(f"Beam options: unknown option --{min(unknown)}")
    return options


def _pipeline(runner: object, options: PipelineOptions) -> beam.Pipeline:
    try:
        return beam.Pipeline(runner, options)
    except (ValueError, ImportError) as error:
        raise GecforgeError(f"Beam options: {error}") from None


@contextmanager
def _on_dask(flags: Sequence[str]) -> Iterator[beam.Pipeline]:
    with needing("dask"):
        import distributed
        from apache_beam.runners.dask.dask_runner import DaskOptions

    # Each lane must be a partition of its own, or one worker would do everything.
    own = (
        []
        if any(flag.startswith(("--dask_npart", "--dask_partition")) for flag in flags)
        else ["--dask_partition_size=1"]
    )
    options = _options([*flags, *own])
    address, file = options.view_as(DaskOptions).address, options.view_as(DaskOptions).scheduler_file
    if not address and not file:
        raise GecforgeError("Dask needs a scheduler: start one with `gecforge cluster`, and pass --dask ADDRESS")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with distributed.Client(address, scheduler_file=file, timeout=10) as client:
            client.wait_for_workers(1, _WAIT_SECONDS)
    except (OSError, ValueError):
        raise Interrupted(f"{address or file}: no Dask scheduler with a worker answers there") from None
    try:
        yield _pipeline(_DASK_RUNNER, options)
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise Interrupted(
            f"{address or file}: the cluster lost the job ({type(error).__name__}); run it again"
        ) from None
    finally:
        # Beam leaves its client open, and with it the job, even after Ctrl-C.
        with suppress(ValueError):
            distributed.default_client().close()


@contextmanager
def _on_dataflow(job: Job, flags: Sequence[str]) -> Iterator[beam.Pipeline]:
    with needing("gcp"):
        import google.cloud.storage  # noqa: F401 - Beam would only say that it knows no such runner

        from gecforge.pipelines.beam.packaging import own_wheel

    for path in (*(file.path for file in job.inputs), job.draft.out.path, job.corpus.path):
        if not is_remote(path):
            raise GecforgeError(f"{path}: Dataflow's workers cannot reach a local path; use gs://")
    options = _options(["--no_save_main_session", *flags])
    setup, has_image = options.view_as(SetupOptions), options.view_as(WorkerOptions).sdk_container_image
    if job.error_model and not has_image:
        raise GecforgeError(f"{job.error_model.folder}: on Dataflow, this model must be in an --sdk_container_image")
    with TemporaryDirectory() as folder:
        if not has_image and not setup.setup_file:
            setup.extra_packages = [*(setup.extra_packages or ()), str(own_wheel(Path(folder)))]
        yield _pipeline(None, options)


def new_pipeline(job: Job, flags: Sequence[str]) -> AbstractContextManager[beam.Pipeline]:
    runner = runner_of(flags)
    if runner == "dask":
        return _on_dask(flags)
    if runner == "dataflow":
        return _on_dataflow(job, flags)
    return nullcontext(_pipeline(FnApiRunner() if runner == "local" else None, _options(flags)))
