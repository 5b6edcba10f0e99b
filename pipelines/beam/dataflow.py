"""Submit a build to Dataflow, say where it runs, keep two jobs from mixing, and cancel it on Ctrl-C."""

import hashlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions, SetupOptions, WorkerOptions

from gecforge.pipelines.beam.job import Job
from gecforge.schemas.exceptions import GecforgeError, needing
from gecforge.schemas.stopping import delaying_exit
from gecforge.storage.dataset import DATASET
from gecforge.storage.paths import PathLike, is_remote
from gecforge.storage.places import Place, cause_of
from gecforge.storage.staging import saved_work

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
def prepared(options: PipelineOptions, out: Place, reached: Iterable[Place], stored: Sequence[str]) -> Iterator[None]:
    """Check the job and complete its options. The wheel that they name lasts as long as the block."""
    with needing("gcp"):
        import google.cloud.storage  # noqa: F401 - Beam would only say that it knows no such runner

        from gecforge.pipelines.beam.worker_wheel import write_wheel

    for place in (*reached, out):
        if not place.is_remote:
            raise GecforgeError(f"{place}: Dataflow's workers cannot reach a local path; use gs://")
    has_image = bool(options.view_as(WorkerOptions).sdk_container_image)
    if stored and not has_image:
        raise GecforgeError(f"{stored[0]}: on Dataflow, its files must be in an --sdk_container_image")

    # Dataflow refuses a job while another of the same name is active, so two can never start on one output.
    cloud = options.view_as(GoogleCloudOptions)
    cloud.job_name = cloud.job_name or f"gecforge-{hashlib.sha256(out.path.encode()).hexdigest()[:16]}"

    setup = options.view_as(SetupOptions)
    with TemporaryDirectory() as folder:
        if not has_image and not setup.setup_file:
            setup.extra_packages = [*(setup.extra_packages or ()), str(write_wheel(Path(folder)))]
        yield


def refuse_if_running(out: PathLike, options: PipelineOptions) -> None:
    """Refuse a build into `out`, with any options and on any runner, while an earlier job is still building it.

    A job outlives a driver that was killed, and under another --job_name or region Dataflow would not notice.
    """
    if not is_remote(out):
        return
    try:
        records = [work / _SUBMITTED for work in saved_work(out, DATASET)]
        jobs = {record: _Submitted(*json.loads(record.read())) for record in records if record.size()}
    except OSError as error:
        raise GecforgeError(f"{out}: cannot write: {cause_of(error)}") from None
    for record, earlier in jobs.items():
        if _is_running(earlier, record, options):
            raise GecforgeError(
                f"{out}: Dataflow job {earlier.id} is still building it ({earlier.console}); "
                f"wait for it, or run: {earlier.cancel_command}"
            )


def _is_running(job: _Submitted, record: Place, options: PipelineOptions) -> bool:
    with needing("gcp"):
        from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult
        from apache_beam.runners.dataflow.internal.apiclient import DataflowApplicationClient
        from apache_beam.runners.runner import PipelineState
        from google.api_core.exceptions import GoogleAPIError, NotFound
        from google.auth.exceptions import GoogleAuthError

    where = {"project": job.project, "region": job.region}
    try:
        client = DataflowApplicationClient(PipelineOptions([], **options.get_all_options(drop_default=True) | where))
        # Without Beam's retries, which would wait for hours for a job that Dataflow has forgotten.
        state = type(client).get_job.__wrapped__(client, job.id).current_state
    except NotFound:
        return False
    except (GoogleAPIError, GoogleAuthError) as error:
        raise GecforgeError(
            f"cannot tell whether Dataflow job {job.id} has ended: {error}; if it has, delete {record}"
        ) from None
    return not PipelineState.is_terminal(DataflowPipelineResult.api_jobstate_to_pipeline_state(state))


def run(pipeline: beam.Pipeline, job: Job) -> Any:
    """Submit the job and wait for it."""
    from apache_beam.runners.dataflow.internal.apiclient import DataflowJobAlreadyExistsError
    from google.api_core.exceptions import ClientError
    from google.auth.exceptions import GoogleAuthError

    cloud = pipeline.options.view_as(GoogleCloudOptions)
    try:
        result = pipeline.run()
    except KeyboardInterrupt:
        _say(f"Stopped while submitting {cloud.job_name}. If it started, cancel it: {_CONSOLE}?project={cloud.project}")
        raise
    except (ClientError, DataflowJobAlreadyExistsError, GoogleAuthError) as error:
        # After any other error a job may have started, and must keep its folder.
        raise GecforgeError(f"Dataflow refused the job: {error}") from None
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
