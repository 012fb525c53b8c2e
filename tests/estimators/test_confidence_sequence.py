import math
from dataclasses import replace

import numpy as np
import pytest
import torch

from alframe.core import Draw, History, Loop, Pool, Query, Task
from alframe.errors import InputError
from alframe.estimators import ConfidenceSequence
from alframe.metrics import LossFunction, get_metric
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator, uniform
from alframe.strategies import Importance, Random

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def misses(estimate, truth):
    """Whether this interval or any before it missed: it is their intersection, unless it warns."""
    return bool(estimate.warnings) or not estimate.low <= truth <= estimate.high


def ends(estimate):
    return estimate.value, estimate.low, estimate.high


def hedged_width(amounts, size):
    """Waudby-Smith and Ramdas's hedged 95% sequence without replacement, on a grid of means."""
    grid, steps = np.linspace(0, 1, 2001)[:, None], np.arange(1, len(amounts) + 1)
    means = (0.5 + amounts.cumsum()) / (steps + 1)
    variances = np.r_[0.25, ((0.25 + ((amounts - means) ** 2).cumsum()) / (steps + 1))[:-1]]
    stakes = np.sqrt(2 * math.log(40) / (variances * steps * np.log1p(steps)))
    rest = ((size * grid - amounts.cumsum() + amounts) / (size - steps + 1)).clip(1e-9, 1 - 1e-9)
    up = np.log1p(np.minimum(stakes, 0.5 / rest) * (amounts - rest)).cumsum(1)
    down = np.log1p(np.minimum(stakes, 0.5 / (1 - rest)) * (rest - amounts)).cumsum(1)
    return np.ptp(grid[np.maximum(up, down).max(1) < math.log(40)])


@pytest.mark.parametrize("adaptive", [False, True])
def test_the_exact_chance_of_a_miss_on_a_tiny_pool_is_within_the_level(listed, every_history, adaptive):
    losses, sizes = torch.tensor([0, 1, 0.25, 0, 1]).double(), torch.tensor([2, 0.5, 1, 3, 0.2]).double()
    task = listed(sizes, [0.9, 0.1, 0.5, 0.7, 0.0], level=0.01)
    histories = every_history(losses, 4, lambda history: sizes.roll(adaptive * int(history.labels.sum())))
    estimates = [(ConfidenceSequence().estimate(task, history), chance) for history, chance in histories]
    assert sum(chance for estimate, chance in estimates if estimate.low > 0.45) <= 0.495
    assert sum(chance for estimate, chance in estimates if estimate.high < 0.45) <= 0.495


@pytest.mark.parametrize(
    ("case", "strategy", "estimator"),
    [
        ("calibrated", Importance(0.4), ConfidenceSequence()),
        ("calibrated", Random(), ConfidenceSequence(control=False)),
        ("calibrated", Random(), ConfidenceSequence(precision=0.05)),
        ("hidden", Importance(), ConfidenceSequence(precision=0.1)),
        ("reversed", Importance(), ConfidenceSequence()),
        ("smooth", Importance(0.4), ConfidenceSequence()),
    ],
)
def test_the_truth_rarely_ever_leaves(listed, drawn, case, strategy, estimator):
    size, runs, level = 400, 250, 0.7
    guesses, noise = torch.linspace(0, 1, size).double() ** 3, uniform(make_generator(1), size)
    losses = {
        "calibrated": noise < guesses,
        "hidden": torch.arange(size) < 15,
        "reversed": noise > guesses,
        "smooth": torch.where(noise < 0.02, 1, 0.3 * guesses * noise),
    }[case].double()
    task = listed(guesses.sqrt() + 0.1, guesses, level=level)
    histories = (drawn(strategy, task, losses, size - 1, seed) for seed in range(runs))
    missed = np.mean([misses(estimator.estimate(task, history), losses.mean()) for history in histories])
    assert 0 < missed <= 1 - level + 2 * math.sqrt(level * (1 - level) / runs)


@pytest.mark.parametrize("name", ["error", "brier"])
def test_intervals_only_shrink_and_end_in_the_exact_point(classified, drawn, name):
    pool, labels = classified(120)
    task, estimator = Task(pool, get_metric(name)), ConfidenceSequence(precision=0.1)
    found = [estimator.estimate(task, drawn(Importance(), task, labels, count)) for count in range(1, 121)]
    value, low, high = np.array([ends(estimate) for estimate in found]).T
    assert (np.diff(low) > -1e-12).all() and (np.diff(high) < 1e-12).all()
    assert (low <= value).all() and (value <= high).all() and (low < high)[:-1].all()
    gaps = pool.probs - torch.eye(3)[labels]
    truth = (pool.predictions != labels).double() if name == "error" else gaps.square().sum(1)
    assert low[-1] == high[-1] == pytest.approx(float(truth.mean()))


