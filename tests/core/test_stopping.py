"""The sequence as `evaluate` uses it."""

import math

import numpy as np
import pytest

from alframe.core import Pool
from alframe.evaluation import evaluate


def mean_labels(pool, labels, runs, **options):
    results = (evaluate(pool, labels.__getitem__, len(pool), seed=seed, **options) for seed in range(runs))
    return np.mean([result.labels for result in results])


def test_good_confidences_save_labels(classified):
    pool, labels = classified(5000)
    ours, random = (mean_labels(pool, labels, 12, precision=0.05, strategy=name) for name in (None, "random"))
    assert ours < 0.85 * random


def test_reversed_confidences_cost_little(classified):
    honest, labels = classified(5000)
    pool = Pool(predictions=honest.predictions, confidence=honest.error_probability)
    ours, random = (mean_labels(pool, labels, 12, precision=0.05, strategy=name) for name in (None, "random"))
    assert ours < 1.4 * random


def test_a_budget_far_short_of_the_precision_still_gives_a_useful_interval(classified):
    pool, labels = classified(5000)
    short = evaluate(pool, labels.__getitem__, 150, precision=0.002)
    plain = evaluate(pool, labels.__getitem__, 150, estimator="sequence")
    assert short.stopped == "budget"
    assert short.high - short.low < 1.5 * (plain.high - plain.low)


@pytest.mark.parametrize("name", ["mnist_neighbours", "pathmnist_resnet50"])
def test_the_truth_is_inside_at_the_stop_on_real_pools(shared_data, name):
    data, runs = np.load(shared_data / "pools" / "classification" / f"{name}.npz"), 30
    pool, labels = Pool(probs=data["probs"]), data["labels"]
    truth = np.mean(data["probs"].argmax(1) != labels)
    results = [evaluate(pool, labels.__getitem__, 1000, seed=seed, precision=0.05) for seed in range(runs)]
    assert all(result.stopped == "precision" for result in results)
    missed = np.mean([not result.low <= truth <= result.high for result in results])
    assert missed <= 0.05 + 2 * math.sqrt(0.05 * 0.95 / runs)
