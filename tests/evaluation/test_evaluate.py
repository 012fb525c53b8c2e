import gc
import json
import math
import random
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
from scipy import stats

from alframe import Evaluation, InputError, OracleError, Pool, evaluate
from alframe.strategies import Stratified
from alframe.surrogates.confidence import pooled_error_probability

STRATEGIES = ["balanced_herding", "stratified", "importance", "random", "herding"]


@pytest.fixture(scope="module")
def case(classifier):
    probs, labels = classifier()
    return Pool(probs=probs), lambda rows: labels[rows], probs.argmax(1) != labels


def scores(pool, oracle, losses, runs, **options):
    """Efficiency, coverage, and the bias in standard errors, at 100 labels."""
    results = [evaluate(pool, oracle, 100, seed=seed, batch_size=100, **options) for seed in range(runs)]
    errors = np.array([result.value for result in results]) - losses.mean()
    efficiency = losses.var(ddof=1) * (1 / 100 - 1 / len(losses)) / np.mean(errors**2)
    coverage = np.mean([result.low <= losses.mean() <= result.high for result in results])
    return efficiency, coverage, errors.mean() / stats.sem(errors)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"strategy": "stratified"},
        {"strategy": Stratified("proportional")},
        {"strategy": "random", "estimator": "difference"},
    ],
)
def test_designs_are_unbiased_and_cover(case, options):
    _, coverage, bias = scores(*case, 200, **options)
    assert abs(bias) < 3.5
    assert coverage >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 200)


def test_the_default_beats_random_sampling(case):
    assert scores(*case, 200)[0] > 1 + 3 * math.sqrt(2 / 200)


def test_confidence_that_means_nothing_costs_little_and_biases_nothing(classifier):
    probs, labels = classifier()
    shuffled = np.random.default_rng(0).permutation(probs.max(1))
    pool = Pool(predictions=probs.argmax(1), confidence=shuffled)
    efficiency, coverage, bias = scores(pool, lambda rows: labels[rows], probs.argmax(1) != labels, 300)
    assert efficiency > 0.75 * (1 - 3 * math.sqrt(2 / 300))
    assert coverage >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 300)
    assert abs(bias) < 3.5


def test_a_helper_that_knows_better_helps_and_noise_is_ignored(classifier):
    probs, labels = classifier()
    wise, noise = 0.96 * np.eye(4)[labels] + 0.01, np.random.default_rng(1).dirichlet(np.ones(4), len(labels))
    plain, helped, misled = (Pool(probs=probs, helper_probs=helper) for helper in (None, wise, noise))
    assert torch.equal(pooled_error_probability(misled), pooled_error_probability(plain))
    with_help, without = (
        scores(pool, lambda rows: labels[rows], probs.argmax(1) != labels, 100)[0] for pool in (helped, plain)
    )
    assert math.log(with_help / without) > 3 * math.sqrt(4 / 100)


def test_the_oracle_is_never_asked_more_than_the_budget_or_twice():
    probs = np.array([1, 1, 1, 1, 1, 1, 1, 0.999, 0.99, 0.9, 0.6, 0.5])
    pool, asked = Pool(probs=probs), []
    for seed in range(240):
        asked.clear()
        budget = 1 + seed % 12
        result = evaluate(
            pool, lambda rows: asked.extend(rows.tolist()) or [1] * len(rows), budget, seed=seed
        )
        assert len(asked) == len(set(asked)) == budget
        assert asked == result.indices.tolist()
        assert 0 <= result.low <= result.value <= result.high <= 1


