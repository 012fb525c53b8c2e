"""The cost of 100 replicates on the sphere against the cost of one, once everything is imported."""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout

import torch

from alframe import cli
from alframe.core import Loop, Sphere, Task
from alframe.estimators import SphereError
from alframe.oracles import LogisticOracle
from alframe.strategies import BoundaryRefit, BoundarySGD, Random

DIM, NORM, BUDGET = 10, 20, 1000
STRATEGIES = {"random": Random(), "boundary_sgd": BoundarySGD(BUDGET), "boundary_refit": BoundaryRefit()}


def job(name: str, replicates: int) -> None:
    """The whole command: each checkpoint, the baseline, the table and the plot."""
    settings = f"strategy={name} problem.dim={DIM} problem.norm={NORM} budget={BUDGET} {replicates=}"
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        if status := cli.main(["experiment=sphere", *settings.split(), f"hydra.run.dir={folder}"]):
            raise SystemExit(status)


def loop(name: str, replicates: int) -> None:
    weights = NORM * torch.eye(DIM)[0]
    parts = Task(Sphere(DIM)), STRATEGIES[name], SphereError(weights)
    Loop(*parts, replicates=replicates).run(LogisticOracle(weights), BUDGET)


def seconds(work: Callable[[str, int], None], name: str, replicates: int) -> float:
    start = time.perf_counter()
    work(name, replicates)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5, help="the quickest counts")
    repeats = parser.parse_args().repeats

    job("random", 1)  # imports the rest
    print("| Timed | Strategy | 1 replicate | 100 replicates | Ratio |\n|---|---|---|---|---|")
    for work in (job, loop):
        for name in STRATEGIES:
            pairs = [(seconds(work, name, 1), seconds(work, name, 100)) for _ in range(repeats)]
            one, hundred = map(min, zip(*pairs, strict=True))
            cells = f"{one * 1e3:.0f} ms | {hundred * 1e3:.0f} ms | {hundred / one:.1f}"
            print(f"| {work.__name__} | `{name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
