import math

import numpy as np
import pytest
from scipy import special, stats

from alframe import InputError, Pool, compare, evaluate, forecast


@pytest.fixture(scope="module")
def case(classifier):
    probs, labels = classifier()
    return Pool(probs=probs), lambda rows: labels[rows], probs.argmax(1) != labels


@pytest.fixture(scope="module")
def rivals(classifier):
    probs, labels = classifier(3000)
    random = np.random.default_rng(1)
    tables = [
        special.softmax(np.log(probs) + noise * random.normal(size=probs.shape), 1) for noise in (0, 1, 2)
    ]
    return [Pool(probs=table) for table in tables], labels, [table.argmax(1) != labels for table in tables]


def test_it_stops_at_the_first_batch_that_is_precise_enough(case):
    pool, oracle, _ = case
    result = evaluate(pool, oracle, 2000, precision=0.06, batch_size=10)
    earlier = evaluate(pool, oracle, result.labels - 10, precision=0.06, batch_size=10)
    assert (result.stopped, earlier.stopped) == ("precision", "budget")
    assert result.high - result.low <= 0.12 < earlier.high - earlier.low
    assert "budget ran out" in str(earlier)
    assert "does not allow for" in str(result.for_metric("cross_entropy"))


@pytest.mark.parametrize(("threshold", "side"), [(0.7, "above"), (0.97, "below")])
def test_a_threshold_is_settled_early_and_rightly(case, threshold, side):
    result = evaluate(*case[:2], 2000, "accuracy", threshold=threshold)
    assert 0.8 < 1 - case[2].mean() < 0.92
    assert result.stopped == side
    assert result.labels < 300


def test_a_comparison_spends_labels_only_on_disagreements(rivals):
    pools, labels, errors = rivals
    differ = pools[0].predictions != pools[1].predictions
    some = compare({"old": pools[0], "new": pools[1]}, lambda rows: labels[rows], 50)
    assert differ[some.indices].all()
    every = some.top_up(lambda rows: labels[rows], 3000)["old", "new"]
    assert every.labels == differ.sum()
    assert every.low == every.value == every.high == pytest.approx(errors[0].mean() - errors[1].mean())


def test_differences_are_unbiased_and_hold_jointly(rivals):
    pools, labels, errors = rivals
    runs = [compare(pools, lambda rows: labels[rows], 100, seed=seed, batch_size=100) for seed in range(150)]
    truths = {(a, b): errors[a].mean() - errors[b].mean() for a, b in runs[0]}
    assert list(truths) == [(0, 1), (0, 2), (1, 2)]
    held = [all(run[pair].low <= truth <= run[pair].high for pair, truth in truths.items()) for run in runs]
    assert np.mean(held) >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 150)
    for pair, truth in truths.items():
        assert stats.ttest_1samp([run[pair].value for run in runs], truth).pvalue > 1e-3


@pytest.mark.parametrize("metric", ["accuracy", "top_2", "brier", "cross_entropy"])
def test_with_every_label_a_difference_is_that_of_two_evaluations(rivals, metric):
    pools, labels = [Pool(probs=pool.probs[:200]) for pool in rivals[0][::2]], rivals[1]
    first, second = (evaluate(pool, lambda rows: labels[rows], 200, metric).value for pool in pools)
    assert compare(pools, lambda rows: labels[rows], 200, metric)[0, 1].value == pytest.approx(first - second)


def test_regression_models_can_be_compared():
    labels, noise = np.random.default_rng(0).normal(size=(2, 1000))
    pools = [Pool(predictions=labels + scale * noise) for scale in (1, 0.5)]
    result = compare(pools, lambda rows: labels[rows], 100, "mae")[0, 1]
    assert 0 < result.low < 0.5 * np.abs(noise).mean() < result.high


def test_identical_models_need_no_label(case):
    result = compare([case[0], case[0]], pytest.fail, 10)[0, 1]
    assert (result.value, result.low, result.high, result.labels) == (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("other", "metric", "message"),
    [
        (Pool(predictions=[0, 1]), "error", "have 3 and 2"),
        (Pool(predictions=[0, 1, 0], ids=list("acd")), "error", "lacks row 1's id"),
        (Pool(predictions=list("xyx")), "error", "same classes"),
        (Pool(predictions=[0, 0, 0]), "roc_auc", "needs every class's probability"),
        ([0, 1, 0], "error", "expected an alframe.Pool"),
    ],
)
def test_models_that_do_not_line_up_are_refused(other, metric, message):
    with pytest.raises(InputError, match=message):
        compare([Pool(predictions=[0, 1, 1], ids=list("abc")), other], pytest.fail, 1, metric)


