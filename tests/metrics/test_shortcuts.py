"""Where a metric has a quicker way to an influence or to many labellings, it gives the formula's numbers."""

import numpy as np
import pytest
import torch

from alframe import Metric, Pool, evaluate
from alframe.metrics import get_metric
from alframe.metrics.gap import gap

NAMES = ["roc_auc_macro", "average_precision_macro", "roc_auc:1", "f1_macro", "f1:1", "recall:2"]
CASES = [(name, multilabel) for name in NAMES for multilabel in (False, True)] + [("brier", False)]


def sample(multilabel, labellings=1):
    """Rows that repeat, scores that tie, and a class that no label is of."""
    random = np.random.default_rng(0)
    pool = Pool(
        logits=random.normal(size=(12, 4)).round()[random.integers(12, size=30)], multilabel=multilabel
    )
    labels = random.integers(3, size=(labellings, 40))
    labels = (random.random((labellings, 40, 4)) < [0.3, 0.5, 0.1, 0]).astype(int) if multilabel else labels
    parts = random.integers(30, size=40), labels, random.uniform(0.5, 2, (2, 40))
    return pool, *map(torch.from_numpy, parts)


@pytest.mark.parametrize("difference", [False, True])
@pytest.mark.parametrize(("name", "multilabel"), CASES)
def test_an_influence_is_the_slope_of_the_formula(name, multilabel, difference):
    pool, rows, (labels,), (weights, _) = sample(multilabel)
    metric = get_metric(name)
    if difference:
        metric = gap(metric, [pool, pool.subset(torch.arange(30).flip(0))])
    steps = 1e-6 * torch.eye(40, dtype=torch.float64)
    up, down = (
        torch.stack([metric.value(pool, rows, labels, weights + sign * step) for step in steps])
        for sign in (1, -1)
    )
    slopes = (up - down) / 2e-6 * weights.sum()
    np.testing.assert_allclose(metric.influence(pool, rows, labels, weights), slopes, atol=1e-6)


@pytest.mark.parametrize(("name", "multilabel"), CASES)
def test_many_labellings_at_once_are_each_on_its_own(name, multilabel):
    pool, rows, labellings, weights = sample(multilabel, 5)
    labellings[0], weights[1, ::2], metric = 0, 0, get_metric(name)
    each = [[metric.value(pool, rows, labels, one) for labels in labellings] for one in weights]
    np.testing.assert_allclose(metric.under_labellings(pool, rows, labellings, weights), each)


def test_a_users_metric_gets_int64_codes_for_imagined_tags():
    class Cost(Metric):
        name, smooth, multilabel = "cost", True, True

        def value(self, pool, rows, labels, weights):
            costs = torch.tensor([[0.0, 5], [1, 0]]).double()[pool.predictions[rows], labels].sum(-1)
            return ((costs * weights).sum(-1) / weights.sum(-1)).sqrt()

    random = np.random.default_rng(0)
    pool, tags = Pool(probs=random.random((200, 3)), multilabel=True), random.integers(2, size=(200, 3))
    result = evaluate(pool, lambda rows: tags[rows], 30, Cost())
    assert result.low < Cost().exact(pool, torch.from_numpy(tags)) < result.high
