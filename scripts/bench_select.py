"""Time `alframe select` on a large CSV beside `pandas.read_csv`, start-up aside.

python scripts/bench_select.py [--rows 1000000] [--repeats 3]
"""

import argparse
import contextlib
import io
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import special

from alframe.cli import main as alframe

CLASSES = 10


def write_predictions(path: Path, rows: int, decimals: int | None, text: bool) -> None:
    random = np.random.default_rng(0)
    probs = special.softmax(4 * random.normal(size=(rows, CLASSES)), axis=1)
    probs = probs if decimals is None else probs.round(decimals)
    columns = {
        "id": pa.array([f"row-{row:07d}" for row in random.permutation(rows)] if text else np.arange(rows))
    }
    columns |= {f"prob_{name}": pa.array(column) for name, column in enumerate(probs.T)}
    if text:
        columns["text"] = pa.array([f"Message number {row} of the pool" for row in range(rows)])
    pyarrow.csv.write_csv(pa.table(columns), path, pyarrow.csv.WriteOptions(quoting_style="none"))


def select(path: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        if alframe(["select", str(path), "--study", str(path.with_name("study")), "--budget", "100"]):
            raise SystemExit("select failed")


def seconds(work: Callable[[Path], object], path: Path) -> float:
    shutil.rmtree(path.with_name("study"), ignore_errors=True)
    start = time.perf_counter()
    work(path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    cases = {
        "Full precision": (None, False),
        "4 decimals": (4, False),
        "4 decimals, shuffled text ids and a text column": (4, True),
    }
    print(f"| {arguments.rows:,} rows, {CLASSES} classes | MB | `pandas.read_csv` | `select` | Ratio |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predictions.csv")
        write_predictions(path, 1000, None, False)
        select(path)  # pays for the imports
        for name, (decimals, text) in cases.items():
            write_predictions(path, arguments.rows, decimals, text)
            times = [
                [seconds(work, path) for work in (pd.read_csv, select)] for _ in range(arguments.repeats)
            ]
            theirs, ours = np.min(times, axis=0)
            size = path.stat().st_size / 1e6
            print(
                f"| {name} | {size:.0f} | {theirs:.2f} s | {ours:.2f} s | {ours / theirs:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
