"""The build in the shape that it has on Dataflow, and the driver's dealings with that service."""

import socket
import zipfile

import apache_beam as beam
import google.auth
import pytest
from apache_beam.internal.gcp import auth
from apache_beam.options.pipeline_options import GoogleCloudOptions
from apache_beam.runners.dataflow.dataflow_runner import DataflowPipelineResult
from apache_beam.runners.dataflow.internal import apiclient
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from conftest import DOCUMENTS, ZH_DOCUMENTS, write
from google.api_core import exceptions
from google.cloud import dataflow as api
from stand_ins.gcs import cloud_storage
from test_proofreading import FOUND, Scripted

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.beam import corpus_cache, job, runners

pytestmark = pytest.mark.slow  # These tests start servers, and run many builds.

DATAFLOW = [
    "--runner=DataflowRunner",
    "--no_auth",
    "--project=test-project",
    "--region=us-central1",
    "--temp_location=gs://test-bucket/t",
    "--staging_location=gs://test-bucket/s",
    "--experiments=disable_logging_submission_environment",
]


class InProcessRunner(FnApiRunner):
    """Under a name that gecforge does not know, Beam's own runner gets the pipeline of any portable runner."""


PORTABLE = [f"--runner={__name__}.InProcessRunner"]


@pytest.fixture(scope="module")
def server():
    with cloud_storage() as started:
        for at in range(2):
            started.put(f"data/in/{at}.txt", "\n".join(DOCUMENTS[at::2]).encode())
        yield started


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """Python may connect to nothing. The stand-in store is reached by Arrow's own client."""

    def refuse(*arguments, **options):
        raise SystemExit("a connection was attempted")  # Beam swallows ordinary exceptions.

    for owner, name in ((auth, "get_service_credentials"), (google.auth, "default"), (socket.socket, "connect")):
        monkeypatch.setattr(owner, name, refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(job, "_PARTITION_BYTES", 4000)


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "lang, documents, options, widest", [("vi", DOCUMENTS, {}, 64), ("zh", ZH_DOCUMENTS, {"size": 60}, 2)]
)
def test_it_gives_the_files_of_a_local_build_and_spills_nothing(
    server, tmp_path, monkeypatch, lang, documents, options, widest
):
    monkeypatch.setattr(job, "_WIDEST_SHUFFLE", widest)
    monkeypatch.setattr(corpus_cache, "_SMALLEST_KEPT", 0)
    for at in range(3):
        server.put(f"data/{lang}/in/{at}.txt", write(tmp_path / f"in/{at}.txt", documents[at::2]).read_bytes())
    local = gecforge.build(tmp_path / "in", out=tmp_path / "out", lang=lang, **options)
    server.forget_requests()
    assert local == gecforge.build(
        f"gs://data/{lang}/in", out=f"gs://data/{lang}/out", lang=lang, beam_options=PORTABLE, **options
    )
    assert server.files(f"data/{lang}/out") == files_in(tmp_path / "out")
    assert {name.partition("/")[0] for name in server.files(f"data/{lang}")} == {"in", "out"}
    assert not [request for request in server.requests if "/spill/" in request.path or "/chunks/" in request.path]


def test_it_gives_the_found_errors_of_a_local_build_and_dataflow_needs_an_image_for_the_model(server, tmp_path):
    source = write(tmp_path / "in.txt", [*FOUND, *DOCUMENTS[:20]])
    server.put("data/mined/in.txt", source.read_bytes())
    options = {"out": "gs://data/mined/out", "proofread": Scripted()}
    with pytest.raises(GecforgeError, match="--proofread: on Dataflow, its files must be in an --sdk_container_image"):
        gecforge.build("gs://data/mined/in.txt", beam_options=[*DATAFLOW, "--dry_run=True"], **options)
    assert gecforge.build("gs://data/mined/in.txt", beam_options=PORTABLE, **options).found_rows
    gecforge.build(source, out=tmp_path / "out", proofread=Scripted())
    assert server.files("data/mined/out") == files_in(tmp_path / "out")


