"""Kills a real worker in a parallel sweep, and checks that the other jobs finish.

    python scripts/check_launchers.py [KEY=VALUE ...]

The keys choose the launcher. The default is joblib, with two workers. Run it in a folder that they share.
"""

import os
import signal
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from alframe import Query, Task
from alframe.cli import main
from alframe.strategies import Herding

SWEEP = "-m experiment=cube strategy=check_launchers.Fatal problem.dim=2,3,4 problem.size=500 replicates=5"


class Fatal(Herding):
    """Dies in three dimensions, as a job that runs out of memory does."""

    def select(self, task: Task, *rest: Any) -> Query:
        if task.pool.require_features().shape[1] == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().select(task, *rest)


if __name__ == "__main__":
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).resolve().parent), *sys.path])
    launcher = sys.argv[1:] or ["launcher=joblib", "hydra.launcher.n_jobs=2"]
    with tempfile.TemporaryDirectory(dir=".") as folder:
        status = main([*SWEEP.split(), *launcher, f"hydra.sweep.dir={folder}"])
        finished = sorted(set(pd.read_csv(Path(folder, "summary.csv"))["problem.dim"]))
    print(f"Exit status {status} (wanted 1), with results for dimensions {finished} (wanted [2, 4])")
    sys.exit((status, finished) != (1, [2, 4]))
