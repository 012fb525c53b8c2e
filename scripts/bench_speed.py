"""Each feature's CPU time on one thread and its peak memory, beside a yardstick from the same run.

The cases are in scripts/speed, and each runs at a small and a large size, in a process of its own. Memory is
what the work adds to a process that holds the input, or for a command, its whole process. It needs Linux.

    python scripts/bench_speed.py                        # everything
    python scripts/bench_speed.py library.evaluate files # the cases whose names start so
"""

import argparse
import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor

import speed

for module in pkgutil.iter_modules(speed.__path__):
    importlib.import_module(f"speed.{module.name}")


def row(name: str, place: int, cap: float) -> list[str]:
    resource.setrlimit(resource.RLIMIT_DATA, (int(cap * 1e9),) * 2)
    make, sizes = speed.CASES[name]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        if (job := make(sizes[place])) is None:
            return []
        took, yardstick, peak = speed.measure(job)
    size = sizes[place] if isinstance(sizes[place], tuple) else [sizes[place]]
    return [
        name,
        " x ".join(f"{one:,}" if isinstance(one, int) else str(one) for one in size),
        f"{took:.3g}",
        f"{took / yardstick:.3g}",
        job.against,
        f"{peak / 1e6:,.0f}",
        f"{peak / job.input_bytes:.1f}" if job.input_bytes > 1e7 else "",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=[""])
    parser.add_argument("--sizes", type=int, help="run only so many of each case's sizes, from the smallest")
    parser.add_argument("--cap", type=float, default=6, help="gigabytes that a process may allocate")
    given = parser.parse_args()
    if not (names := [name for name in speed.CASES if name.startswith(tuple(given.cases))]):
        parser.error(f"choose from {', '.join(speed.CASES)}")
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    print("| Case | Size | Seconds | Ratio | Yardstick | Peak MB | Over the input |\n" + "|---" * 7 + "|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as processes:
        for name in names:
            for place in range(len(speed.CASES[name].sizes[: given.sizes])):
                if cells := processes.submit(row, name, place, given.cap).result():
                    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
