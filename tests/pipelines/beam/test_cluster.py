import os
import signal
import stat
import subprocess
import sys
import threading
import time
import zipfile
from importlib import metadata

import apache_beam as beam
import dask
import distributed
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import COMMAND, DOCUMENTS, SENTENCES, ZH_DOCUMENTS, files_of, rows_of, write
from distributed.comm.core import FatalCommClosedError
from packaging.requirements import Requirement
from stand_ins.s3 import s3

import gecforge
from gecforge import GecforgeError
from gecforge.pipelines.beam import corpus_cache, dask_cluster, job
from gecforge.pipelines.beam.worker_wheel import write_wheel
from gecforge.pipelines.readers.files import Input
from gecforge.storage.dataset import read_manifest
from gecforge.storage.places import Place

pytestmark = pytest.mark.slow  # These tests start a Dask cluster and servers.


@pytest.fixture(scope="module")
def store():
    """An S3 emulator on loopback, with made-up keys, so that nothing looks for real ones."""
    with s3({"data": "us-east-1"}):
        for at in range(2):
            Place(f"s3://data/in/{at}.txt").write("\n".join(DOCUMENTS[at::2]).encode())
        yield Place("s3://data")


@pytest.fixture(scope="module")
def cluster(store):
    with subprocess.Popen(
        [COMMAND, "cluster", "--workers", "2", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as started:
        try:
            yield started.stdout.readline().strip(), psutil.Process(started.pid)
        finally:
            family = psutil.Process(started.pid).children(recursive=True)
            started.send_signal(signal.SIGINT)
            started.wait(60)
    assert psutil.wait_procs(family, 20)[1] == []


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(job, "_PARTITION_BYTES", 8000)


def local_copy(tmp_path, **options):
    for at in range(2):
        write(tmp_path / f"in/{at}.txt", DOCUMENTS[at::2])
    gecforge.build(tmp_path / "in", out=tmp_path / "local", **options)
    return files_of(tmp_path / "local")


def stored(folder):
    return {name.partition("/")[2]: (folder / name).read() for name in folder.listing() if "/" in name}


def test_only_a_client_with_the_users_key_is_served(cluster):
    port = cluster[0].rpartition(":")[2]
    assert stat.S_IMODE(dask_cluster.key_file_of(port).stat().st_mode) == 0o600
    for scheme, security in (("tcp", None), ("tls", distributed.Security.temporary())):
        with pytest.raises((OSError, FatalCommClosedError)):
            distributed.Client(f"{scheme}://127.0.0.1:{port}", security=security, timeout=1)
    with dask_cluster.reaching(f"tcp://localhost:{port}") as address, distributed.Client(address) as client:
        assert client.submit(abs, -3).result() == 3


def test_the_key_that_a_killed_cluster_left_is_not_used(monkeypatch, tmp_path):
    monkeypatch.setattr(dask_cluster, "key_file_of", lambda port: write(tmp_path / "left.pem", ["key"]))
    with dask_cluster.reaching("tcp://127.0.0.1:8786") as address:
        assert address == "tcp://127.0.0.1:8786"


@pytest.mark.parametrize("lang, documents", [("vi", DOCUMENTS), ("zh", ZH_DOCUMENTS)])
def test_dask_gives_the_rows_of_a_local_build(cluster, tmp_path, lang, documents):
    source, options = (
        write(tmp_path / "in.csv", ["text", *(f'"{own}"' for own in documents * 2)]),
        {"lang": lang, "size": 60},
    )
    manifest = gecforge.build(source, out=tmp_path / "dask", dask=cluster[0], **options)
    assert manifest == gecforge.build(source, out=tmp_path / "local", **options)
    assert files_of(tmp_path / "dask") == files_of(tmp_path / "local")
    assert {path.name for path in tmp_path.iterdir()} == {"in.csv", "dask", "local"}


def test_the_cluster_listens_only_on_loopback(cluster):
    family = [cluster[1], *cluster[1].children(recursive=True)]
    assert {own.laddr.ip for member in family for own in member.net_connections() if own.status == "LISTEN"} == {
        "127.0.0.1"
    }


def test_a_worker_killed_in_mid_job_changes_nothing(cluster, tmp_path):
    expected, killed = local_copy(tmp_path, shards=20), []

    def kill():
        while not list(tmp_path.glob(".dask.gecforge/*/done/Deduplicate/0*")):
            time.sleep(0.005)
        killed.append(next(own for own in cluster[1].children() if "spawn_main" in " ".join(own.cmdline())))
        killed[0].kill()
        killed.append((tmp_path / "dask").exists())

    threading.Thread(target=kill, daemon=True).start()
    gecforge.build(tmp_path / "in", out=tmp_path / "dask", dask=cluster[0], shards=20)
    assert files_of(tmp_path / "dask") == expected and killed[1] is False and not killed[0].is_running()


def test_faults_on_dask_are_clear(cluster, tmp_path):
    with pytest.raises(GecforgeError, match=r"in\.jsonl: line 1: broken JSON"):
        gecforge.build(write(tmp_path / "in.jsonl", ["{text"]), out=tmp_path / "out", dask=cluster[0])
    with pytest.raises(GecforgeError, match="Dask needs a scheduler"):
        gecforge.build(out=tmp_path / "out", beam_options=["--runner=DaskRunner"])


def test_from_and_to_an_object_store(store, cluster, tmp_path):
    expected = local_copy(tmp_path)
    gecforge.build(f"{store}/in", out=f"{store}/out", shards=5, seed=1)
    with pytest.raises(GecforgeError, match="already holds a dataset"):
        gecforge.build(f"{store}/in", out=f"{store}/out")
    gecforge.build(f"{store}/in/*.txt", out=f"{store}/out", overwrite=True, dask=cluster[0])
    assert stored(store / "out") == expected
    assert {name.partition("/")[0] for name in store.listing()} == {"in", "out"}
    assert "".join(gecforge.export(f"{store}/out", "tsv")).count("\n") == len(rows_of(tmp_path / "local", "train"))
    with pytest.raises(GecforgeError, match="holds files that are not a gecforge dataset"):
        gecforge.build(out=f"{store}/in", overwrite=True)


def test_an_object_of_the_same_size_has_another_stamp(store):
    stamps = set()
    for text in (b"ab", b"ba"):
        (store / "in/.changing").write(text)
        stamps.add(Input(f"{store}/in/.changing", 2).stamp())
    assert len(stamps) == 2


def test_a_switch_that_is_cut_short_never_looks_whole(store, tmp_path, monkeypatch):
    out, copy_to = f"{store}/cut", Place.copy_to
    gecforge.build(f"{store}/in", out=out, seed=1)

    def failing(source, target):
        if "neighbours" in source.path:
            raise OSError("the connection was lost")
        copy_to(source, target)

    with monkeypatch.context() as patch, pytest.raises(GecforgeError, match="the connection was lost"):
        patch.setattr(Place, "copy_to", failing)
        gecforge.build(f"{store}/in", out=out, overwrite=True)
    with pytest.raises(GecforgeError, match="not a finished one"):
        read_manifest(out)
    (store / ".cut.gecforge/claims/other").write(b"")
    with pytest.raises(GecforgeError, match="another gecforge is writing to it"):
        gecforge.build(f"{store}/in", out=out)
    (store / ".cut.gecforge/claims/other").delete()
    gecforge.build(f"{store}/in", out=out)
    assert stored(store / "cut") == local_copy(tmp_path)


def test_a_cluster_keeps_the_cleaned_text_only_when_asked(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(corpus_cache, "_SMALLEST_KEPT", 0)
    source = write(tmp_path / "in.txt", DOCUMENTS)
    first = gecforge.build(source, out=tmp_path / "sets/first", dask=cluster[0])
    assert [path.name for path in (tmp_path / "sets").iterdir()] == ["first"]
    for name in ("second", "from-the-cache"):
        assert gecforge.build(source, out=tmp_path / name, dask=cluster[0], cache=tmp_path / "cache") == first
    assert len(list(tmp_path.glob("cache/*/corpus.json"))) == 1


def test_the_transforms_run_on_dask(cluster, tmp_path):
    flags = ["--runner=apache_beam.runners.dask.dask_runner.DaskRunner", f"--dask_client_address={cluster[0]}"]
    key = str(dask_cluster.key_file_of(cluster[0].rpartition(":")[2]))
    with_key = dask.config.set({"distributed.comm.tls.ca-file": key, "distributed.comm.tls.client.cert": key})
    with with_key, beam.Pipeline(argv=[*flags, "--no_save_main_session"]) as pipeline:
        sentences = pipeline | beam.Create(DOCUMENTS[:3] * 2) | gecforge.CleanText() | gecforge.Deduplicate(buckets=4)
        sentences | gecforge.InjectErrors() | beam.Map(lambda row: (tmp_path / row["id"]).write_text(row["text"]))
    distributed.default_client().close()
    expected = gecforge.Corruptor()(SENTENCES[:12]).to_pylist()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {row["id"]: row["text"] for row in expected}


def test_the_staged_package_builds_alone_and_without_torch(zh_demo, tmp_path):
    """In a new environment that holds the wheel and only what it requires, linked in to save the download."""
    wheel, site = write_wheel(tmp_path), tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    waiting, linked = list(metadata.PathDistribution(next(site.glob("*.dist-info"))).requires), set()
    while waiting:
        wanted = Requirement(waiting.pop())
        if wanted.marker is None or wanted.marker.evaluate({"extra": ""}):
            found = metadata.distribution(wanted.name)
            waiting += [] if found.name in linked else found.requires or []
            linked.add(found.name)
            for top in {file.parts[0] for file in found.files} - {
                "..",
                "__pycache__",
                *(own.name for own in site.iterdir()),
            }:
                (site / top).symlink_to(found.locate_file(top))
    times = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns", "UTC"))  # as pandas writes them
    pq.write_table(pa.table({"text": ZH_DOCUMENTS[:1], "crawled": times}), tmp_path / "in.parquet")
    script = "import gecforge; gecforge.build(out='out', lang='zh'); print(gecforge.__file__)"
    script += "; print(gecforge.build('in.parquet', out='dated', lang='zh').documents)"
    result = subprocess.run(
        [sys.executable, "-S", "-c", script],
        env=os.environ | {"PYTHONPATH": str(site)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.stdout.startswith(str(site)) and not {"torch", "transformers"} & linked, result.stderr
    assert files_of(tmp_path / "out") == files_of(zh_demo) and result.stdout.endswith("\n1\n"), result.stderr
