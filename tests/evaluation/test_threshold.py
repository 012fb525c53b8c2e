"""Thresholds with a promise."""

import json
import math

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

from alframe import InputError, Pool, choose_threshold
from alframe.evaluation import Thresholding

RANDOM = np.random.default_rng(0)
SCORES = 1 / (1 + np.exp(RANDOM.normal(1, 5, 2000)))
LABELS = (RANDOM.random(2000) < SCORES).astype(int)
POOL = Pool(probs=SCORES)


def oracle(rows):
    return LABELS[rows]


@pytest.mark.parametrize("decimals", [1, 6])
def test_with_every_label_it_is_the_best_point_of_the_curve(decimals):
    scores = SCORES[:150].round(decimals)
    precision, recall, cuts = precision_recall_curve(LABELS[:150], scores)
    found = choose_threshold(Pool(probs=scores), oracle, 150, "precision>=90%")
    place = np.flatnonzero(precision[:-1] >= 0.9)[0]
    assert (found.threshold, found.accepted) == (cuts[place], np.mean(scores >= cuts[place]))
    assert (found.value, found.other.value) == pytest.approx((precision[place], recall[place]))
    found = choose_threshold(Pool(probs=scores), oracle, 150, "recall>=0.9")
    place = np.flatnonzero(recall >= 0.9)[-1]
    assert (found.threshold, found.other.value) == pytest.approx((cuts[place], precision[place]))


@pytest.mark.parametrize("strategy", [None, "random"])
def test_each_requirement_is_met_by_a_threshold_that_is_of_use(strategy):
    found = choose_threshold(POOL, oracle, 300, "precision>=0.85", strategy=strategy)
    assert LABELS[found.threshold <= SCORES].mean() >= 0.85
    assert found.other.low <= LABELS[found.threshold <= SCORES].sum() / LABELS.sum() <= found.other.high
    assert found.accepted > 0.25
    found = choose_threshold(POOL, oracle, 300, "recall>=0.85", strategy=strategy)
    assert LABELS[found.threshold <= SCORES].sum() >= 0.85 * LABELS.sum()
    assert found.accepted < 0.7
    found = choose_threshold(POOL, oracle, 300, "accuracy>=0.9", strategy=strategy)
    assert ((SCORES > 0.5) == LABELS)[np.maximum(SCORES, 1 - SCORES) >= found.threshold].mean() >= 0.9
    assert found.accepted > 0.5


def test_a_precision_that_is_everywhere_just_short_is_seldom_proved():
    labels, runs = (np.arange(2000) % 9 > 0).astype(int), 60
    pool = Pool(probs=np.linspace(1, 0.9, 2000))
    found = [
        choose_threshold(pool, lambda rows: labels[rows], 80, "precision>=0.9", 0.8, seed)
        for seed in range(runs)
    ]
    assert np.mean([one.accepted > 0 for one in found]) <= 0.2 + 2.5 * math.sqrt(0.2 * 0.8 / runs)
    none = next(one for one in found if not one.accepted)
    assert str(none).startswith("No threshold is proved at which the precision")
    assert (none.threshold, json.loads(json.dumps(none.to_dict()))["threshold"]) == (math.inf, None)


def test_the_pilot_alone_decides_nothing_and_a_top_up_keeps_its_labels():
    steps = Thresholding(POOL, "precision>=0.5")
    steps.tell(oracle(steps.advance(200)))
    assert not steps.result().tested
    found = steps.run(oracle, 200)
    more = found.top_up(oracle, 260)
    assert more.indices[:200].equal(found.indices) and more.labels == 260
    assert next(iter(more.tested.values())).level == pytest.approx(1 - 0.05 / 3)
    assert repr(found) in found._repr_html_()
    (axes,) = found.plot().axes
    assert axes.get_yticklabels()[-1].get_text().startswith("chosen: ")
    assert list(axes.lines[-1].get_xdata()) == [found.requirement.bound] * 2


@pytest.mark.parametrize(
    ("pool", "requirement", "message"),
    [
        (POOL, "f1>=0.9", "as in 'precision>=0.95'"),
        (POOL, "precision>=95", "a share below 1"),
        (POOL, "precision<=0.9", "as in"),
        (Pool(predictions=[0, 1]), "accuracy>=0.9", "needs every class's probability"),
        (Pool(probs=np.eye(3)), "precision>=0.9", "name the positive class"),
    ],
)
def test_a_requirement_that_has_no_threshold_is_refused(pool, requirement, message):
    with pytest.raises(InputError, match=message):
        choose_threshold(pool, pytest.fail, 2, requirement)
