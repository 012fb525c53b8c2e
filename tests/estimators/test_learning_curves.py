import math

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss

from alframe.core import Loop, Pool, Query, Sphere, Task
from alframe.errors import InputError
from alframe.estimators import HeldOut, SphereError
from alframe.learners import LogisticLearner, SklearnLearner
from alframe.metrics import get_metric
from alframe.oracles import LogisticOracle, StoredLabels
from alframe.randomness import make_generator
from alframe.strategies import Random


def on_iris(metric):
    """The estimate from 30 labels, the same model fitted by hand, and the test set."""
    iris = load_iris()
    inputs, names = iris.data[:, :2], iris.target_names[iris.target]
    task = Task(Pool(features=inputs[::2], classes=iris.target_names), get_metric(metric))
    loop = Loop(task, Random(), HeldOut(SklearnLearner(LogisticRegression()), inputs[1::2], names[1::2]))
    estimate = loop.run(StoredLabels(names[::2]), 30)
    rows = 2 * loop.history.rows.numpy()
    return estimate, LogisticRegression().fit(inputs[rows], names[rows]), inputs[1::2], names[1::2]


def test_the_held_out_error_and_its_interval_match_scikit_learn_and_scipy():
    estimate, model, inputs, names = on_iris("error")
    test = stats.binomtest(int((model.predict(inputs) != names).sum()), len(names))
    assert estimate.value == pytest.approx(test.statistic)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(test.proportion_ci(method="wilson")))


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("cross_entropy", lambda model, inputs, names: log_loss(names, model.predict_proba(inputs))),
        ("f1_macro", lambda model, inputs, names: f1_score(names, model.predict(inputs), average="macro")),
    ],
)
def test_other_held_out_metrics_match_scikit_learn_and_have_no_interval(metric, score):
    estimate, *rest = on_iris(metric)
    assert estimate.value == pytest.approx(score(*rest))
    assert math.isnan(estimate.low)


def test_the_spheres_exact_error_agrees_with_a_large_test_set():
    sphere, weights = Sphere(6, radius=2.0), torch.arange(6.0)
    inputs = sphere.sample((200_000,), make_generator(1))
    held_out = HeldOut(LogisticLearner(), inputs, LogisticOracle(weights, 1).label(Query(points=inputs)))
    exact, sampled = (
        Loop(Task(sphere, level=0.999), Random(), estimator).run(LogisticOracle(weights), 25)
        for estimator in (SphereError(weights), held_out)
    )
    assert sampled.low < exact.value < sampled.high


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: HeldOut(LogisticRegression(), np.eye(2), [0, 1]), "wrap the LogisticRegression"),
        (lambda: HeldOut(LogisticLearner(), np.eye(2), [0, 1, 1]), "3 labels for inputs of shape"),
        (lambda: HeldOut(LogisticLearner(), np.eye(3), [0, 1, 1]), "3 features a row, not 2"),
        (lambda: HeldOut(LogisticLearner(), np.eye(2), [0, 7]), "row 1 .* not one of the classes"),
        (lambda: HeldOut(LogisticLearner(), [[0, 1], [math.nan, 1]], [0, 1]), "row 1 is NaN"),
        (lambda: SphereError([1.0, 0.0, 0.0]), r"shape \(2,\)"),
        (lambda: SphereError([1.0, 0.0]), "lie on a sphere"),
    ],
)
def test_an_estimator_that_does_not_fit_is_refused_before_a_label_is_spent(make, message):
    task = Task(Pool(features=[[1.0, 0.0], [0.0, 2.0]], classes=[0, 1]))
    with pytest.raises(InputError, match=message):
        Loop(task, Random(), make())
