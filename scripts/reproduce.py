"""Regenerates the figures of both papers, and of their open questions, through Hydra sweeps.

    python scripts/reproduce.py [--out FOLDER] [--only FIGURE ...] [KEY=VALUE ...]

Each KEY=VALUE goes to every sweep, as in data_dir=DIR, or resume=true to keep an earlier run's jobs.
"""

import argparse
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special, stats

from alframe.cli import main as alframe
from alframe.experiments.plots import draw_errors
from alframe.experiments.records import SUMMARY
from alframe.experiments.tables import SummaryTable, format_value
from alframe.stats.sphere import bayes_error, excess_error

SPHERE = "experiment=sphere checkpoints=1"
NORMS = "problem.norm=5,10,20,50,100"
DIMS = "problem.dim=2,5,10,20,30"
CASES = ("full", "half_zero", "compressed", "shifted", "rescaled")
# The herding paper names no kernel. These are alframe's default, and the textbook (1 + x . y)^3.
KERNELS = {
    "RBF": "strategy=herding",
    "cubic": "strategy=herding strategy.kernel=polynomial strategy.bandwidth=1",
}
COLOURS = {
    "Algorithm 1": "C0",
    "Algorithm 1, convexity 6": "C9",
    "Algorithm 1, narrow cone": "C4",
    "boundary_refit": "C1",
    "uncertainty": "C2",
    "herding, RBF": "C0",
    "herding, cubic": "C3",
    "whitened, RBF": "C9",
    "whitened, cubic": "C6",
    "quadrature, RBF": "C2",
    "balanced_herding": "C1",
}


@dataclass
class Sweeps:
    """Runs each named sweep once, in a folder of its own."""

    folder: Path
    overrides: list[str]
    done: set[str] = field(default_factory=set)

    def __call__(self, name: str, command: str, line: str = "") -> pd.DataFrame:
        """The sweep's summary, with a column `line` that names each curve: by default, by its strategy."""
        folder = self.folder / name
        if name not in self.done:
            argv = ["-m", "launcher=joblib", *command.split(), *self.overrides, f"hydra.sweep.dir='{folder}'"]
            print(f"\nalframe {' '.join(argv)}", flush=True)
            if status := alframe(argv):
                raise SweepError(status)
            self.done.add(name)
        rows = pd.read_csv(folder / SUMMARY).rename(columns=lambda key: key.rpartition(".")[2])
        lines = rows.strategy.replace("boundary_sgd", "Algorithm 1")
        return rows.assign(line=lines.where(rows.baseline, line) if line else lines)

    def each_kernel(self, name: str, command: str, method: str = "herding") -> pd.DataFrame:
        return pd.concat(
            self(f"{name}_{kernel.lower()}", f"{command} {keys}", f"{method}, {kernel}")
            for kernel, keys in KERNELS.items()
        )

    def cube(self, case: str) -> pd.DataFrame:
        return self.each_kernel(case, f"experiment=cube checkpoints=7 problem.case={case} {DIMS}")


class SweepError(Exception):
    """A sweep failed, and has said why. Its argument is the exit status."""


def curves(axes: Axes, rows: pd.DataFrame, x: str, title: str, xlabel: str = "") -> pd.DataFrame:
    """Plot error against `x`, and return the same as a table."""
    rows = rows.drop_duplicates(["line", x]).reset_index(drop=True)
    draw_errors(axes, rows, x, COLOURS)
    axes.set(title=title, xlabel=xlabel or x)
    rows["text"] = [format_value(*pair) for pair in zip(rows.error, rows.error_bar, strict=True)]
    table = rows.pivot(index="line", columns=x, values="text")
    if x == "labels":
        table["slope"] = rows.groupby("line").slope.first().round(2)
    if "limit" in rows:
        table.loc["Cramér-Rao limit"] = rows.groupby(x).limit.first().map("{:.3g}".format)
    return table.astype(object).fillna("-").rename(columns=lambda value: "none" if pd.isna(value) else value)


def guide(axes: Axes, rows: pd.DataFrame, line: str, power: float, label: str) -> None:
    """A power law through the end of a curve."""
    curve = rows[rows.line == line].drop_duplicates("labels")
    labels = curve.labels.to_numpy()
    axes.plot(labels, curve.error.iloc[-1] * (labels / labels[-1]) ** power, ":", color="0.3", label=label)
    axes.legend(fontsize="small")


