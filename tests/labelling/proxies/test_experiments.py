from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alframe.experiments.problems.proxies import frontier


def results():
    return pd.read_csv(next(Path("outputs").rglob("results.csv")))


@pytest.mark.parametrize(
    "flags",
    ["problem.path=rated.npz", "problem.path=rated.csv problem.proxies=[a,b] problem.bounds=[1,5]"],
)
def test_judges_are_swept_against_the_mean_of_all_ratings(alframe, flags):
    judges = np.random.default_rng(0).normal(size=(120, 2))
    human = (3 + judges[:, 0]).round().clip(1, 5)
    np.savez("rated.npz", human=human, judges=judges, bounds=[1, 5], judge_names=["a", "b"])
    pd.DataFrame({"human": human, "a": judges[:, 0], "b": judges[:, 1]}).to_csv("rated.csv", index=False)
    alframe(f"experiment=judges {flags} budget=30 replicates=2 checkpoints=1")
    found = results().query("strategy == 'proxy_herding'")
    assert (set(found.estimator), found.truth.tolist()) == ({"Regression"}, [pytest.approx(human.mean())] * 2)


def test_a_benchmarks_new_models_are_held_out_of_its_logs(alframe, logs):
    flags = "problem.path=logs problem.score=acc problem.split=frontier"
    alframe(f"experiment=benchmark {flags} budget=20 replicates=4 checkpoints=1")
    best = sorted(np.mean([*model.values()]) for model in logs)[-3:]
    assert set(results().truth.round(9)) <= set(np.round(best, 9))


def test_the_frontier_is_better_than_every_proxy():
    earlier, new = frontier(np.tri(10)[:, np.random.default_rng(0).permutation(10)])
    assert (earlier.sum(0).tolist(), new.sum(0).tolist()) == ([1, 2, 3, 4, 5], [8, 9, 10])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("experiment=judges", "has no array 'human': it has 'correct'"),
        ("experiment=benchmark", "needs two or more models"),
        ("experiment=benchmark problem.split=best", "frontier"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(alframe, line, message):
    np.savez("one.npz", correct=np.ones((60, 1)))
    assert message in alframe(f"{line} problem.path=one.npz", 2)
