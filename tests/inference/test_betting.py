import math
from itertools import permutations

import numpy as np
import pytest
import torch
from scipy import optimize, special

from alframe.inference.betting import Draws, Expectation
from alframe.inference.recalibration import Cells, Rounds

AMOUNTS, SIZES = np.array([0, 1, 0.3, 0, 1]), np.array([2, 0.5, 1, 0.8, 0.7])
CONTROLS = np.array([0.6, 0.1, 0.2, 0.3, 0.05])


def orders(count):
    """Each way to draw `count` of the rows: its chance, its draws, its controls and their sums left."""
    for order in map(list, permutations(range(5), count)):
        sizes_left, controls_left = (a.sum() - a[order].cumsum() + a[order] for a in (SIZES, CONTROLS))
        draws = Draws(AMOUNTS[order], SIZES[order], sizes_left)
        yield np.prod(SIZES[order] / sizes_left), draws, (CONTROLS[order], controls_left)


def one_cell(mean, scatter=1.0):
    """The second round of draws from a huge pool of like rows."""
    means, left = np.full((2, 1), mean), np.array([[1e12], [1e12 - 500]])
    return Expectation(means, np.full((2, 1), scatter), np.ones((2, 1)), left)


@pytest.mark.parametrize("stake", [0.01, 2.5])
@pytest.mark.parametrize("risk", [0.5, 0.9, 0.99])
def test_the_exact_chance_of_ever_passing_the_total_is_within_the_risk(stake, risk):
    limits = [
        (chance, draws.lower_limits(*pair, np.full(4, stake), risk)) for chance, draws, pair in orders(4)
    ]
    assert sum(chance for chance, each in limits if each.max() > AMOUNTS.sum() + 1e-12) <= risk


def test_the_limit_is_where_the_wealth_reaches_one_over_the_risk():
    _, draws, (controls, controls_left) = next(orders(3))
    stakes, before = np.array([1.0, 2.0, 1.5]), np.array([0, 0, 1])

    def wealth(total):
        fair = np.exp(-stakes * (total - before - controls_left) / draws.sizes_left)
        return np.prod((1 + stakes * (draws.amounts - controls) / draws.sizes) * fair)

    expected = optimize.brentq(lambda total: wealth(total) - 1 / 0.9, -10, 10)
    assert expected > draws.amounts.sum()
    assert draws.lower_limits(controls, controls_left, stakes, 0.9)[-1] == pytest.approx(expected)


@pytest.mark.parametrize("count", [1, 3, 4])
def test_the_total_is_unbiased_with_any_controls(count):
    mean = sum(chance * draws.total(*pair, 5) for chance, draws, pair in orders(count))
    assert mean == pytest.approx(AMOUNTS.sum())


@pytest.mark.parametrize("scatter", [0.01, 0.5, 1])
@pytest.mark.parametrize("mean", [1e-4, 0.3, 1 - 1e-4])
def test_no_stake_can_lose_everything(mean, scatter):
    stakes = np.geomspace(1e-8, 1e4, 200)[:, None, None]
    controls = one_cell(mean, scatter).controls(stakes)
    assert (stakes * controls < 1 - 1e-7).all()


def test_a_bet_on_a_zero_one_loss_pays_the_likelihood_ratio():
    control = one_cell(0.3).controls(np.array(1.7))[0, 0]
    assert 1 + 1.7 * (np.array([1, 0]) - control) == pytest.approx([0.3 / control, 0.7 / (1 - control)])


def test_the_stake_for_a_small_half_width_is_that_width_over_the_variance():
    assert one_cell(0.2).stakes(0.002)[1, 0] == pytest.approx(0.002 / 0.16, rel=0.05)


def test_recalibration_finds_guesses_that_are_the_wrong_way_round():
    guesses = torch.linspace(-3, 3, 2400, dtype=torch.float64).sigmoid()
    cells = Cells.of(guesses, torch.ones(2400, dtype=torch.bool))
    truth, counts = special.expit(-cells.log_odds), np.outer([0, 100], cells.counts)
    before, after = cells.fit(counts, counts * truth)
    assert before == pytest.approx(1 - truth, abs=0.1)
    assert after == pytest.approx(truth, abs=0.01)


def test_a_round_is_predicted_from_earlier_draws_only():
    generator = np.random.default_rng(0)
    cells = Cells.of(torch.from_numpy(generator.random(100)), torch.ones(100, dtype=torch.bool))
    rounds, amounts = Rounds(cells, torch.arange(60), [0]), generator.random(60)
    for place, start in enumerate(rounds.starts[:-1]):
        changed = np.where(np.arange(60) < start, amounts, math.pi / 10)
        for one, other in zip(rounds.predict(amounts), rounds.predict(changed), strict=True):
            assert one[: place + 1] == pytest.approx(other[: place + 1], abs=1e-12)
            assert (one[place + 1] != other[place + 1]).any()


def test_sums_over_the_rows_left_match_brute_force():
    generator = np.random.default_rng(0)
    counted = torch.arange(100) % 5 > 0
    cells = Cells.of(torch.from_numpy(generator.random(100)), counted, torch.arange(100) % 3)
    order = torch.from_numpy(generator.permutation(counted.nonzero()[:, 0].numpy()))
    rounds = Rounds(cells, order[:70], [0, 33])
    table = generator.random(rounds.left.shape)
    left = [table[rounds.of_draw[draw], cells.of_row[order[draw:]].numpy()] for draw in range(70)]
    own, sums = rounds.at_draws(table)
    assert own == pytest.approx([values[0] for values in left])
    assert sums == pytest.approx([values.sum() for values in left])