def test_requests_grow_with_the_files_and_not_with_their_product(server, monkeypatch):
    def requests(files, partitions):
        folder = f"data/grow-{files}-{partitions}"
        for at in range(files):
            server.put(f"{folder}/in/{at}.txt", "\n".join(DOCUMENTS[at::files]).encode())
        monkeypatch.setattr(job, "_PARTITION_BYTES", len("\n".join(DOCUMENTS).encode()) // partitions + 1)
        server.forget_requests()
        gecforge.build(f"gs://{folder}/in", out=f"gs://{folder}/out", beam_options=PORTABLE)
        return len(server.requests)

    few = requests(2, 2)
    for_files = requests(10, 2) - few
    for_partitions = requests(2, 10) - few
    assert 0 < for_files <= 8 * 10 and 0 < for_partitions <= 8 * 30
    assert requests(10, 10) - few <= for_files + for_partitions + 10


def test_the_job_clears_up_without_its_driver(server, monkeypatch):
    run = runners.run

    def then_die(*arguments):
        run(*arguments)
        seen.update(server.files("data/alone"))
        raise KeyboardInterrupt

    seen = {}
    monkeypatch.setattr(runners, "run", then_die)
    with pytest.raises(KeyboardInterrupt):
        gecforge.build("gs://data/in", out="gs://data/alone/out", beam_options=PORTABLE)
    assert "out/manifest.json" in seen and all(name.startswith("out/") for name in seen)


def test_a_stopped_job_goes_on_from_its_corpus(server):
    def stop(step, share):
        if step == "Inject":
            raise KeyboardInterrupt

    ran = set()
    with pytest.raises(KeyboardInterrupt):
        gecforge.build("gs://data/in", out="gs://data/again/out", beam_options=PORTABLE, progress=stop)
    gecforge.build(
        "gs://data/in", out="gs://data/again/out", beam_options=PORTABLE, progress=lambda step, _: ran.add(step)
    )
    assert ran == {"Inject"} and all(name.startswith("out/") for name in server.files("data/again"))


@pytest.mark.parametrize("flags", [[], PORTABLE])
def test_counters_move_in_the_steps_that_count(tmp_path, monkeypatch, flags):
    results = []
    run = runners.run
    monkeypatch.setattr(runners, "run", lambda *arguments: results.append(run(*arguments)))
    inputs = [write(tmp_path / "a.txt", DOCUMENTS), write(tmp_path / "b.txt", DOCUMENTS[:1])]
    manifest = gecforge.build(inputs, out=tmp_path / "out", beam_options=flags)
    counters = {
        (counter.key.step.partition("/")[0], counter.key.metric.name): counter.committed
        for counter in results[0].metrics().query()["counters"]
    }
    assert counters["Clean", "documents"] == manifest.documents
    assert counters["Deduplicate", "dropped-duplicate"] == manifest.dropped["duplicate"].count == 4
    assert counters["Inject", "train-rows"] == manifest.splits["train"].rows


def test_the_job_is_built_offline(server, monkeypatch):
    seen = {}
    run = beam.Pipeline.run

    def watched(pipeline, *arguments):
        [wheel] = pipeline.options.get_all_options()["extra_packages"]
        seen["files"] = zipfile.ZipFile(wheel).namelist()
        seen["result"] = run(pipeline, *arguments)
        return seen["result"]

    monkeypatch.setattr(beam.Pipeline, "run", watched)
    flags = [*DATAFLOW, "--dry_run=True"]
    with pytest.raises(GecforgeError, match="the job ended without a dataset"):
        gecforge.build("gs://data/in", out="gs://data/flow", beam_options=flags)
    transforms = seen["result"].job.proto_pipeline.components.transforms.values()
    names = {transform.unique_name.partition("/")[0] for transform in transforms}
    assert {"Read", "Clean", "Shuffle", "Deduplicate", "Sum", "Dictionary", "Inject", "Manifest", "Clear"} <= names
    assert "gecforge/pipelines/languages/zh/data/patterns.toml" in seen["files"]
    with pytest.raises(GecforgeError, match="workers cannot reach a local path"):
        gecforge.build(out="gs://data/flow", beam_options=flags)


class Jobs:
    """Dataflow's jobs service, behind Beam's real client. Names are unique among a region's active jobs."""

    def __init__(self):
        self.jobs = {}
        self.api_endpoint = "stand-in"
        self.first_state = api.JobState.JOB_STATE_RUNNING

    def create_job(self, request):
        for (region, _), other in self.jobs.items():
            is_active = other.current_state != api.JobState.JOB_STATE_CANCELLED
            if is_active and (region, other.name) == (request.location, request.job.name):
                return other
        created = api.Job(
            id=f"job-{len(self.jobs) + 1}",
            name=request.job.name,
            client_request_id=request.job.client_request_id,
            current_state=self.first_state,
        )
        self.jobs[request.location, created.id] = created
        return created

    def get_job(self, request):
        if (request.location, request.job_id) not in self.jobs:
            raise exceptions.NotFound("no such job in this region")
        return self.jobs[request.location, request.job_id]

    def update_job(self, request):
        self.get_job(request).current_state = request.job.requested_state


class Killed(BaseException):
    """The driver dies with no chance to cancel."""


@pytest.fixture
def service(monkeypatch):
    jobs = Jobs()
    monkeypatch.setattr(api, "JobsV1Beta3Client", lambda **_: jobs)
    for client in ("MessagesV1Beta3Client", "MetricsV1Beta3Client"):
        monkeypatch.setattr(api, client, lambda **_: None)
    # Staging the wheel and looking at its bucket are Beam's own business.
    monkeypatch.setattr(apiclient.DataflowApplicationClient, "create_job_description", lambda *_: None)
    monkeypatch.setattr(GoogleCloudOptions, "_warn_if_soft_delete_policy_enabled", lambda *_: None)

    def submit(out, ending, *flags, **options):
        def wait(result):
            raise ending

        monkeypatch.setattr(DataflowPipelineResult, "wait_until_finish", wait)
        gecforge.build("gs://data/in", out=out, beam_options=[*DATAFLOW, *flags], **options)

    jobs.submit = submit
    return jobs


def test_a_job_shows_its_address_and_ctrl_c_cancels_it(server, service, capsys):
    for number in (1, 2):
        with pytest.raises(KeyboardInterrupt):
            service.submit("gs://data/cancelled", KeyboardInterrupt)
        address = f"https://console.cloud.google.com/dataflow/jobs/us-central1/job-{number}?project=test-project"
        assert address in capsys.readouterr().err
        assert service.jobs["us-central1", f"job-{number}"].current_state == api.JobState.JOB_STATE_CANCELLED


def test_a_job_that_has_not_started_yet_is_cancelled_too_and_a_failure_is_told(server, service, capsys):
    service.first_state = api.JobState.JOB_STATE_PENDING
    with pytest.raises(KeyboardInterrupt):
        service.submit("gs://data/pending", KeyboardInterrupt, "--region=asia-southeast1", "--job_name=mine")
    assert "/jobs/asia-southeast1/job-1?project=test-project" in capsys.readouterr().err
    assert service.jobs["asia-southeast1", "job-1"].current_state == api.JobState.JOB_STATE_CANCELLED
    with pytest.raises(GecforgeError, match="the dataflow job failed: no quota"):
        service.submit("gs://data/pending", RuntimeError("no quota"))


def test_a_running_job_keeps_its_folder_and_no_other_build_races_it(server, service):
    with pytest.raises(Killed):
        service.submit("gs://data/busy/out", Killed)
    before = server.files("data/busy")
    still_running = r"job-1 is still building it .* gcloud dataflow jobs cancel job-1"
    for flags, options, message in [
        (["--regoin=x"], {}, "unknown option --regoin"),
        (["--project="], {}, "project"),
        ([], {"workers": 2}, "--workers is for a local build"),
        ([], {}, still_running),
        (["--job_name=another", "--region=europe-west1"], {}, still_running),
        (["--job_name=another"], {"seed": 1}, still_running),
        (["--runner=DirectRunner"], {"size": 20, "overwrite": True}, still_running),
    ]:
        with pytest.raises(GecforgeError, match=message):
            service.submit("gs://data/busy/out", Killed, *flags, **options)
        assert server.files("data/busy") == before and len(service.jobs) == 1

    service.jobs["us-central1", "job-1"].current_state = api.JobState.JOB_STATE_CANCELLED
    service.submit("gs://data/busy/out", Killed, "--runner=DirectRunner", size=20)
    assert before.items() < server.files("data/busy").items()


def test_a_job_that_dataflow_refuses_leaves_nothing(server, service, monkeypatch):
    with pytest.raises(Killed):
        service.submit("gs://data/first/out", Killed, "--job_name=taken")
    with pytest.raises(GecforgeError, match="already active job named taken"):
        service.submit("gs://data/refused/out", Killed, "--job_name=taken")

    def deny(request):
        raise exceptions.PermissionDenied("no such project")

    monkeypatch.setattr(service, "create_job", deny)
    with pytest.raises(GecforgeError, match="Dataflow refused the job: 403 no such project"):
        service.submit("gs://data/refused/out", Killed, "--project=test-porject")
    assert server.files("data/refused") == {}


def test_a_download_that_breaks_off_costs_no_work(server):
    server.fail("read", "data/in/1.txt")
    try:
        with pytest.raises(GecforgeError, match=r"in/1\.txt"):
            gecforge.build("gs://data/in", out="gs://data/broken/out")
    finally:
        server.mend()
    assert any("/done/Clean/" in name for name in server.files("data/broken"))
