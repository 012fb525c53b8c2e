"""Intervals for the population that a pool was drawn from."""

import math

import numpy as np
import pytest
from scipy import stats

from alframe import Pool, compare, evaluate


def drawn(seed, clusters=None, rows=500):
    """A pool of a model that is wrong on a fifth of all rows; with clusters, mostly on all of some."""
    random = np.random.default_rng(seed)
    chance = 0.2 if clusters is None else random.beta(0.2, 0.8, clusters.max() + 1)[clusters]
    return Pool(predictions=np.zeros(rows, int), clusters=clusters), (random.random(rows) < chance).astype(
        int
    )


def test_a_census_of_a_share_has_about_wilsons_interval():
    pool, labels = drawn(0)
    found = evaluate(pool, lambda rows: labels[rows], 500, population=True)
    wilson = stats.binomtest(labels.sum(), 500).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(wilson), abs=(wilson.high - wilson.low) / 16)
    assert found.to_dict()["population"]
    assert "describes the population" in found.assumes


def test_a_census_with_no_error_still_has_width():
    found = evaluate(drawn(0)[0], lambda rows: [0] * len(rows), 500, population=True)
    assert found.high == pytest.approx(stats.beta.ppf(0.95, 1, 500), rel=0.03)  # the mid-p limit


@pytest.mark.parametrize("clusters", [None, np.arange(500) // 10], ids=["rows", "clusters"])
def test_it_covers_over_freshly_drawn_pools(clusters):
    held, runs = [], 100
    for seed in range(runs):
        pool, labels = drawn(seed, clusters)
        found = evaluate(pool, labels.__getitem__, 300, seed=seed, population=True, batch_size=300)
        held.append(found.low <= 0.2 <= found.high)
    assert np.mean(held) > 0.95 - 3 * math.sqrt(0.95 * 0.05 / runs)


def test_a_result_says_what_it_is_about():
    pool, labels = drawn(0)
    own, wider = (evaluate(pool, lambda rows: labels[rows], 300, population=one) for one in (False, True))
    assert "on these 500 rows" in repr(own) and not own.warnings
    assert "for the population behind these 500 rows" in repr(wider)


def test_a_settled_comparison_has_the_paired_interval():
    random = np.random.default_rng(0)
    labels = random.integers(2, size=2000)
    said = [labels ^ (random.random(2000) < rate) for rate in (0.05, 0.03)]
    pools = [Pool(predictions=one) for one in said]
    (found,) = compare(pools, lambda rows: labels[rows], 500, population=True).values()
    paired = stats.ttest_rel(*(1.0 * (one != labels) for one in said)).confidence_interval()
    assert (found.low, found.high) == pytest.approx(paired, abs=5e-4)


def test_a_stopping_rule_reads_the_wider_interval():
    pool, labels = drawn(0)
    found = evaluate(pool, lambda rows: labels[rows], 500, precision=0.02, population=True, batch_size=100)
    assert (found.stopped, found.labels) == ("budget", 500)  # 500 rows give no less than 0.035
    early = evaluate(pool, lambda rows: labels[rows], 500, precision=0.2, population=True)
    assert "guaranteed" not in early.assumes
