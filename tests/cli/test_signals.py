"""Ctrl-C and SIGTERM end a command that would otherwise never end. That it takes two seconds is for benchmarks/."""

import signal
import subprocess
import sys
import time

import psutil
import pytest
from conftest import COMMAND
from stand_ins.gcs import cloud_storage

pytestmark = pytest.mark.slow  # Each test starts the program, and stops it.

PATIENCE = 20  # seconds; every command here would run for ever, or for minutes

# The real program, with one more command. It gets stuck in the way that its argument names.
PROGRAM = """
import ctypes, threading, time
from gecforge.cli import commands, main
from gecforge.pipelines.beam.local_pool import Pool
from gecforge.schemas.stopping import delaying_exit

def deadlock(library):
    mutex = ctypes.create_string_buffer(128)
    library(None).pthread_mutex_lock(mutex)
    print("stuck", flush=True)
    library(None).pthread_mutex_lock(mutex)

def sleep():
    print("stuck", flush=True)
    time.sleep(600)

@commands.app.command()
def hang(way: str):
    if way == "wraps the interrupt":
        try:
            sleep()
        except KeyboardInterrupt as error:
            raise SystemError("a kernel returned a result with an exception set") from error
    if way == "compiled code beside workers":
        pool = Pool(2)
        list(pool.map(abs, [1, 2]))
        deadlock(ctypes.CDLL)
    if way == "compiled code":
        deadlock(ctypes.CDLL)
    if way == "compiled code that holds the lock":
        deadlock(ctypes.PyDLL)
    if way == "a thread that never ends":
        threading.Thread(target=time.sleep, args=[600]).start()
        sleep()
    if way == "slow cancellation":
        try:
            sleep()
        except KeyboardInterrupt:
            with delaying_exit():
                time.sleep(2.2)
                print("cancelled", flush=True)
            time.sleep(600)

main.main()
"""


def stop(process, first, *later):
    """Send signals, and return its exit status and output once it and all its descendants have ended."""
    family = process.children(recursive=True)
    process.send_signal(first)
    for number in later:
        time.sleep(1)
        process.send_signal(number)
    try:
        out, errors = process.communicate(timeout=PATIENCE)  # A worker that lived on would hold the pipes open.
    finally:
        for member in psutil.wait_procs([process, *family], 0)[1]:
            member.kill()
    assert errors == ""
    return process.returncode, out


def started(*command):
    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # The tests may have been started with it ignored.

    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return psutil.Popen(command, text=True, preexec_fn=heed_ctrl_c, **pipes)


def hanging(way):
    # After a forced exit, loky's tracker frees the workers' semaphores, and says so.
    process = started(sys.executable, "-W", "ignore:resource_tracker", "-c", PROGRAM, "hang", way)
    assert process.stdout.readline() == "stuck\n"
    time.sleep(0.2)  # for it to get from that line into the call
    return process


@pytest.mark.parametrize(
    "way, number, outcome",
    [
        ("compiled code", signal.SIGTERM, (130, "")),
        ("compiled code beside workers", signal.SIGTERM, (130, "")),
        ("a thread that never ends", signal.SIGINT, (130, "")),
        ("wraps the interrupt", signal.SIGTERM, (130, "")),
        ("slow cancellation", signal.SIGINT, (130, "cancelled\n")),
    ],
)
def test_a_stuck_command_ends(way, number, outcome):
    process = hanging(way)
    assert stop(process, number) == outcome


def test_a_second_ctrl_c_ends_compiled_code_that_holds_the_lock():
    process = hanging("compiled code that holds the lock")
    assert stop(process, signal.SIGINT, signal.SIGINT) == (-signal.SIGINT, "")


@pytest.mark.parametrize("operation", ["read", "describe"])
def test_a_stalled_request_does_not_hold_a_command(tmp_path, operation):
    with cloud_storage() as server:
        server.put("data/pairs.tsv", "Tôi đi hoc.\tTôi đi học.\n".encode())
        server.fail(operation, "pairs.tsv", status=None)
        process = started(COMMAND, "import", "gs://data/pairs.tsv", "--out", tmp_path / "out")
        while all(request.status for request in server.requests):
            assert process.poll() is None
            time.sleep(0.05)
        assert stop(process, signal.SIGINT, signal.SIGINT)[0] != 0
    assert not (tmp_path / "out").exists()
