import json
import signal
import subprocess
import sys
import time
from importlib import metadata

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import COMMAND, DOCUMENTS, SENTENCES, rows_of, run, write

import gecforge

SLOW = pytest.mark.slow


def test_help_loads_no_library_of_the_stages():
    result = subprocess.run([sys.executable, "-X", "importtime", COMMAND, "--help"], capture_output=True, text=True)
    assert "corrupt" in result.stdout and "typer" in result.stderr
    assert not any(name in result.stderr for name in ("numpy", "pyarrow", "pydantic", "apache_beam"))


def test_the_version():
    result = run("--version")
    assert (result.returncode, result.stdout) == (0, f"gecforge {metadata.version('gecforge')}\n")
    assert gecforge.__version__ == metadata.version("gecforge")


def test_build_then_show(demo, tmp_path):
    built = run("build", "--out", tmp_path / "out", "--", "--runner=DirectRunner", "--job_name=demo")
    assert (built.returncode, rows_of(tmp_path / "out")) == (0, rows_of(demo))
    assert "syllable errors" in built.stdout and "WARNING" not in built.stderr
    row = next(row for row in rows_of(demo, "train") if [edit["type"] for edit in row["edits"]] == ["order"])
    [edit] = row["edits"]
    shown = run("show", tmp_path / "out", "--type", "order", "-n", 99).stdout
    assert f"[{row['text'][edit['start'] : edit['end']]} → {edit['replacement']}]" in shown


def test_corrupt_gives_a_line_for_each_line():
    lines = [SENTENCES[0], "", "Hello there.", *SENTENCES[1:20]]
    rows = gecforge.Corruptor(seed=3)(lines).to_pylist()
    typed = "\ufeff" + "\r\n".join(lines)
    assert run("corrupt", "--seed", 3, stdin=typed).stdout == "".join(row["text"] + "\n" for row in rows)
    printed = list(map(json.loads, run("corrupt", "--seed", 3, "--json", stdin=typed).stdout.splitlines()))
    assert [row["edits"] for row in printed] == [row["edits"] for row in rows]
    assert {"O", "B-syllable"} <= {label for row in printed for label in row["labels"]}


def test_corrupt_answers_a_pipe_line_by_line():
    with subprocess.Popen([COMMAND, "corrupt"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"Hello there.\n")
        process.stdin.flush()
        assert process.stdout.readline() == b"Hello there.\n"


def test_import_then_learn(tmp_path):
    pairs = write(tmp_path / "pairs.tsv", ["Tôi đi hoc sớm.\tTôi đi học sớm."])
    assert "from 1 pairs" in run("import", pairs, "--out", tmp_path / "out").stdout
    assert "1 errors in 1 pairs" in run("learn", tmp_path / "out", "--out", tmp_path / "own.toml").stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["build", "gone.txt", "--out", "out"], "gone.txt: no such file or folder"),
        pytest.param(
            ["build", "broken.jsonl", "--out", "out", "--workers", "2"], "broken.jsonl: line 2: broken JSON", marks=SLOW
        ),
        pytest.param(["build", "--out", "broken.jsonl"], "broken.jsonl: is a file", marks=SLOW),
        pytest.param(["build", "--out", "out", "--encoding", "klingon"], "unknown encoding 'klingon'", marks=SLOW),
        pytest.param(
            ["build", "--out", "out", "--", "--runner=Nope"],
            "Beam options: Unexpected pipeline runner: Nope",
            marks=SLOW,
        ),
        pytest.param(
            ["build", "--out", "out", "--", "--runer=Direct"], "Beam options: unknown option --runer", marks=SLOW
        ),
        (["corrupt", "gone.txt"], "gone.txt: No such file"),
        (["show", "."], ".: not a gecforge dataset"),
    ],
)
def test_an_error_is_one_line(tmp_path, arguments, message):
    write(tmp_path / "broken.jsonl", ['{"text": "Trời mưa."}', "{"])
    result = run(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "")
    [said] = result.stderr.removeprefix("Cleaning...\n").splitlines()
    assert said.startswith(f"gecforge: {message}")


@pytest.fixture
def busy_build(demo, tmp_path):
    """A build on two workers that has begun to clean, and all its processes."""
    source = write(tmp_path / "in.txt", DOCUMENTS * 5000)
    command = [COMMAND, "build", source, "--out", tmp_path / "out", "--workers", "2"]
    with psutil.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as driver:
        assert driver.stderr.readline() == "Cleaning...\n"
        family = [driver, *driver.children(recursive=True)]
        yield driver, family
        deadline = time.monotonic() + 20
        while any(process.is_running() and process.status() != psutil.STATUS_ZOMBIE for process in family):
            assert time.monotonic() < deadline, "a process outlived the build"
            time.sleep(0.1)


@pytest.mark.slow
def test_no_port_is_open_and_a_dead_worker_stops_the_build(busy_build, tmp_path):
    driver, family = busy_build
    assert [connection for process in family for connection in process.net_connections()] == []
    next(process for process in family if "LokyProcess" in " ".join(process.cmdline())).kill()
    assert driver.wait(60) == 1
    assert "gecforge: a worker died" in driver.stderr.read()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out.gecforge", "in.txt"]  # kept to resume from


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_leaves_no_dataset_and_no_lock(busy_build, tmp_path, stop):
    driver, _ = busy_build
    with pytest.raises(gecforge.GecforgeError, match="another gecforge is writing"):
        gecforge.build(out=tmp_path / "out")
    driver.send_signal(stop)
    assert driver.wait(60) != 0 and not (tmp_path / "out").exists()
    assert stop == signal.SIGKILL or "Traceback" not in driver.stderr.read()
    gecforge.build(out=tmp_path / "out")  # of other text, so the stopped build's work stays
    assert sorted(path.name for path in tmp_path.iterdir()) == [".out.gecforge", "in.txt", "out"]


@pytest.mark.slow
def test_a_plain_build_reads_parquet_columns_for_which_arrow_needs_pandas(tmp_path):
    pytest.importorskip("pandas")
    times = pa.array([1_700_000_000_123_456_789] * len(SENTENCES), pa.timestamp("ns"))
    pq.write_table(pa.table({"text": SENTENCES, "crawled": times}), tmp_path / "in.parquet")
    built = run("build", tmp_path / "in.parquet", "--out", tmp_path / "out", "--no-cache")
    assert built.returncode == 0 and rows_of(tmp_path / "out"), built.stderr
    assert "WARNING" not in built.stderr and "bson" not in built.stderr
