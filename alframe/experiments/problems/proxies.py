"""A mean with proxies, on files in which every true label is known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from alframe.core import Pool
from alframe.errors import InputError, choose
from alframe.experiments.problems.base import Instance
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.metrics import get_metric
from alframe.tables.benchmark import Benchmark
from alframe.tables.scores import read_ratings, read_results


class MeanWithProxies(EvaluationProblem):
    def __init__(self, proxies: np.ndarray, bounds: Sequence[float] | None) -> None:
        super().__init__(len(proxies), get_metric("mean", bounds))  # type: ignore[arg-type]
        self.pool = Pool(proxies=proxies)


class Judges(MeanWithProxies):
    """The mean rating of a file's rows, given automatic judges' scores of them all.

    Args:
        label: the column of ratings.
        proxies: the judges' columns.
        bounds: of the ratings. By default an npz's array `bounds`, or else none.
    """

    def __init__(self, path: str, label: str, proxies: Sequence[str], bounds: Sequence[float] | None) -> None:
        names = [proxies] if isinstance(proxies, str) else list(proxies)
        ratings, scores, stated = read_ratings(Path(path), label, names)
        super().__init__(scores, bounds or stated)
        self._instance = self.labelled(self.pool, ratings)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        return self._instance


class NewModel(MeanWithProxies):
    """A model's score on a benchmark, given other models' results. Each replicate draws the new model.

    Args:
        path: a folder of lm-evaluation-harness logs, or an npz with `correct`, items by models.
        split: "similar" holds out a random quarter of the models. "frontier" holds out the best 30%, and
            keeps only the weaker half as proxies.
        score: which of the logs' scores to read, if they have several.
    """

    varies = True

    def __init__(self, path: str, split: str, score: str | None) -> None:
        if Path(path).suffix == ".npz":
            results = read_results(Path(path))
        else:
            if (benchmark := Benchmark.read([path], [score] if score else ())).has_lists:
                raise InputError("this score has several marks a document: choose another problem.score")
            results = benchmark.results
        earlier, self._new = choose(SPLITS, split, "problem.split")(results)
        self._new = self._new[:, ~np.isnan(self._new).any(0)]
        if not earlier.size or not self._new.size:
            raise InputError(
                f"{path} needs two or more models, and a held-out one that was run on every task"
            )
        super().__init__(earlier, (0, 1) if 0 <= np.nanmin(results) <= np.nanmax(results) <= 1 else None)

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        model = int(torch.randint(self._new.shape[1], (), generator=generator))
        return self.labelled(self.pool, self._new[:, model])


def similar(results: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = results.shape[1]
    shuffled = results[:, np.random.default_rng(0).permutation(count)]
    return shuffled[:, : 3 * count // 4], shuffled[:, 3 * count // 4 :]


def frontier(results: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = results.shape[1]
    ranked = results[:, np.nanmean(results, 0).argsort(stable=True)]
    return ranked[:, : count // 2], ranked[:, 7 * count // 10 :]


SPLITS = {"similar": similar, "frontier": frontier}
