import numpy as np
import pytest
import torch

import alframe
from alframe import InputError, Loop, Pool, Task
from alframe.estimators import Lure
from alframe.metrics import get_metric
from alframe.oracles import StoredLabels
from alframe.strategies import ActiveTesting

# The model is as sure of every row, and wrong exactly where it says 1.
POOL = Pool(probs=torch.tensor([[0.9, 0.1], [0.1, 0.9]]).repeat(200, 1))
LABELS = torch.zeros(400, dtype=torch.int64)


def history_of(task, labels, budget, strategy, seed=0):
    loop = Loop(task, strategy, Lure(), seed)
    loop.run(StoredLabels(labels), budget)
    return loop.history


def test_it_learns_where_the_errors_are_and_keeps_a_floor_elsewhere():
    first, *_, last = history_of(Task(POOL), LABELS, 100, ActiveTesting(floor=0.5)).queries
    assert first.probabilities.unique().tolist() == pytest.approx([1 / 400])
    right, wrong = (side[side > 0] for side in (last.probabilities[::2], last.probabilities[1::2]))
    assert wrong.min() > 2 * right.max()
    # The floor is set before the probabilities are scaled to add up to 1, which divides by under 1.5.
    assert 0.5 / 1.5 < right.min() * 310 <= 0.5


def test_accuracy_gets_the_draw_that_error_does(classified):
    pool, labels = classified(200)
    tasks = (Task(pool, get_metric(name)) for name in ("error", "accuracy"))
    first, second = (history_of(task, labels, 40, ActiveTesting()).rows for task in tasks)
    assert first.tolist() == second.tolist()


def test_with_lure_it_is_unbiased_though_the_confidence_misleads(classified):
    pool, labels = classified(30, trust=-0.1)
    task, truth = Task(pool), float((pool.predictions != labels).double().mean())
    samples = (history_of(task, labels, 8, ActiveTesting(4), seed).sample() for seed in range(300))
    values = np.array(
        [one.weights @ (pool.predictions[one.rows] != one.labels).double() / 30 for one in samples]
    )
    assert abs(values.mean() - truth) < 3.5 * values.std() / 300**0.5


def test_a_comparison_spends_its_labels_where_the_models_differ(classified):
    pool, labels = classified(200)
    other = pool.predictions.index_put((torch.arange(15),), (pool.predictions[:15] + 1) % 3)
    pools = {"a": Pool(predictions=pool.predictions), "b": Pool(predictions=other)}
    found = alframe.compare(pools, lambda rows: labels[rows], 15, strategy="active_testing")
    assert sorted(found.indices.tolist()) == list(range(15))


def test_a_floor_of_zero_is_refused():
    with pytest.raises(InputError, match="floor must be above 0"):
        ActiveTesting(floor=0)
