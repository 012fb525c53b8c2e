"""What the cases of scripts/bench_speed.py share: how one is declared, and how it is measured."""

import re
import resource
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np

Work = Callable[[], object]
SECONDS, MOST_REPEATS = 4.0, 15  # work is repeated until it has taken so long, or run so often
STATUS = Path("/proc/self/status")
COMMAND = """
import atexit, pathlib, runpy
atexit.register(lambda: pathlib.Path("status").write_text(pathlib.Path("/proc/self/status").read_text()))
runpy.run_module("alframe", run_name="__main__", alter_sys=True)
"""


@dataclass
class Job:
    """Some work, and what it is measured against. Both run in an empty folder of their own.

    Attributes:
        against: what the yardstick is, such as "sort" or "read".
        input_bytes: to set beside the peak memory.
        reset: runs before each repeat of the work, and is not timed.
    """

    work: Work
    yardstick: Work
    against: str
    input_bytes: int = 0
    reset: Work = lambda: None


class Case(NamedTuple):
    make: Callable[[Any], Job | None]
    sizes: tuple[Any, ...]


CASES: dict[str, Case] = {}


def case(*sizes: Any) -> Callable[[Callable[[Any], Job | None]], Callable[[Any], Job | None]]:
    """Declares a function from each of `sizes` to a job, or to None where a peer is not installed."""

    def declare(make: Callable[[Any], Job | None]) -> Callable[[Any], Job | None]:
        CASES[f"{make.__module__.rpartition('.')[2]}.{make.__name__}"] = Case(make, sizes)
        return make

    return declare


def sort_of(*shape: int) -> Work:
    """NumPy's argsort of random float64, along the last axis."""
    return np.random.default_rng(0).random(shape).argsort


def alframe(*arguments: object) -> None:
    """Run the command in a new process, as a shell would."""
    python(COMMAND, *arguments)


def python(program: str, *arguments: object) -> None:
    done = subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise RuntimeError(done.stderr)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def seconds(work: Work, reset: Work = lambda: None) -> float:
    """The median CPU time. Where there is time to repeat the work, its first run only warms it up."""
    times: list[float] = []
    while sum(times) < SECONDS and len(times) < MOST_REPEATS:
        reset()
        start = cpu_seconds()
        work()
        times.append(cpu_seconds() - start)
    return median(times[1:] or times)


def measure(job: Job) -> tuple[float, float, int]:
    """The work's and the yardstick's seconds; and a command's peak bytes, or what the work adds to ours."""
    Path("status").unlink(missing_ok=True)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak(STATUS)
    took = seconds(job.work, job.reset)
    peak = _peak(Path("status")) if Path("status").exists() else _peak(STATUS) - before
    return took, seconds(job.yardstick), peak


def _peak(status: Path) -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status.read_text())[0])
