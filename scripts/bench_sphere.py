"""Mean excess error on the sphere, with 95% error bars, beside the Cramer-Rao limit."""

import argparse
import math
from typing import NamedTuple

import torch
from tqdm import trange

from alframe.core import Loop, QueryStrategy, Sphere, Task
from alframe.estimators import SphereError
from alframe.oracles import LogisticOracle
from alframe.randomness import derive_seed
from alframe.stats.intervals import z_score
from alframe.stats.sphere import bayes_error, cramer_rao_limit
from alframe.strategies import BoundaryRefit, BoundarySGD, Random

REPLICATES_PER_LOOP = 100


class Setting(NamedTuple):
    dim: int = 10
    norm: int = 20
    budget: int = 1000


def excess(strategy: QueryStrategy, setting: Setting, loops: int, seed: int) -> torch.Tensor:
    """The excess error of each replicate."""
    weights, errors = setting.norm * torch.eye(setting.dim)[0], []
    for index in trange(loops, leave=False, disable=None):
        own = derive_seed(seed, *setting, index)
        loop = Loop(Task(Sphere(setting.dim)), strategy, SphereError(weights), own, REPLICATES_PER_LOOP)
        errors.append(loop.run(LogisticOracle(weights, own), setting.budget).value)
    return torch.cat(errors) - bayes_error(setting.dim, setting.norm)


def mean(values: torch.Tensor, digits: int) -> str:
    half = z_score(0.95) * values.std() / math.sqrt(len(values))
    return f"{values.mean():.{digits}f} ± {half:.{digits}f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hundreds", type=int, default=5, help="of replicates")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    def errors(strategy: QueryStrategy, setting: Setting, times: int = 1) -> torch.Tensor:
        return excess(strategy, setting, times * args.hundreds, args.seed)

    def rivals(setting: Setting) -> list[torch.Tensor]:
        return [errors(each, setting) for each in (Random(), BoundarySGD(setting.budget), BoundaryRefit())]

    names = "`random`", "`boundary_sgd`", "`boundary_refit`"
    header("M", "Bayes error", *names, "Limit")
    for setting in (Setting(norm=norm) for norm in (5, 10, 20, 50, 100)):
        bayes, limit = bayes_error(setting.dim, setting.norm), cramer_rao_limit(*setting)
        row(setting.norm, f"{bayes:.6f}", *(mean(each, 6) for each in rivals(setting)), f"{limit:.6f}")

    header("d", "M", "n", *names)
    others = [Setting(dim=dim) for dim in (2, 5, 30)] + [Setting(norm=norm) for norm in (1, 1000)]
    for setting in others + [Setting(budget=budget) for budget in (100, 300, 3000)]:
        row(*setting, *(mean(each / cramer_rao_limit(*setting), 2) for each in rivals(setting)))

    header("`batch_size`", "Excess error over the limit")
    for size in (None, 1, 10, 30, 100, 250, 500, 1000):
        ratios = errors(BoundaryRefit(size), Setting(), 1 if size else 8) / cramer_rao_limit(*Setting())
        row(size or "default", mean(ratios, 2))


if __name__ == "__main__":
    main()
