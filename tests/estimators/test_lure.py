import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn import metrics

from alframe.core import Draw, History, Query, Task
from alframe.errors import InputError
from alframe.estimators import Lure
from alframe.metrics import get_metric
from alframe.strategies import Importance, Random

LOSSES = torch.tensor([0.0, 3.0, 0.5, 7.0, 1.0], dtype=torch.float64)
SIZES = torch.tensor([5.0, 0.2, 1.0, 2.0, 0.7], dtype=torch.float64)
ANY = (-math.inf, math.inf)


def expectation(task, histories):
    return sum(chance * Lure().estimate(task, history).value for history, chance in histories)


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_it_is_unbiased_over_every_possible_draw(listed, every_history, count):
    task = listed(SIZES, [0] * 5, ANY)
    assert expectation(task, every_history(LOSSES, count, lambda _: SIZES)) == pytest.approx(2.3, abs=1e-12)


def test_it_is_unbiased_when_the_chances_follow_the_labels(listed, every_history):
    def sizes(history):
        return SIZES.roll(int(history.labels.sum())) * history.unasked(5)

    assert expectation(listed(SIZES, [0] * 5, ANY), every_history(LOSSES, 3, sizes)) == pytest.approx(2.3)


def test_it_is_unbiased_when_a_row_cannot_matter_and_is_never_drawn(listed, every_history):
    sizes = SIZES * torch.tensor([1, 1, 1, 0, 1])
    task, losses = listed(sizes, [0] * 5, ANY), LOSSES * (sizes > 0)
    assert expectation(task, every_history(losses, 2, lambda _: sizes)) == pytest.approx(float(losses.mean()))


def test_after_random_draws_it_is_the_sample_mean(listed, drawn):
    task = listed(SIZES, [0] * 5, ANY)
    history = drawn(Random(), task, LOSSES, 3)
    assert Lure().estimate(task, history).value == pytest.approx(float(history.labels.mean()))


def test_accuracy_is_one_minus_the_error(classified, drawn):
    pool, labels = classified(300)
    history = drawn(Importance(), Task(pool), labels, 60)
    error, accuracy = (Lure().estimate(Task(pool, get_metric(m)), history) for m in ("error", "accuracy"))
    assert (accuracy.value, accuracy.low) == pytest.approx((1 - error.value, 1 - error.high))


def test_the_interval_has_width_when_no_error_is_seen(classified, drawn):
    pool, _ = classified(300)
    estimate = Lure().estimate(Task(pool), drawn(Importance(), Task(pool), pool.predictions, 40))
    assert estimate.low == estimate.value == 0
    assert 0.01 < estimate.high < 0.2


@pytest.mark.parametrize(
    ("name", "score"),
    [
        ("accuracy", metrics.accuracy_score),
        ("f1_macro", lambda *both: metrics.f1_score(*both, average="macro")),
    ],
)
def test_a_whole_pool_gives_a_point(classified, drawn, name, score):
    pool, labels = classified(50)
    task = Task(pool, get_metric(name))
    estimate = Lure().estimate(task, drawn(Importance(), task, labels, 50))
    assert estimate.low == estimate.value == estimate.high == pytest.approx(score(labels, pool.predictions))


@pytest.mark.parametrize("count", [100, 600])
def test_the_interval_covers_and_is_not_far_wider_than_the_scatter(classified, drawn, count):
    (pool, labels), runs = classified(1000, trust=0.6), 200
    task, truth = Task(pool), float((pool.predictions != labels).double().mean())
    found = [Lure().estimate(task, drawn(Importance(), task, labels, count, seed)) for seed in range(runs)]
    value, low, high = np.array([(one.value, one.low, one.high) for one in found]).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / runs)
    assert np.mean(high - low) < 2 * 3.92 * value.std()


@pytest.mark.parametrize("chance", [0, -1, math.nan])
def test_a_row_that_matters_but_cannot_be_drawn_is_named(listed, chance):
    query = Query(torch.tensor([0]), probabilities=SIZES.index_fill(0, torch.tensor(2), chance))
    history = History().with_query(replace(query, draw=Draw.STEPWISE)).with_labels(LOSSES[:1])
    with pytest.raises(InputError, match="row 2 needs a positive chance"):
        Lure().estimate(listed(SIZES, [0] * 5, ANY), history)
