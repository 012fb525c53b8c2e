import math

import numpy as np
import pytest
from scipy import special, stats

from alframe import Evaluation, InputError, Pool, compare, evaluate, forecast
from alframe.inference.regression import calibrate
from alframe.sampling.dealing import deal
from alframe.stats.item_response import are_results, ease_and_std

SIZE = 400
QUALITY, NOISE, LUCK = np.random.default_rng(0).normal(size=(3, SIZE))
RATINGS, JUDGE = (3 + QUALITY).round().clip(1, 5), QUALITY + 0.3 * NOISE
POOL, MEAN = Pool(proxies=JUDGE), {"metric": "mean", "bounds": (1, 5)}
RUNS = 40


def rate(rows):
    return RATINGS[rows]


def efficiency(values, labels, budget):
    """Bounds on it that miss once in 500, by the chi-squared law of a mean squared error."""
    found = labels.var(ddof=1) * (1 / budget - 1 / SIZE) / np.mean((np.array(values) - labels.mean()) ** 2)
    return found * stats.chi2.ppf([0.001, 0.999], len(values)) / len(values)


def test_a_good_judge_saves_labels_and_the_interval_holds():
    found = [evaluate(POOL, rate, 40, seed=seed, **MEAN) for seed in range(RUNS)]
    assert efficiency([one.value for one in found], RATINGS, 40)[0] > 2
    assert sum(one.low <= RATINGS.mean() <= one.high for one in found) >= stats.binom.ppf(0.001, RUNS, 0.95)


@pytest.mark.parametrize(
    "proxy", [LUCK, np.ones(SIZE), np.full(SIZE, np.nan)], ids=["noise", "constant", "gaps"]
)
def test_a_useless_proxy_gives_about_the_interval_of_random_labels(proxy):
    pool = Pool(proxies=proxy)
    found = [evaluate(pool, rate, 100, seed=seed, **MEAN) for seed in range(5)]
    width = 2 * 1.96 * RATINGS.std(ddof=1) * math.sqrt(1 / 100 - 1 / SIZE)
    assert np.mean([one.high - one.low for one in found]) == pytest.approx(1.05 * width, rel=0.15)
    assert np.mean([one.value for one in found]) == pytest.approx(RATINGS.mean(), abs=0.8 * width / 5**0.5)


@pytest.mark.parametrize("scale", [-1, 1e-200, 1e200])
def test_a_proxys_scale_and_direction_do_not_matter(scale):
    usual, scaled = (
        evaluate(pool, rate, 60, seed=0, strategy="random", estimator="regression", **MEAN)
        for pool in (POOL, Pool(proxies=scale * (JUDGE + 7)))
    )
    assert (scaled.value, scaled.low, scaled.high) == pytest.approx(
        (usual.value, usual.low, usual.high), abs=3e-3
    )


def test_answers_that_are_a_line_of_the_proxies_give_the_pools_mean():
    answers = 2 * JUDGE - LUCK
    found = evaluate(Pool(proxies=np.c_[JUDGE, LUCK]), lambda rows: answers[rows], 40, metric="mean")
    assert found.value == pytest.approx(answers.mean(), abs=0.1 * answers.std() / math.sqrt(40))


def test_a_model_that_was_never_seen_to_miss_may_miss_by_the_whole_span():
    found = evaluate(Pool(predictions=NOISE, proxies=JUDGE), lambda rows: NOISE[rows], 30, metric="mae")
    assert found.value == 0 and found.high > np.ptp(NOISE) * 2 / 30


def test_answers_that_all_agree_leave_room_for_unseen_ones():
    found = evaluate(POOL, lambda rows: np.zeros(len(rows)), 50, metric="mean", bounds=(0, 1))
    assert (found.value, found.low) == (0, 0)
    assert stats.hypergeom.pmf(0, SIZE, math.ceil(found.high * SIZE), 50) == pytest.approx(
        0.05, abs=0.015
    )  # mid-p


@pytest.mark.parametrize("size", [1, 2, 5, 37])
def test_every_budget_of_a_tiny_pool_works_and_the_last_is_exact(size):
    pool = Pool(proxies=JUDGE[:size])
    for budget in sorted({1, min(3, size), max(size - 1, 1), size}):
        found = evaluate(pool, rate, budget, **MEAN)
        assert 1 <= found.low <= found.value <= found.high <= 5
    assert found.low == found.high == pytest.approx(RATINGS[:size].mean())


def test_a_top_up_is_the_larger_budget_drawn_at_once():
    topped, whole = evaluate(POOL, rate, 30, **MEAN).top_up(rate, 200), evaluate(POOL, rate, 200, **MEAN)
    assert topped.indices.tolist() == whole.indices.tolist()
    assert (topped.value, topped.low) == pytest.approx((whole.value, whole.low))


def test_groups_are_corrected_and_can_be_given_equal_shares():
    systems = np.where(np.arange(SIZE) % 8 == 0, "small", "large")
    groups = evaluate(POOL, rate, 120, spread=systems, **MEAN).by_group(systems)
    assert groups["small"].labels > 25  # its share of the rows would give 15
    for name, found in groups.items():
        assert found.low <= RATINGS[systems == name].mean() <= found.high
        assert "regression on the proxies" in found.assumes