def test_batching_and_storing_the_queries_change_nothing(classified):
    pool, labels = classified(500)
    whole, pieces, stored = (Loop(Task(pool), Importance(), ConfidenceSequence()) for _ in range(3))
    expected = whole.run(StoredLabels(labels), 150)
    assert ends(pieces.run(StoredLabels(labels), 150, batch_size=7)) == ends(expected)
    for query in pieces.history.queries:
        stored.restore(replace(query, probabilities=query.probabilities.clone()))
    assert ends(stored.run(StoredLabels(labels), 150)) == ends(expected)


def test_the_interval_moves_with_the_scale_of_the_loss(listed, drawn):
    guesses, losses = uniform(make_generator(0), 2, 300)
    unit, wide = listed(guesses + 1, guesses), listed(guesses + 1, 5 - 8 * guesses, (-3.0, 5.0))
    small = ConfidenceSequence(precision=0.1).estimate(unit, drawn(Importance(), unit, losses, 80))
    large = ConfidenceSequence(precision=0.8).estimate(wide, drawn(Importance(), wide, 5 - 8 * losses, 80))
    assert ends(large) == pytest.approx((5 - 8 * small.value, 5 - 8 * small.high, 5 - 8 * small.low))


def test_levels_nest(classified, drawn):
    pool, labels = classified(500)
    history = drawn(Importance(), Task(pool), labels, 100)
    narrow, wide = (ConfidenceSequence().estimate(Task(pool, level=level), history) for level in (0.8, 0.99))
    assert wide.low < narrow.low < narrow.high < wide.high


def test_with_no_error_the_upper_end_is_near_the_best_possible(drawn):
    pool, count = Pool(probs=torch.eye(2)[[0] * 100_000]), 100
    history = drawn(Random(), Task(pool), pool.predictions, count)
    estimate, best = ConfidenceSequence(False).estimate(Task(pool), history), 1 - 0.025 ** (1 / count)
    assert estimate.low == 0
    assert best <= estimate.high < 1.5 * best


@pytest.mark.parametrize(("rate", "count"), [(0.05, 150), (0.4, 600), (0.2, 2000)])
def test_the_baseline_is_as_tight_as_the_published_sequence(listed, drawn, rate, count):
    size = 10_000
    task, losses = listed([1] * size, [0.1] * size), (torch.arange(size) < rate * size).double()
    histories = [drawn(Random(), task, losses, count, seed) for seed in range(5)]
    ours = [ConfidenceSequence(control=False).estimate(task, history) for history in histories]
    published = [hedged_width(history.labels.numpy(), size) for history in histories]
    assert np.mean([one.high - one.low for one in ours]) < np.mean(published)


def test_a_loss_that_barely_varies_gets_a_narrow_interval(listed, drawn):
    task, losses = listed([1] * 5000, [0.1] * 5000), 0.5 + 0.01 * uniform(make_generator(0), 5000)
    estimate = ConfidenceSequence().estimate(task, drawn(Random(), task, losses, 500))
    hoeffding = 2 * math.sqrt(math.log(40) / (2 * 500))
    assert estimate.high - estimate.low < hoeffding / 3


@pytest.mark.parametrize("strategy", [Importance(), Random()])
def test_rows_whose_labels_cannot_matter_count_as_known(listed, drawn, strategy):
    losses = torch.tensor([0] * 97 + [1, 0, 1]).double()
    task = listed([0] * 97 + [1] * 3, [0.5] * 100)
    first = ConfidenceSequence().estimate(task, drawn(strategy, task, losses, 1))
    assert 0 <= first.low <= 0.02 <= first.high <= 0.03 + 1e-9
    last = ConfidenceSequence().estimate(task, drawn(Importance(), task, losses, 3))
    assert ends(last) == (0.02, 0.02, 0.02)


def test_labels_that_drift_bring_a_warning_and_not_an_empty_interval(listed):
    query, labels = Query(torch.arange(600), draw=Draw.UNIFORM), (torch.arange(600) >= 200).double()
    history = History().with_query(query).with_labels(labels)
    estimate = ConfidenceSequence().estimate(listed([1] * 5000, [0.5] * 5000), history)
    assert "contradict" in estimate.warnings[0]
    assert estimate.low <= estimate.value <= estimate.high and estimate.low < estimate.high


@pytest.mark.parametrize(
    ("metric", "cause"),
    [
        ("cross_entropy", "cross_entropy has no bounds"),
        (lambda probs, labels: probs[:, 0], "loss has no bounds"),
        (LossFunction(lambda probs, labels: probs[:, 0], (0, math.inf)), "loss has no bounds"),
        ("f1_macro", "not a mean of per-row losses"),
    ],
)
def test_other_metrics_are_refused_before_a_label_is_spent(classified, metric, cause):
    with pytest.raises(InputError, match=cause):
        Loop(Task(classified(10)[0], get_metric(metric)), Importance(), ConfidenceSequence())


@pytest.mark.parametrize("precision", [0, -0.1, math.inf, math.nan, "2%"])
def test_an_impossible_precision_is_refused(precision):
    with pytest.raises(InputError, match="precision must be a positive half-width"):
        ConfidenceSequence(precision=precision)
