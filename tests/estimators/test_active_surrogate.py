import math

import pytest
import torch

import alframe
from alframe import InputError, Pool


def evaluated(pool, labels, budget, **settings):
    settings = {"strategy": "active_testing", "estimator": "active_surrogate"} | settings
    return alframe.evaluate(pool, lambda rows: labels[rows], budget, **settings)


def test_a_census_is_exact(classified):
    pool, labels = classified(30)
    assert evaluated(pool, labels, 30).value == pytest.approx(
        float((pool.predictions != labels).double().mean())
    )


def test_a_loss_that_the_surrogate_can_learn_is_exact_from_a_biased_draw():
    spread = torch.linspace(0.1, 5, 200, dtype=torch.float64)
    pool = Pool(predictions=torch.zeros(200), uncertainty=spread)
    result = evaluated(pool, 3 * spread + 1, 20, metric="mae")
    assert result.value == pytest.approx(3 * 2.55 + 1)
    assert math.isnan(result.low)


def test_labels_correct_a_model_that_is_sure_and_wrong():
    pool = Pool(probs=torch.tensor([[0.99, 0.01], [0.01, 0.99]]).repeat(500, 1))
    assert evaluated(pool, torch.zeros(1000, dtype=torch.int64), 100).value == pytest.approx(0.5, abs=0.1)


def test_a_metric_that_is_no_mean_is_refused(classified):
    with pytest.raises(InputError, match="not a mean of per-row losses"):
        evaluated(*classified(30), 10, metric="f1_macro")
