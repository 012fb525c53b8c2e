"""MaxHerding and uncertainty herding, against their definition."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from torch import nn
from torch.utils.data import TensorDataset

from alframe import Estimate, Loop, Pool, RiskEstimator, Task
from alframe.estimators import HeldOut
from alframe.kernels.coverage import cover
from alframe.learners import LogisticLearner, SklearnLearner, TorchLearner
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator, seeded
from alframe.strategies import MaxHerding, Random, UncertaintyHerding

POINTS = torch.randn(600, 3, generator=make_generator(0), dtype=torch.float64)
LABELS = POINTS.argmax(1)


def kernel_of(points, labelled):
    squares = cdist(points, points, "sqeuclidean")
    gaps = np.sort(np.delete(squares[:, labelled].min(1), labelled))
    return np.exp(-squares / gaps[(len(gaps) - 1) // 2])


def greedy(points, labelled, weights, count):
    kernel, rows = kernel_of(points, labelled), list(labelled)
    for _ in range(count):
        rows.append(int(((kernel - kernel[rows].max(0)).clip(0) @ np.asarray(weights)).argmax()))
    return rows[len(labelled) :]


class Count(RiskEstimator):
    def estimate(self, task, history):
        return Estimate(len(history))


def picks(pool, strategy, *budgets, labels=LABELS, seed=0):
    loop = Loop(Task(pool), strategy, Count(), seed)
    for budget in budgets:
        loop.run(StoredLabels(labels), budget)
    return loop.history.rows.tolist()


@pytest.mark.parametrize("offset", [0, 1e4])
def test_a_small_pool_is_covered_as_by_brute_force(offset):
    points, weights = (POINTS[:60] + offset).float(), torch.rand(60, generator=make_generator(1))
    found = cover(points, torch.tensor([3, 7]), weights, 12, make_generator(0))
    assert found.tolist() == greedy(points, [3, 7], weights, 12)


def test_lazy_gains_reach_the_coverage_of_exact_ones():
    kernel, weights, labelled = kernel_of(POINTS, [0, 1, 2]), torch.ones(600), torch.arange(3)
    lazy, exact = (
        cover(POINTS, labelled, weights, 100, make_generator(0)),
        greedy(POINTS, [0, 1, 2], weights, 100),
    )
    assert kernel[[0, 1, 2, *lazy]].max(0).mean() > 0.99 * kernel[[0, 1, 2, *exact]].max(0).mean()


def test_a_sample_of_a_large_pool_weighs_clusters_as_the_pool_does():
    # Both far clusters have more rows than a sample. The small one weighs 15,000, and the large one 10,000.
    features = torch.tensor([0.0] + [-5.0] * 5000 + [5.0] * 20_000)[:, None]
    weights = torch.where(features[:, 0] < 0, 3, 0.5)
    for scale, side in ((1, -5), (2.25, 5)):
        scaled = torch.where(features[:, 0] > 0, scale * weights, weights)
        assert features[cover(features, torch.tensor([0]), scaled, 1, make_generator(0))] == side


def test_a_round_is_the_greedy_cover_under_the_refitted_models_uncertainty():
    points, labels = POINTS[:70].numpy(), LABELS[:70].numpy()
    strategy = UncertaintyHerding(SklearnLearner(LogisticRegression()), batch_size=6, initial=20)
    rows = picks(Pool(features=points, classes=range(3)), strategy, 26, labels=labels)
    probs = np.sort(LogisticRegression().fit(points[rows[:20]], labels[rows[:20]]).predict_proba(points))
    assert rows[20:] == greedy(points, rows[:20], (1 - probs[:, 2] + probs[:, 1]) ** (20 / 50), 6)


BOTH = pytest.mark.parametrize("strategy", [MaxHerding(), UncertaintyHerding(LogisticLearner(), 40)])


@BOTH
def test_a_resumed_run_equals_an_unbroken_one_and_inputs_serve_as_features(strategy):
    expected = picks(Pool(features=POINTS, classes=range(3)), strategy, 60)
    assert (
        picks(Pool(inputs=TensorDataset(POINTS, LABELS), classes=range(3)), strategy, 3, 25, 60) == expected
    )
    assert picks(Pool(features=POINTS, classes=range(3)), MaxHerding(), 10) == expected[:10]


@BOTH
def test_equal_rows_are_each_picked_once_and_by_chance(strategy):
    rows = picks(Pool(features=torch.ones(600, 2), classes=range(3)), strategy, 600)
    assert sorted(rows) == list(range(600))
    assert stats.kstest(rows[:100], stats.uniform(0, 600).cdf).pvalue > 0.001


def test_token_ids_are_covered_in_the_learners_embedding():
    with seeded(0):
        learner = TorchLearner(nn.Sequential(nn.EmbeddingBag(6, 4), nn.Linear(4, 2)), 2)
    words = torch.arange(60) % 6
    strategy = UncertaintyHerding(learner, batch_size=4, initial=2)
    rows = picks(Pool(inputs=words[:, None], classes=range(2)), strategy, 10, labels=words % 2)
    assert set(words[rows].tolist()) == set(range(6))


def test_both_learn_digits_faster_than_random_sampling():
    images, labels = load_digits(return_X_y=True)
    learner, task = LogisticLearner(1e-3, True), Task(Pool(features=images[:900] / 16, classes=range(10)))

    def errors(strategy):
        estimator = HeldOut(learner, images[900:] / 16, labels[900:])
        return [
            Loop(task, strategy, estimator, seed).run(StoredLabels(labels), 20).value for seed in range(8)
        ]

    passive = errors(Random())
    for strategy in (MaxHerding(), UncertaintyHerding(learner, 10)):
        assert stats.ttest_1samp(passive, max(errors(strategy)), alternative="greater").pvalue < 0.005
