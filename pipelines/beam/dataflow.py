"""Submit a build to Dataflow, say where it runs, keep two jobs from mixing, and cancel it on Ctrl-C."""

import hashlib
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, SetupOptions, WorkerOptions

from gecforge.pipelines.beam.job import Job
from gecforge.pipelines.beam.tasks.reading import FileTask
from gecforge.schemas.exceptions import GecforgeError, Interrupted, needing
from gecforge.schemas.stopping import delaying_exit
from gecforge.storage.paths import is_remote

_SUBMITTED = "dataflow-job.json"  # in the work folder: the last job that was given it
_CONSOLE = "https://console.cloud.google.com/dataflow/jobs"


class _Submitted(NamedTuple):
    id: str
    project: str
    region: str

    @property
    def console(self) -> str:
        return f"{_CONSOLE}/{self.region}/{self.id}?project={self.project}"

    @property
    def cancel_command(self) -> str:
        return f"gcloud dataflow jobs cancel {self.id} --project={self.project} --region={self.region}"


@contextmanager
def prepared(job: Job, files: Sequence[FileTask], options: PipelineOptions) -> Iterator[None]:
    """Check the job and complete its options. The wheel that they name lasts as long as the block."""
    with needing("gcp"):
        import google.cloud.storage  # noqa: F401 - Beam would only say that it knows no such runner

        from gecforge.pipelines.beam.worker_wheel import write_wheel

    for path in (*(task.file.path for task in files), job.draft.out.path, job.corpus.path):
        if not is_remote(path):
            raise GecforgeError(f"{path}: Dataflow's workers cannot reach a local path; use gs://")
    has_image = bool(options.view_as(WorkerOptions).sdk_container_image)
    for name, generator in job.generators.items():
        if hasattr(generator, "signature") and not has_image:  # It is loaded from files, and not pickled whole.
            raise GecforgeError(f"generator {name}: on Dataflow, its files must be in an --sdk_container_image")

    # Dataflow refuses a job while another of the same name is active, so two can never start on one output.
    cloud = options.view_as(GoogleCloudOptions)
    cloud.job_name = cloud.job_name or f"gecforge-{hashlib.sha256(job.draft.out.path.encode()).hexdigest()[:16]}"
    _refuse_if_running(job, options)

    setup = options.view_as(SetupOptions)
    with TemporaryDirectory() as folder:
        if not has_image and not setup.setup_file:
            setup.extra_packages = [*(setup.extra_packages or ()), str(write_wheel(Path(folder)))]
        yield


def _refuse_if_running(job: Job, options: PipelineOptions) -> None:
    """A job outlives a driver that was killed, and under another --job_name or region Dataflow would not notice."""
    from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult
    from apache_beam.runners.dataflow.internal.apiclient import DataflowApplicationClient
    from apache_beam.runners.runner import PipelineState
    from google.api_core.exceptions import GoogleAPIError, NotFound

    try:
        earlier = _Submitted(*json.loads(job.file(_SUBMITTED).read()))
    except FileNotFoundError:
        return
    where = {"project": earlier.project, "region": earlier.region}
    client = DataflowApplicationClient(PipelineOptions([], **options.get_all_options(drop_default=True) | where))
    try:
        # Without Beam's retries, which would wait for hours for a job that Dataflow has forgotten.
        state = type(client).get_job.__wrapped__(client, earlier.id).current_state
    except NotFound:
        return
    except GoogleAPIError as error:
        raise Interrupted(f"cannot tell whether Dataflow job {earlier.id} has ended: {error}") from None
    if not PipelineState.is_terminal(DataflowPipelineResult.api_jobstate_to_pipeline_state(state)):
        raise Interrupted(
            f"{job.draft.shown}: Dataflow job {earlier.id} is still building it ({earlier.console}); "
            f"wait for it, or run: {earlier.cancel_command}"
        )


def run(pipeline: beam.Pipeline, job: Job) -> Any:
    """Submit the job and wait for it."""
    cloud = pipeline.options.view_as(GoogleCloudOptions)
    try:
        result = pipeline.run()
    except KeyboardInterrupt:
        _say(f"Stopped while submitting {cloud.job_name}. If it started, cancel it: {_CONSOLE}?project={cloud.project}")
        raise
    if not getattr(result, "has_job", False):  # a dry run, or a template
        return result
    submitted = _Submitted(result.job_id(), cloud.project, cloud.region)
    try:
        _say(f"Dataflow job {submitted.id}: {submitted.console}")
        job.file(_SUBMITTED).write(json.dumps(submitted).encode())
        result.wait_until_finish()
    except KeyboardInterrupt:
        with delaying_exit():
            # First the command, in case the request fails or a second Ctrl-C cuts it short.
            _say(f"Cancelling Dataflow job {submitted.id}. If no confirmation follows, run: {submitted.cancel_command}")
            result.cancel()
            _say("Dataflow is cancelling the job.")
        raise
    return result


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
