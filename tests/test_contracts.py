import inspect

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from alframe import Draw, Estimate, Oracle, Pool, Query, QueryStrategy, RiskEstimator, Task
from alframe import estimators as e
from alframe import oracles as o
from alframe import strategies as s
from alframe.core import Sphere
from alframe.learners import LogisticLearner, SklearnLearner, TorchLearner
from alframe.testing import check_estimator, check_oracle, check_strategy

POINTS = torch.randn(30, 4, generator=torch.Generator().manual_seed(0))
LABELS = (POINTS[:, 0] > 0).long()
POOL, SPHERE = Task(Pool(logits=POINTS[:, :2], features=POINTS)), Task(Sphere(4))

STRATEGIES = [
    s.Random(),
    s.Herding(),
    s.Herding("polynomial", whiten=True),
    s.BalancedHerding(),
    s.ProxyHerding(),
    s.Stratified("neyman"),
    s.Stratified("proportional"),
    s.Importance(),
    s.ActiveTesting(),
    s.Uncertainty(),
    s.Uncertainty(LogisticLearner(), "entropy", batch_size=5),
    s.Uncertainty(SklearnLearner(LogisticRegression()), batch_size=10),
    s.Badge(LogisticLearner(), batch_size=10),
    s.Bald(TorchLearner(torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(4, 3)), 1), 10, samples=3),
    s.KCenter(LogisticLearner(), batch_size=10),
    s.MaxHerding(),
    s.UncertaintyHerding(LogisticLearner(), batch_size=10),
    s.BoundarySGD(20),
    s.BoundaryRefit(),
]
ESTIMATORS = [
    (e.SampleMean(), None),
    (e.HorvitzThompson(), None),
    (e.Difference(), None),
    (e.Lure(), None),
    (e.ActiveSurrogate(), None),
    (e.Regression(), None),
    (e.ConfidenceSequence(), None),
    (e.KernelQuadrature(), None),
    (e.HeldOut(LogisticLearner(), POINTS, LABELS), None),
    (e.SphereError([3.0, 0, 0, 4]), SPHERE),
]
ORACLES = [
    (o.StoredLabels(LABELS), POOL),
    (o.FunctionOracle(lambda rows: LABELS[rows]), POOL),
    (o.FunctionOracle(lambda points: points[:, 0] > 0), SPHERE),
    (o.LogisticOracle(POINTS[0], features=POINTS), POOL),
    (o.LogisticOracle(POINTS[0]), SPHERE),
]


def name(part):
    return type(part).__name__


def test_every_built_in_is_checked():
    checked = {type(part) for part in [*STRATEGIES, *(part for part, _ in ESTIMATORS + ORACLES)]}
    checked |= {s.Contenders, s.ModelPicker, s.Crossing}  # they need their own tasks: see test_choosing.py
    exported = {getattr(module, name) for module in (s, e, o) for name in module.__all__}
    assert checked == {kind for kind in exported if inspect.isclass(kind) and not inspect.isabstract(kind)}


@pytest.mark.parametrize("strategy", STRATEGIES, ids=name)
def test_built_in_strategies_keep_the_contract(strategy):
    check_strategy(strategy)


@pytest.mark.parametrize(("estimator", "task"), ESTIMATORS, ids=name)
def test_built_in_estimators_keep_the_contract(estimator, task):
    check_estimator(estimator, task)


@pytest.mark.parametrize(("oracle", "task"), ORACLES, ids=name)
def test_built_in_oracles_keep_the_contract(oracle, task):
    check_oracle(oracle, task)


def part(base, method, **attributes):
    (abstract,) = base.__abstractmethods__
    return type("Faulty", (base,), {abstract: method, **attributes})()


def unasked(task, history):
    return history.unasked(len(task.pool)).nonzero()[:, -1]


def first_rows(self, task, history, count, generator):
    return Query(unasked(task, history)[:count])


def same_row(self, task, history, count, generator):
    return Query(torch.tensor([0]))


def global_seed(self, task, history, count, generator):
    return Query(torch.from_numpy(np.random.permutation(unasked(task, history))[:count]))


def scribbles(self, task, history, count, generator):
    task.pool.features.mul_(2)
    return first_rows(self, task, history, count, generator)


def sharpens(self, task, history, count, generator):
    if not history:
        task.pool.probs.copy_(task.pool.probs.round())
    return first_rows(self, task, history, count, generator)


def remembers(self, task, history, count, generator):
    if not history:
        self.backwards = True
    return Query(unasked(task, history).flip([0] if self.backwards else [])[:count])


def peeks(self, task, history, count, generator):
    return Query(unasked(task, history).roll(int(history.labels.sum()))[:1])


def needs_distances(self, task, history, count, generator):
    features = task.pool.features
    return Query(torch.cdist(features, features[[0, *history.rows.tolist()]]).amin(1).argmax(0, keepdim=True))


@pytest.mark.parametrize(
    ("strategy", "fault"),
    [
        (part(QueryStrategy, same_row), "picked a row twice"),
        (part(QueryStrategy, global_seed), "global random generator"),
        (part(QueryStrategy, scribbles), "changes the pool"),
        (part(QueryStrategy, sharpens), "changes the pool"),
        (part(QueryStrategy, remembers, backwards=False), "cannot resume"),
        (part(QueryStrategy, peeks, adaptive=False), "depend on labels"),
        (part(QueryStrategy, first_rows, draw=Draw.UNIFORM), "not uniform"),
        (part(QueryStrategy, first_rows, draw=Draw.INCLUSION), "must give a probability"),
        (part(QueryStrategy, first_rows, batched=True), "has shape"),
        (part(QueryStrategy, needs_distances), "picked a row twice"),
    ],
)
def test_a_faulty_strategy_is_caught(strategy, fault):
    with pytest.raises(AssertionError, match=f"Faulty breaks the contract: .*{fault}"):
        check_strategy(strategy)


@pytest.mark.parametrize(
    ("estimate", "fault"),
    [
        (lambda self, task, history: 0.5, "does not return an Estimate"),
        (lambda self, task, history: Estimate(0.5), "does not say why"),
        (lambda self, task, history: Estimate(np.nan, 0, 1), "its value is nan"),
        (lambda self, task, history: Estimate(0.5, 0.6, 0.4), "ends below its start"),
        (lambda self, task, history: Estimate(0.5, task.level - 1, 1), "not inside"),
        (lambda self, task, history: Estimate(np.random.default_rng().random(), 0, 1), "another value"),
    ],
)
def test_a_faulty_estimator_is_caught(estimate, fault):
    with pytest.raises(AssertionError, match=fault):
        check_estimator(part(RiskEstimator, estimate))


@pytest.mark.parametrize(
    ("label", "fault"),
    [
        (lambda self, query: None, "got None"),
        (lambda self, query: [0], "expected 20 labels"),
        (lambda self, query: [7] * len(query), "not one of the classes"),
        (lambda self, query: query.rows.zero_(), "changes the query"),
    ],
)
def test_a_faulty_oracle_is_caught(label, fault):
    with pytest.raises(AssertionError, match=fault):
        check_oracle(part(Oracle, label), POOL)
