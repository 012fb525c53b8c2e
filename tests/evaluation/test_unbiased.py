"""Unbiasedness, by going through every outcome of the draw's randomness."""

import itertools
from dataclasses import dataclass

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from alframe import Evaluation, Pool
from alframe.metrics import Guess, Loss
from alframe.stats.halving import halve
from alframe.stats.rounds import lattice, places_between, share_out
from alframe.strategies import BalancedHerding, balanced_herding, stratified

LOSSES = np.array([3.0, 0.0, 1.0, 7.0, 2.0, 0.0, 11.0])


@dataclass
class Given(Loss):
    """The label is the loss, and the sizes cut the rows into strata of 4, 2 and 1."""

    name, regression = "given", True

    def losses(self, outputs, rows, labels):
        return labels

    def guess(self, outputs):
        sizes = torch.tensor([1, 1, 1, 1, 2, 2, 4], dtype=torch.float64)
        return Guess(torch.arange(7.0).double(), sizes, sizes, 0 * sizes)


def test_balanced_herding_is_unbiased_with_capped_rows_and_top_ups(monkeypatch):
    monkeypatch.setattr(balanced_herding, "CANDIDATES", 12)
    monkeypatch.setattr(stratified, "LEAST_ROWS", 3)
    script = []
    for module in (balanced_herding, stratified):
        monkeypatch.setattr(module, "uniform", lambda generator, *shape: torch.tensor(script.pop(0)).double())

    def cells(count):
        return (np.arange(count) + 0.5) / count

    starts = itertools.product(cells(4), cells(2), cells(1))
    coins = itertools.product(cells(2), repeat=3)
    budgets, pool = [1, 2, 4, 6], Pool(predictions=np.zeros(7))
    values, picked, claimed = [], [], []
    for outcome in itertools.product(starts, coins, cells(6)):
        script[:] = outcome
        evaluation = Evaluation(pool, metric=Given(), strategy=BalancedHerding())
        results = [evaluation.run(lambda rows: LOSSES[rows], budget) for budget in budgets]
        assert not script
        values.append([result.value for result in results])
        picked.append([np.isin(range(7), result.indices) for result in results])
        claimed = [query.probabilities for query in evaluation.history.queries]

    assert evaluation.history.state["counts"].tolist() == [4, 2, 1]
    assert claimed[2].tolist() == [0.375] * 4 + [0.75] * 2 + [1.0]  # the last row is capped
    np.testing.assert_allclose(np.mean(picked, axis=0), claimed, atol=1e-12)
    np.testing.assert_allclose(np.mean(values, axis=0), LOSSES.mean(), atol=1e-12)
    assert np.std(values, axis=0).min() > 0


def test_halving_gives_every_candidate_every_place_equally_often():
    embedding = np.random.default_rng(0).normal(size=(21, 3))
    table, counts = np.arange(24).reshape(3, 8), np.array([8, 8, 5])
    outcomes = [
        halve(table, counts, embedding, np.array(coins))
        for coins in itertools.product([False, True], repeat=7)
    ]
    for stratum, span in enumerate([8, 8, 4]):
        for place in range(span):
            times = np.bincount([outcome[stratum, place] - 8 * stratum for outcome in outcomes])
            assert times.tolist() == [128 // span] * span


def test_halving_balances_better_than_chance():
    embedding = np.random.default_rng(0).normal(size=(256, 4))
    table = halve(np.arange(256).reshape(16, 16), np.full(16, 16), embedding, np.zeros(15, dtype=bool))
    gap = embedding[table[:, :8]].sum((0, 1)) - embedding[table[:, 8:]].sum((0, 1))
    assert gap @ gap < 0.05 * 256 * 4  # random halves have 256 * 4 on average


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=6), st.floats(0, 0.999), st.data())
def test_any_budget_is_a_prefix_of_one_sequence(counts, turn, data):
    counts, total = torch.tensor(counts), sum(counts)
    cut = data.draw(st.integers(0, total))
    none, (taken, expected) = torch.zeros_like(counts), share_out(counts, cut, turn)
    whole = places_between(counts, none, counts, turn).tolist()
    assert sorted(whole) == list(range(total))
    assert places_between(counts, none, taken, turn).tolist() == whole[:cut]
    assert places_between(counts, taken, counts, turn).tolist() == whole[cut:]
    assert float(expected.sum()) == pytest.approx(cut)


@pytest.mark.parametrize("count", [1, 2, 6, 12, 35])
def test_a_lattice_is_a_permutation_with_uniform_entries(count):
    every = np.stack([lattice(count, (start + 0.5) / count) for start in range(count)])
    assert (np.sort(every, 0) == np.arange(count)[:, None]).all()
    assert (np.sort(every, 1) == np.arange(count)).all()
