"""Run the build's pipeline on the runner that its options name, and mend what each runner needs."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import Any, NoReturn

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from gecforge.pipelines.beam import dataflow
from gecforge.pipelines.beam.graph import wire
from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.runner_kinds import RunnerKind
from gecforge.pipelines.beam.tasks.reading import FileTask
from gecforge.schemas.exceptions import GecforgeError, Interrupted, needing
from gecforge.storage.paths import PathLike
from gecforge.storage.places import Place

_DASK_RUNNER = "apache_beam.runners.dask.dask_runner.DaskRunner"
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60  # A cluster that has just been started may have no worker yet.


@contextmanager
def checked_pipeline(
    flags: Sequence[str], out: PathLike, reached: Iterable[Place], stored: Sequence[str]
) -> Iterator[beam.Pipeline]:
    """An empty pipeline whose runner has accepted the flags and the job. Nothing is written that outlasts the block.

    `reached` are the other files and folders that the workers must reach. `stored` names the generators and
    models that they load from files.
    """
    runner = RunnerKind.of(flags)
    # Left to choose, Beam's direct runner would download a program.
    chosen_runner = {"local": FnApiRunner(), "dask": _DASK_RUNNER}.get(runner.name)
    with ExitStack() as held:
        options = _dask_options(flags, held) if runner.name == "dask" else _options(["--no_save_main_session", *flags])
        if runner.name == "dataflow":
            held.enter_context(dataflow.prepared(options, Place.of(out), reached, stored))
        try:
            pipeline = beam.Pipeline(chosen_runner, options)
        except (ValueError, ImportError) as error:
            raise GecforgeError(f"Beam options: {' '.join(str(error).split())}") from None
        held.callback(shutil.rmtree, pipeline.local_tempdir, ignore_errors=True)  # Beam deletes it only after a run.
        dataflow.refuse_if_running(out, options)
        yield pipeline


def run(pipeline: beam.Pipeline, job: Job, files: Sequence[FileTask]) -> Any:
    """Run the build to its end, and give Beam's result."""
    on_cluster = _on_dask(pipeline.options) if job.runner.name == "dask" else nullcontext()
    with on_cluster, _original_errors(job):
        wire(pipeline, job, files)
        if job.runner.name == "dataflow":
            return dataflow.run(pipeline, job)
        result = pipeline.run()
        result.wait_until_finish()
        return result


def _options(flags: Sequence[str]) -> PipelineOptions:
    """Beam alone would ignore a flag that it does not know, and end the program over a bad value."""

    def refuse(message: str) -> NoReturn:
        raise GecforgeError(f"Beam options: {message}")

    def parse_strictly(parser: Any) -> None:
        parser.error = refuse
        if unknown := parser.parse_known_args(flags)[1]:
            refuse(f"unknown option {unknown[0].partition('=')[0]}")

    PipelineOptions([]).get_all_options(add_extra_args_fn=parse_strictly)
    return PipelineOptions(list(flags))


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


def _dask_options(flags: Sequence[str], held: ExitStack) -> PipelineOptions:
    """Return the options for a scheduler that answers. It can be reached until `held` is closed."""
    with needing("dask"):
        import distributed
        from apache_beam.runners.dask.dask_runner import DaskOptions

        from gecforge.pipelines.beam.dask_cluster import reaching

    if not any(flag.startswith(("--dask_npart", "--dask_partition")) for flag in flags):
        flags = [*flags, "--dask_partition_size=1"]  # A partition for each lane, or one worker would do everything.
    options = _options(flags)
    address = options.view_as(DaskOptions).address
    scheduler_file = options.view_as(DaskOptions).scheduler_file
    scheduler = address or scheduler_file
    if not scheduler:
        raise GecforgeError("Dask needs a scheduler: start one with `gecforge cluster`, and pass --dask ADDRESS")
    if address:
        address = options.view_as(DaskOptions).address = held.enter_context(reaching(address))
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        with distributed.Client(address, scheduler_file=scheduler_file, timeout=_CONNECT_SECONDS) as client:
            client.wait_for_workers(1, _WORKER_SECONDS)
    except (OSError, ValueError):
        raise GecforgeError(f"{scheduler}: no Dask scheduler with a worker answers there") from None
    return options


@contextmanager
def _on_dask(options: PipelineOptions) -> Iterator[None]:
    import distributed
    from apache_beam.runners.dask.dask_runner import DaskOptions

    scheduler = options.view_as(DaskOptions).address or options.view_as(DaskOptions).scheduler_file
    try:
        yield
    except (distributed.KilledWorker, distributed.CancelledError) as error:
        raise Interrupted(f"{scheduler}: the cluster lost the job ({type(error).__name__}); run it again") from None
    finally:
        # Beam leaves its client open, and with it the job, even after Ctrl-C.
        with suppress(ValueError):
            distributed.default_client().close()
