"""Run the build's pipeline on the runner that its options name, and mend what each runner needs."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from gecforge.pipelines.beam import dataflow
from gecforge.pipelines.beam.graph import wire
from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.tasks.reading import FileTask
from gecforge.schemas.exceptions import GecforgeError, Interrupted, needing

_DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # A cluster that has just been started may have no worker yet.


def run(job: Job, files: Sequence[FileTask], flags: Sequence[str]) -> Any:
    """Run the build to its end, and give Beam's result."""

    def pipeline_on(runner: object, options: PipelineOptions) -> beam.Pipeline:
        try:
            pipeline = beam.Pipeline(runner, options)
        except (ValueError, ImportError) as error:
            raise GecforgeError(f"Beam options: {error}") from None
        wire(pipeline, job, files)
        return pipeline

    if job.runner.name == "dask":
        with _dask_options(flags) as options, _original_errors(job):
            return _finished(pipeline_on(_DASK_RUNNER, options))
    options = _options(["--no_save_main_session", *flags])
    if job.runner.name == "dataflow":
        with dataflow.prepared(job, files, options), _original_errors(job):
            return dataflow.run(pipeline_on(None, options), job)
    # Left to choose, Beam's direct runner would download a program.
    with _original_errors(job):
        return _finished(pipeline_on(FnApiRunner() if job.runner.is_local else None, options))


def _finished(pipeline: beam.Pipeline) -> Any:
    result = pipeline.run()
    result.wait_until_finish()
    return result


def _options(flags: Sequence[str]) -> PipelineOptions:
    options = PipelineOptions(list(flags))
    if unknown := options.get_all_options(retain_unknown_options=True).keys() - options.get_all_options().keys():
        raise GecforgeError(f"Beam options: unknown option --{min(unknown)}")
    return options


@contextmanager
def _original_errors(job: Job) -> Iterator[None]:
    """Beam adds a step's name to an error, and makes a RuntimeError of a full disk or of Ctrl-C."""
    try:
        yield
    except Exception as error:
        original: BaseException = error
        while "[while running" in str(original) and original.__context__:
            original = original.__context__
        if job.runner.shuffles_in_memory or isinstance(original, GecforgeError | KeyboardInterrupt):
            raise original from original.__cause__
        raise Interrupted(f"the {job.runner.name} job failed: {original}") from None


@contextmanager
def _dask_options(flags: Sequence[str]) -> Iterator[PipelineOptions]:
    """For a scheduler that answers."""
    with needing("dask"):
        import distributed
        from apache_beam.runners.dask.dask_runner import DaskOptions

    if not any(flag.startswith(("--dask_npart", "--dask_partition")) for flag in flags):
        flags = [*flags, "--dask_partition_size=1"]  # A partition for each lane, or one worker would do everything.
    options = _options(flags)
    address = options.view_as(DaskOptions).address
    scheduler_file = options.view_as(DaskOptions).scheduler_file
    scheduler = address or scheduler_file
    if not scheduler:
        raise GecforgeError("Dask needs a scheduler: start one with `gecforge cluster`, and pass --dask ADDRESS")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with distributed.Client(address, scheduler_file=scheduler_file, timeout=_CONNECT_SECONDS) as client:
            client.wait_for_workers(1, _WORKER_SECONDS)
    except (OSError, ValueError):
        raise Interrupted(f"{scheduler}: no Dask scheduler with a worker answers there") from None
    try:
        yield options
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise Interrupted(f"{scheduler}: the cluster lost the job ({type(error).__name__}); run it again") from None
    finally:
        # Beam leaves its client open, and with it the job, even after Ctrl-C.
        with suppress(ValueError):
            distributed.default_client().close()