def test_rows_of_probability_zero_or_one_can_still_be_picked():
    evaluation = Evaluation(Pool(probs=[0.0] * 40 + [1.0] * 40 + [0.5] * 20))
    chances = evaluation.ask(10).probabilities
    assert chances.min() > 0.4 * 10 / 100
    assert float(chances.sum()) == pytest.approx(10)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_equal_probabilities_spread_over_a_sorted_pool(strategy):
    rows = Evaluation(Pool(probs=np.full((1000, 4), 0.25)), strategy=strategy).advance(200)
    assert stats.chisquare(np.bincount(rows // 250, minlength=4)).pvalue > 1e-3


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_identical_rows_give_distinct_picks(strategy):
    pool = Pool(probs=np.full(10, 0.7), features=np.ones((10, 3)))
    result = evaluate(pool, lambda rows: rows % 2, 6, strategy=strategy)
    assert len(set(result.indices.tolist())) == 6
    assert math.isfinite(result.value)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_stopping_at_ten_and_resuming_equals_one_run(case, strategy):
    pool, oracle, _ = case
    first, asked = evaluate(pool, oracle, 10, strategy=strategy), []
    resumed = first.top_up(lambda rows: asked.extend(rows.tolist()) or oracle(rows), 20)
    assert resumed.to_dict() == evaluate(pool, oracle, 20, strategy=strategy).to_dict()
    assert asked == resumed.indices[10:].tolist()
    assert first.top_up(oracle, 15).labels == 15  # the first result is as it was


@pytest.mark.parametrize("failure", [TimeoutError, KeyboardInterrupt])
def test_an_oracle_that_fails_halfway_loses_no_label(case, failure):
    pool, oracle, _ = case
    given = []

    def flaky(rows):
        if len(given) == 50:
            raise failure
        given.extend(rows.tolist())
        return oracle(rows)

    with pytest.raises((OracleError, KeyboardInterrupt)) as caught:
        evaluate(pool, flaky, 100)
    assert list(caught.value.loop.labelled) == given
    result = caught.value.loop.run(lambda rows: given.extend(rows.tolist()) or oracle(rows), 100)
    assert result.to_dict() == evaluate(pool, oracle, 100).to_dict()
    assert given == result.indices.tolist()


@pytest.mark.parametrize("strategy", STRATEGIES[:4])
def test_levels_are_nested(case, strategy):
    narrow, wide = (evaluate(*case[:2], 100, level=level, strategy=strategy) for level in (0.8, 0.99))
    assert wide.low < narrow.low < narrow.value == wide.value < narrow.high < wide.high


@pytest.mark.parametrize("strategy", STRATEGIES[:4])
@pytest.mark.parametrize("shift", [0, 1])
def test_no_error_or_nothing_but_errors_still_leaves_an_interval(case, strategy, shift):
    pool = case[0]
    result = evaluate(pool, lambda rows: (pool.predictions[rows] + shift) % 4, 50, strategy=strategy)
    assert result.low <= shift <= result.high
    assert 0.02 < result.high - result.low < 0.3


def test_random_draws_get_wilsons_interval(classifier):
    probs, labels = classifier(100_000)
    result = evaluate(Pool(probs=probs), lambda rows: labels[rows], 100, strategy="random")
    wilson = stats.binomtest(round(100 * result.value), 100).proportion_ci(method="wilson")
    assert (result.low, result.high) == pytest.approx(wilson, abs=1e-4)


def test_plain_herding_says_why_it_has_no_interval(case):
    result = evaluate(*case[:2], 20, strategy="herding")
    assert math.isnan(result.low)
    assert "not drawn with known chances" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["low"] is None


def test_a_call_changes_neither_arrays_nor_global_seeds(classifier):
    probs, labels = classifier(300)
    arrays = {"probs": probs, "helper_probs": probs[::-1].copy(), "features": np.log(probs)}
    copies = {name: array.copy() for name, array in arrays.items()}
    states = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    for strategy in STRATEGIES:
        result = evaluate(Pool(**arrays), lambda rows: labels[rows.zero_() + rows], 20, strategy=strategy)
        assert len(set(result.indices.tolist())) == 20  # although the oracle wrote to its argument
    np.testing.assert_equal(arrays, copies)
    assert states == (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist())


def test_the_same_seed_gives_the_same_picks_in_another_process():
    code = "import alframe as a; rows = a.Evaluation(a.Pool(predictions=[*'abcab'] * 40), seed=3).advance(20)"
    here = {}
    exec(code, here)
    there = subprocess.check_output([sys.executable, "-c", code + "; print(rows.tolist())"], text=True)
    assert json.loads(there) == here["rows"].tolist()


def test_a_result_reads_as_a_sentence_and_plots(case, tmp_path):
    result = evaluate(*case[:2], 100)
    numbers = f"{result.value:.1%}, 95% interval {result.low:.1%} to {result.high:.1%}"
    assert repr(result).startswith(f"error {numbers}, on these 2,000 rows, from 100 labels, worth about ")
    assert "approximate" in str(result)
    assert result.for_metric("accuracy").low == pytest.approx(1 - result.high)
    (line, _) = result.plot(tmp_path / "plot.png").axes[0].lines
    assert list(line.get_xdata()) == [result.low, result.high]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "budget must be a whole number"),
        ({"budget": 10.5}, "budget must be a whole number"),
        ({"budget": 2001}, "more than the pool's 2000 rows"),
        ({"level": 95}, "such as 0.95"),
        ({"seed": -1}, "seed must be"),
        ({"strategy": "herd"}, "unknown strategy 'herd'"),
        ({"strategy": "balanced_herding", "estimator": "mean"}, "use estimator 'horvitz_thompson'"),
        ({"precision": 0}, "positive half-width"),
        ({"threshold": 95}, "between 0 and 1"),
        ({"precision": 0.1, "strategy": "balanced_herding"}, "breaks an ordinary interval"),
        ({"precision": 0.1, "estimator": "lure"}, "breaks an ordinary interval"),
        ({"precision": 0.1, "metric": "cross_entropy"}, "bound"),
        ({"spread": [0, 1]}, "for a pool of 2000 rows"),
    ],
)
def test_a_mistake_costs_no_label(case, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(case[0], pytest.fail, **options)


def test_a_result_for_another_metric_keeps_it_when_it_goes_on(case):
    pool, oracle, _ = case
    accuracy = evaluate(pool, oracle, 50).for_metric("accuracy", level=0.8)
    assert accuracy.top_up(oracle, 100).high == pytest.approx(1 - evaluate(pool, oracle, 100, level=0.8).low)
    assert {(one.metric, one.level) for one in accuracy.by_group("predicted").values()} == {("accuracy", 0.8)}


def test_a_loss_that_fails_after_the_labels_are_bought_loses_none(case):
    pool, oracle, _ = case
    with pytest.raises(InputError, match="is inf, which is not finite") as caught:
        evaluate(pool, oracle, 100, lambda probs, labels: 1 / (probs.argmax(1) == labels))
    assert caught.value.loop.result("error").labels == 100


def test_a_constant_added_to_a_loss_adds_no_noise(case):
    plain, shifted = (
        evaluate(*case[:2], 50, lambda probs, labels, add=add: add + (probs.argmax(1) != labels))
        for add in (0.0, 9.0)
    )
    assert (shifted.value, shifted.low, shifted.high) == pytest.approx(
        (plain.value + 9, plain.low + 9, plain.high + 9)
    )


def test_the_default_seed_repeats_for_one_pool_and_not_for_a_changed_one():
    probs = np.full(5000, 0.9)
    first, again = (evaluate(Pool(probs=probs), lambda rows: rows % 2) for _ in range(2))
    changed = evaluate(Pool(probs=np.r_[0.8, probs[1:]]), lambda rows: rows % 2)
    assert first.indices.equal(again.indices) and f"seed was {first.seed}" in str(first)
    assert first.indices.equal(evaluate(Pool(probs=probs), lambda rows: rows % 2, seed=first.seed).indices)
    assert np.isin(first.indices, changed.indices).sum() < 12  # 2 by chance


def test_top_1_is_accuracy_where_the_likeliest_classes_tie():
    pool, truth = Pool(probs=[[0.45, 0.1, 0.45]] * 5), np.array([0, 0, 0, 2, 1])
    assert evaluate(pool, lambda rows: truth[rows], 5, "top_1").value == pytest.approx(0.6)


@pytest.mark.parametrize("options", [{}, {"metric": "f1_macro"}, {"precision": 0.2}])
def test_a_pool_is_freed_with_its_result_and_waits_for_no_collection(classifier, options):
    probs, labels = classifier(300, 3)
    pool = Pool(probs=probs)
    kept = weakref.ref(pool.probs)
    gc.disable()
    try:
        evaluate(pool, lambda rows: labels[rows], 50, **options).by_group("predicted")
        del pool
        assert kept() is None
    finally:
        gc.enable()
