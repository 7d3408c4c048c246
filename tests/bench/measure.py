"""How long a command takes, in time and instructions, and how much memory its processes need."""

import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tests.support.commands import Argument, finish, run

Launch = Callable[[], "subprocess.Popen[str]"]
TIMEOUT = 900
WORKLOADS = Path(__file__).parent / "workloads"
RECORDING = "bench.halfdone"
COUNT_INSTRUCTIONS = ("valgrind", "--tool=cachegrind", "--cache-sim=no")


def median_seconds(launches: Sequence[Launch], repeats: int) -> list[float]:
    """Takes turns between the commands, so that a busy spell on the machine slows them all."""
    rounds = [[_seconds(launch) for launch in launches] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def instructions(*command: Argument, cwd: Path) -> tuple[float, str]:
    """How many the command runs outside the kernel, and what it prints."""
    counted = run(*COUNT_INSTRUCTIONS, *command, cwd=cwd, timeout=TIMEOUT).expect(0)
    return float(counted.stderr.split()[-1].replace(",", "")), counted.stdout


def peak_bytes(launch: Launch) -> tuple[int, int]:
    """The peak resident size of the command's own process, and of its largest child."""
    process = launch()
    peaks: dict[int, int] = {}

    # Sampled, since the kernel's account of a finished process mixes in its children.
    def watch() -> None:
        while process.returncode is None:
            with suppress(OSError):  # any of them may exit meanwhile
                for pid in [process.pid, *_children(process.pid)]:
                    peaks[pid] = max(peaks.get(pid, 0), _high_water_mark(pid))
            time.sleep(0.005)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    finish(process, TIMEOUT).expect(0)
    watcher.join()
    return peaks.pop(process.pid), max(peaks.values(), default=0)


def _seconds(launch: Launch) -> float:
    begin = time.perf_counter()
    finish(launch(), TIMEOUT).expect(0)
    return time.perf_counter() - begin


def _children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for path in lists for child in path.read_text().split()]


def _high_water_mark(pid: int) -> int:
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM:"):
            return int(line.split()[1]) * 1024
    return 0  # it has exited, and is not yet reaped
