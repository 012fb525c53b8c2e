"""Stopping rules, and the defaults that an experiment shares with `evaluate`."""

import inspect
from importlib import resources

import numpy as np
import pandas as pd
import pytest
from hydra.utils import get_class
from omegaconf import OmegaConf

from alframe import Pool, evaluate
from alframe.experiments.runner import STRATEGY_STREAM
from alframe.randomness import derive_seed

POOL = "experiment=pool problem.path=pool.npz"


@pytest.fixture
def pool(tmp_path):
    random = np.random.default_rng(0)
    probs = random.dirichlet([0.1] * 3, size=600)
    labels = (random.random((600, 1)) > probs.cumsum(1)).sum(1)
    np.savez(tmp_path / "pool.npz", probs=probs, labels=labels)
    return Pool(probs=probs), labels


@pytest.mark.parametrize(
    ("keys", "arguments"),
    [
        ("", {}),
        ("+strategy.spread=predicted", {"spread": "predicted"}),
        ("estimator=lure", {"estimator": "lure"}),
        ("strategy=importance", {"strategy": "importance"}),
        ("strategy=importance estimator=sequence", {"strategy": "importance", "estimator": "sequence"}),
        ("strategy=random estimator=sequence", {"strategy": "random", "estimator": "sequence"}),
        ("stopping=precision stopping.precision=0.1", {"precision": 0.1}),
        (
            "stopping=threshold stopping.threshold=0.4 strategy=random",
            {"threshold": 0.4, "strategy": "random"},
        ),
    ],
)
def test_a_replicate_is_what_evaluate_gives(run, pool, keys, arguments):
    row = run(f"{POOL} {keys} budget=200 replicates=1 checkpoints=1").results().iloc[0]
    result = evaluate(pool[0], pool[1].__getitem__, 200, seed=derive_seed(0, STRATEGY_STREAM, 0), **arguments)
    assert [row.estimate, row.low, row.high] == pytest.approx([result.value, result.low, result.high])
    assert row.get("spent", 200) == len(result.indices)


def test_a_sweep_over_precision_spends_more_for_a_narrower_interval(run, pool):
    sweep = run(f"-m {POOL} stopping.precision=0.15,0.07 budget=500 replicates=2 checkpoints=[10]")
    results = sweep.results(1)
    assert results.query("labels == 10")[["spent", "stopped"]].drop_duplicates().values.tolist() == [
        [10, "budget"]
    ]
    assert (results.query("labels == 500").eval("high - low") <= 0.14).all()
    summary = sweep.summary().query("labels == 500")
    spent = summary.pivot(index="stopping.precision", columns="strategy", values="spent")
    assert list(spent) == ["importance", "random"]
    assert (spent.loc[0.15] < spent.loc[0.07]).all()
    assert set(summary.stopped) == {1}
    assert "efficiency" not in sweep.out


def test_a_sweep_may_set_a_fixed_budget_beside_stopping(run, pool):
    summary = run(f"-m {POOL} stopping=fixed,precision budget=20 replicates=2 checkpoints=1").summary()
    assert summary.strategy.tolist() == ["balanced_herding", "random", "importance", "random"]
    assert summary.spent.notna().tolist() == [False, False, True, True]


def test_a_setting_overrides_the_default(run, pool):
    command = f"{POOL} strategy=importance estimator=sequence budget=30 replicates=1 checkpoints=1"
    usual, same, *others = (
        run(f"{command} {more}").results()
        for more in (
            "",
            "strategy.power=0.4 estimator.control=true",
            "strategy.power=1",
            "estimator.control=false",
        )
    )
    pd.testing.assert_frame_equal(usual, same)
    assert all(other.high[0] != usual.high[0] for other in others)


@pytest.mark.parametrize("group", ["strategy", "estimator"])
def test_no_config_sets_a_default_that_its_class_does_not(group):
    for path in (resources.files("alframe.conf") / group).iterdir():
        settings = dict(OmegaConf.create(path.read_text()))
        if target := settings.pop("_target_", None):
            defaults = inspect.signature(get_class(target)).parameters
            given = {key: value for key, value in settings.items() if value is not None}
            assert given == {key: defaults[key].default for key in given}, path.name