def sphere_1(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    """The Bayes error is exact, so this figure alone needs no sweep."""
    axes, noise = figure.subplots(), np.geomspace(0.01, 2, 120)
    low, high = noise.clip(max=1) / 20, (8 / 7 * noise).clip(max=0.5)
    axes.fill_between(noise, low, high, color="0.9", label="between Lemmas 4.1 and 4.2")
    ratios = {}
    for dim in (5, 10, 1000):
        errors = np.array([bayes_error(dim, math.sqrt(dim - 1) / level) for level in noise])
        axes.plot(noise, errors, label=f"exact, d = {dim}")
        ratios[dim] = pd.Series(errors / noise)[noise <= 1].agg(["min", "max"])
    axes.set(xlabel="sqrt(d - 1) / (M r)", ylabel="Bayes error", xlim=(0, 2), ylim=(0, 0.52))
    axes.legend(fontsize="small", loc="lower right")
    return [pd.DataFrame(ratios).T.round(3).rename_axis("d").add_prefix("error / noise, ")]


def sphere_3(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    rows = sweeps(
        "labels", "experiment=sphere strategy=boundary_sgd,boundary_refit budget=10000 checkpoints=7"
    )
    axes = figure.subplots()
    table = curves(axes, rows, "labels", "d = 10, M = 20", "labels n")
    guide(axes, rows, "random", -1, "1 / n")
    return [table]


def sphere_4(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    sgd = f"{SPHERE} {NORMS} strategy=boundary_sgd"
    rows = sweeps("norm", f"{SPHERE} {NORMS} strategy=boundary_sgd,boundary_refit,uncertainty")
    constants = [
        rows[rows.line.isin(["random", "Algorithm 1"])],
        sweeps("convexity", f"{sgd} strategy.convexity=6", "Algorithm 1, convexity 6"),
        sweeps("cone", f"{sgd} strategy.cone=theory", "Algorithm 1, narrow cone"),
    ]
    tables = []
    for axes, part in zip(two_panels(figure), (pd.concat(constants), rows), strict=True):
        tables.append(curves(axes, part.round({"truth": 3}), "truth", "d = 10, n = 1000", "Bayes error"))
    return tables


def sphere_5(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    hundred_a_dimension = "budget='${oc.decode:${problem.dim}00}'"
    rows = sweeps("dim", f"{SPHERE} strategy=random problem.dim=5,10,20,50,100 {hundred_a_dimension}")
    axes = figure.subplots()
    table = curves(axes, rows, "dim", "M = 20, n = 100 d", "dimension d")
    theory = [asymptotic_excess(dim, 20, labels) for dim, labels in zip(rows.dim, rows.labels, strict=True)]
    axes.plot(rows.dim, theory, ":", color="C3", label="random, by Fisher information")
    axes.legend(fontsize="small")
    table.loc["Fisher information"] = [f"{value:.3g}" for value in theory]
    table.loc["Bayes error"] = [f"{value:.3g}" for value in rows.truth]
    return [table]


def asymptotic_excess(dim: int, norm: float, labels: int) -> float:
    """The excess error at the typical angle of the MLE after many random labels. It has no log(dim) in it."""
    along = stats.beta((dim - 1) / 2, (dim - 1) / 2, loc=-1, scale=2)  # a uniform point's first coordinate
    across = along.expect(lambda x: special.expit(norm * x) * special.expit(-norm * x) * (1 - x**2))
    return float(excess_error((dim - 1) / (norm * math.sqrt(labels * across)), dim, norm))


def batches(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    sizes = "strategy.batch_size=1,2,5,10,20,50,100,200,500,1000"
    rows = sweeps("batches", f"{SPHERE} strategy=boundary_refit {sizes}")
    return [curves(figure.subplots(), rows, "batch_size", "d = 10, M = 20, n = 1000", "batch size")]


def against_labels(axes: Axes, rows: pd.DataFrame, title: str) -> pd.DataFrame:
    table = curves(axes, rows, "labels", title, "labels k")
    guide(axes, rows, "herding, RBF", -1, "1 / k")
    return table


def herding_1(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    rows = sweeps.each_kernel("regression", "experiment=cube checkpoints=7 problem.case=regression")
    return [against_labels(figure.subplots(), rows, "regression, d = 10")]


def herding_2(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    mnist = "experiment=mnist checkpoints=7"
    rows = pd.concat(
        [sweeps.each_kernel("mnist", mnist), sweeps("mnist", f"{mnist} strategy=balanced_herding")]
    )
    return [curves(figure.subplots(), rows, "labels", "an SVM's error on MNIST", "labels k")]


def herding_case(case: str, sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    rows, (left, right) = sweeps.cube(case), two_panels(figure)
    return [
        against_labels(left, rows[rows.dim == 30], f"{case}, d = 30"),
        curves(right, rows[rows.labels == 100], "dim", f"{case}, k = 100", "dimension d"),
    ]


def herding_6(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    alphas = "problem.case=compressed problem.dim=30 problem.alpha=0,0.25,0.5,0.75,1"
    rows = sweeps.each_kernel("alpha", f"experiment=cube checkpoints=1 {alphas}")
    return [curves(figure.subplots(), rows, "alpha", "compressed, d = 30, k = 100")]


def whitening(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    command = f"experiment=cube checkpoints=1 problem.case={','.join(CASES)} strategy.whiten=true"
    plain = pd.concat(sweeps.cube(case).assign(case=case) for case in CASES).query(
        "dim == 10 and labels == 100"
    )
    rows = pd.concat([plain, sweeps.each_kernel("whitened", command, "whitened")])
    errors, bars = (
        rows.pivot_table(name, "case", "line").loc[list(CASES)] for name in ("error", "error_bar")
    )
    random = errors.pop("random")
    ratios, axes = errors.div(random, axis=0), figure.subplots()
    ratios.plot.bar(ax=axes, yerr=bars.div(random, axis=0), color=COLOURS, logy=True, rot=0, width=0.8)
    axes.axhline(1, color="0.45", label="random")
    axes.set(title="d = 10, k = 100", xlabel="", ylabel="error over random sampling's")
    axes.legend(fontsize="small", ncols=2)
    return [ratios.T.round(3)]


def quadrature(sweeps: Sweeps, figure: Figure) -> list[pd.DataFrame]:
    plain = sweeps.cube("full").query("labels == 100 and line != 'herding, cubic'")
    weighted = sweeps(
        "quadrature", f"experiment=cube checkpoints=1 {DIMS} estimator=quadrature", "quadrature, RBF"
    )
    return [curves(figure.subplots(), pd.concat([plain, weighted]), "dim", "full, k = 100", "dimension d")]


def two_panels(figure: Figure) -> Sequence[Axes]:
    figure.set_figwidth(9.6)
    return figure.subplots(1, 2)


FIGURES: dict[str, Callable[[Sweeps, Figure], list[pd.DataFrame]]] = {
    "herding_2": herding_2,  # first, since it alone needs files that may be missing
    "sphere_1": sphere_1,
    "sphere_3": sphere_3,
    "sphere_4": sphere_4,
    "sphere_5": sphere_5,
    "batches": batches,
    "herding_1": herding_1,
    "herding_3": partial(herding_case, "full"),
    "herding_4": partial(herding_case, "half_zero"),
    "herding_5": partial(herding_case, "compressed"),
    "herding_6": herding_6,
    "herding_7": partial(herding_case, "shifted"),
    "herding_8": partial(herding_case, "rescaled"),
    "whitening": whitening,
    "quadrature": quadrature,
}


def markdown(table: pd.DataFrame) -> str:
    return SummaryTable(table.rename_axis(table.columns.name or table.index.name).reset_index()).markdown()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("--out", type=Path, default=Path("outputs/papers"), metavar="FOLDER")
    parser.add_argument("--only", action="append", choices=sorted(FIGURES), help="may be given many times")
    arguments = parser.parse_intermixed_args(argv)
    arguments.out.mkdir(parents=True, exist_ok=True)
    sweeps, start = Sweeps(arguments.out / "sweeps", arguments.overrides), time.monotonic()
    sections, status = [], 0
    for name in arguments.only or FIGURES:
        figure = Figure(figsize=(5.4, 3.9), layout="constrained")
        try:
            tables = "\n\n".join(map(markdown, FIGURES[name](sweeps, figure)))
            figure.savefig(arguments.out / f"{name}.png", dpi=90)
        except SweepError as error:
            tables, status = "Not made: a sweep failed.", error.args[0]
            if status > 128:  # interrupted
                return status
        sections.append(f"## {name}\n\n{tables}\n")
    (arguments.out / "tables.md").write_text("\n".join(sections), encoding="utf-8")
    print("", *sections, f"Plots and tables: {arguments.out}, in {time.monotonic() - start:.0f} s", sep="\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