def test_with_every_label_each_group_is_exact(case):
    pool, oracle, errors = case
    groups = evaluate(pool, oracle, 2000).by_group("predicted")
    assert list(groups) == [0, 1, 2, 3]
    for name, result in groups.items():
        assert result.low == result.high == pytest.approx(errors[pool.predictions == name].mean())


def test_group_intervals_cover(case):
    pool, oracle, errors = case
    column = np.where(pool.error_probability.numpy() > 0.01, "unsure", "sure")
    runs = [evaluate(pool, oracle, 100, seed=seed).by_group(column) for seed in range(100)]
    for name in ("sure", "unsure"):
        held = [run[name].low <= errors[column == name].mean() <= run[name].high for run in runs]
        assert np.mean(held) >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 100)


def test_a_small_group_says_it_has_no_labels_until_the_budget_is_spread(case):
    pool, oracle, _ = case
    column = np.where(pool.error_probability.argsort().argsort() < 10, "$rare$", "common")
    plain = evaluate(pool, oracle, 40, seed=0).by_group(column)
    assert math.isnan(plain["$rare$"].value)
    assert "no labels" in str(plain)
    assert [label.get_text() for label in plain.plot().axes[0].get_yticklabels()] == [
        "$rare$ (0)",
        "common (40)",
    ]
    assert evaluate(pool, oracle, 40, spread=column).by_group(column)["$rare$"].labels >= 9


def test_a_forecast_given_the_error_rate_matches_what_comes(case, tmp_path):
    pool, oracle, errors = case
    found = forecast(pool, [400, 100, 2000], expected=errors.mean())
    assert found.budgets == (100, 400, 2000)
    assert found.expected == pytest.approx(errors.mean(), abs=2 / 2000)
    results = [evaluate(pool, oracle, 100, seed=seed) for seed in range(24)]
    widths = [result.high - result.low for result in results]
    assert found.widths[0] == pytest.approx(np.mean(widths), abs=4 * math.sqrt(2) * stats.sem(widths))
    assert found.widths[0] > found.widths[1] > found.widths[2] == 0
    drawn = found.plot(tmp_path / "plot.png").axes[0].lines[0].get_ydata()
    assert list(drawn) == [100 * width for width in found.widths]


def test_a_regression_forecast_needs_a_scale_and_follows_it():
    pool = Pool(predictions=np.linspace(0, 1, 500))
    with pytest.raises(InputError, match="say roughly"):
        forecast(pool, [50], metric="mae")
    small, large = (forecast(pool, [50], metric="mae", expected=scale).widths[0] for scale in (1, 10))
    assert large == pytest.approx(10 * small, rel=0.01)


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_a_lopsided_comparison_allows_for_a_rare_win_by_the_loser(order):
    labels = (np.arange(1000) < 50).astype(int)
    pools = [Pool(predictions=np.full(1000, vote)) for vote in order]
    truth = 0.9 if order[0] else -0.9
    runs = [compare(pools, lambda rows: labels[rows], 30, seed=seed)[0, 1] for seed in range(60)]
    assert np.mean([run.low <= truth <= run.high for run in runs]) >= 0.95 - 3 * math.sqrt(0.95 * 0.05 / 60)


def test_class_names_do_not_change_a_forecast(classifier):
    probs, _ = classifier(300)
    plain, named = (forecast(Pool(probs=probs, classes=names), [50]) for names in (None, [2, 0, 1, 7]))
    assert plain.widths == named.widths


def test_a_class_has_no_score_in_groups_where_it_is_neither_predicted_nor_true():
    predictions = np.arange(90) % 3
    groups = evaluate(Pool(predictions=predictions), lambda rows: predictions[rows], 90, "f1:2").by_group(
        "predicted"
    )
    assert [result.value for result in groups.values()] == pytest.approx([np.nan, np.nan, 1], nan_ok=True)


def test_the_same_numbers_as_probabilities_and_as_logits_are_two_models(classifier):
    probs, labels = classifier(60, 3)
    pools = {"probs": Pool(probs=probs), "logits": Pool(logits=probs)}
    first, second = (evaluate(one, lambda rows: labels[rows], 60, "ece").value for one in pools.values())
    found = compare(pools, lambda rows: labels[rows], 60, "ece")["probs", "logits"]
    assert found.value == pytest.approx(first - second) != 0
