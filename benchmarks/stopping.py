"""Send SIGINT or SIGTERM to a command at random moments, and time how long it and its workers take to end.

python benchmarks/stopping.py TRIES LATEST_SECOND ARGUMENT...
python benchmarks/stopping.py 10 15 build CORPUS --out /tmp/stopped --overwrite --no-cache --workers 2
"""

import random
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("gecforge"))
EARLIEST_SECOND = 0.2  # Before that, Python itself may still be starting.


def heed_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop_once(arguments: list[str], moment: float, number: signal.Signals) -> float | None:
    """The seconds until the command and all that share its output had ended; None if it ended by itself."""
    with subprocess.Popen(
        [COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        time.sleep(moment)
        if process.poll() is not None:
            return None
        process.send_signal(number)
        sent = time.perf_counter()
        _, errors = process.communicate()
        seconds = time.perf_counter() - sent
    assert "Traceback" not in errors, errors
    print(f"{number.name} at {moment:4.1f} s: status {process.returncode} after {seconds:.2f} s", flush=True)
    return seconds


def main() -> None:
    tries, latest, *arguments = sys.argv[1:]
    chooser = random.Random(0)
    waits = []
    for attempt in range(int(tries)):
        number = signal.SIGTERM if attempt % 2 else signal.SIGINT
        waits.append(stop_once(arguments, chooser.uniform(EARLIEST_SECOND, float(latest)), number))
    print(f"Longest: {max(filter(None, waits)):.2f} s")


if __name__ == "__main__":
    main()