@pytest.mark.parametrize("answer", [1, 5])
def test_the_interval_allows_for_any_answers_to_pending_rows(answer):
    evaluation = Evaluation(POOL, **MEAN)
    rows = evaluation.advance(60)
    evaluation.tell(rate(rows[:50]), rows[:50])
    waiting = evaluation.result()
    evaluation.tell([answer] * 10, rows[50:])
    assert waiting.low <= evaluation.result().low < evaluation.result().high <= waiting.high


def test_stopping_takes_fewer_labels_with_a_judge_even_a_reversed_one():
    quality = np.random.default_rng(1).normal(size=4000)
    right = (quality > 0) * 1.0

    def spent(pool):
        found = evaluate(pool, lambda rows: right[rows], 4000, metric="mean", bounds=(0, 1), precision=0.05)
        assert found.stopped == "precision" and found.low <= right.mean() <= found.high
        return found.labels

    plain = spent(Pool(proxies=np.ones(4000)))
    assert spent(Pool(proxies=quality)) < 0.6 * plain > spent(Pool(proxies=-quality))


def test_a_forecast_is_near_the_normal_width_for_its_correlation():
    scores = np.random.default_rng(2).integers(1, 6, 2000)
    found = forecast(Pool(proxies=scores), [150], correlation=0.8, **MEAN)
    width = 2 * 1.96 * scores.std() * math.sqrt((1 - 0.8**2) * (1 / 150 - 1 / 2000))
    assert found.widths[0] == pytest.approx(1.05 * width, rel=0.15)
    assert "correlation of 0.8" in repr(found)


@pytest.mark.parametrize(
    ("pool", "options", "message"),
    [
        (POOL, {"metric": "mean"}, "needs the answers' bounds"),
        (POOL, MEAN | {"correlation": 2}, "between 0 and 1"),
        (POOL, MEAN | {"expected": 6}, "between 1 and 5"),
        (Pool(proxies=np.ones(50)), MEAN, "no proxy varies"),
        (Pool(predictions=[0, 1]), {"correlation": 0.5}, "is for metric 'mean'"),
    ],
)
def test_a_forecast_that_has_nothing_to_go_by_is_refused(pool, options, message):
    with pytest.raises(InputError, match=message):
        forecast(pool, [2], **options)


@pytest.mark.parametrize("metric", ["error", "mae"])
def test_a_proxy_helps_another_metric(metric):
    if metric == "error":
        outputs, labels = {"probs": special.expit(NOISE)}, (NOISE + 2 * LUCK > 0).astype(int)
        losses = (labels != (NOISE > 0)) * 1.0
    else:
        outputs, labels, losses = {"predictions": NOISE}, NOISE + LUCK, abs(LUCK)
    pool = Pool(**outputs, proxies=losses + 0.1 * QUALITY)
    found = [evaluate(pool, lambda rows: labels[rows], 60, metric, seed=seed) for seed in range(20)]
    assert efficiency([one.value for one in found], losses, 60)[0] > 2
    assert sum(one.low <= losses.mean() <= one.high for one in found) >= stats.binom.ppf(0.001, 20, 0.95)


def test_a_comparison_is_not_corrected_for_rows_on_which_its_models_agree():
    old, new = (NOISE > 0) * 1, (NOISE > 1) * 1
    pools = [Pool(predictions=said, proxies=NOISE) for said in (old, new)]
    found = compare(pools, lambda rows: old[rows], 40)[0, 1]
    assert found.value == pytest.approx(-(old != new).mean(), abs=0.005)


def test_known_labels_that_were_picked_for_being_low_do_not_pull_the_mean_down():
    rows = np.flatnonzero(RATINGS <= 2)[:80]
    found = [evaluate(POOL, rate, 60, known=(rows, RATINGS[rows]), seed=seed, **MEAN) for seed in range(8)]
    values = [one.value for one in found]
    assert np.mean(values) == pytest.approx(RATINGS.mean(), abs=4 * stats.sem(values))


@pytest.mark.parametrize("part", [{"strategy": "proxy_herding"}, {"estimator": "regression"}])
def test_the_parts_refuse_a_pool_without_proxies(part):
    with pytest.raises(InputError, match="proxies="):
        evaluate(Pool(predictions=JUDGE), rate, 20, **MEAN, **part)


def test_dealing_only_permutes_each_step_and_balances_the_hands():
    points, candidates = np.c_[QUALITY, NOISE], np.arange(SIZE).reshape(50, 8)
    dealt = deal(candidates, points - points.mean(0))
    assert (np.sort(dealt) == candidates).all()
    assert points[dealt].mean(0).std(0).max() < 0.3 / math.sqrt(50)


def test_calibrated_weights_meet_the_target_when_the_features_explain_everything():
    features, target = np.c_[QUALITY, NOISE][:30], np.array([0.5, -0.5])
    fit = calibrate(features, features @ [1, 2], np.full(30, 1 / 30), target)
    assert (fit.weights.sum(), *fit.weights @ features) == pytest.approx((1, *target), abs=1e-3)


def test_items_that_every_earlier_model_solves_are_drawn_less_often():
    results = np.tri(21, 20, -1)  # item i is solved by i models
    _, sizes = ease_and_std(results)
    assert sizes[10] > 1.3 * sizes[20]
    assert are_results(results)
    assert not are_results(results[:, :3])


def test_an_item_is_easier_if_a_strong_model_solves_it_than_if_a_weak_one_does():
    results = np.vstack([np.eye(20)[[0, 19]], np.tri(21, 20, -1)])  # the first model is the strongest
    ease, _ = ease_and_std(results)
    assert ease[0] > ease[1]
