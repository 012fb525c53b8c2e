"""Metrics that are no mean of losses, other kinds of label, and metrics of one's own."""

from functools import partial

import numpy as np
import pytest
import torch
from scipy import special
from sklearn import metrics

from alframe import InputError, Pool, compare, evaluate
from alframe.metrics import get_metric


def on_votes(score, **options):
    return lambda labels, probs, **weights: score(labels, probs.argmax(1), **options, **weights)


def of_second(score):
    return lambda labels, probs, **weights: score(labels, probs[:, 1], **weights)


def ece(labels, probs, sample_weight=None):
    weights, total = np.ones(len(labels)) if sample_weight is None else sample_weight, 0
    for low in np.arange(10) / 10:
        inside = (probs.max(1) >= low) & ((probs.max(1) < low + 0.1) | (low == 0.9))
        total += abs(weights[inside] @ ((probs.argmax(1) == labels) - probs.max(1))[inside])
    return total / weights.sum()


CASES = [
    (2, "roc_auc", of_second(metrics.roc_auc_score)),
    (2, "average_precision", of_second(metrics.average_precision_score)),
    (4, "roc_auc_macro", partial(metrics.roc_auc_score, multi_class="ovr")),
    (4, "average_precision_macro", metrics.average_precision_score),
    (4, "ece", ece),
    (4, "balanced_accuracy", on_votes(metrics.balanced_accuracy_score)),
    (4, "mcc", on_votes(metrics.matthews_corrcoef)),
    (4, "f1_micro", on_votes(metrics.f1_score, average="micro")),
    (4, "f1_weighted", on_votes(metrics.f1_score, average="weighted")),
    (4, "sklearn:cohen_kappa_score", on_votes(metrics.cohen_kappa_score)),
    (2, partial(metrics.fbeta_score, beta=2), on_votes(metrics.fbeta_score, beta=2)),
]


def tagged(rows):
    random = np.random.default_rng(0)
    probs = special.expit(3 * random.normal(size=(rows, 4)) - [2, 3, 4, 5])
    return probs, (random.random(probs.shape) < probs).astype(int)


def edits(rows):
    random = np.random.default_rng(0)
    confidence, words = random.beta(5, 2, rows), 1 + random.poisson(random.gamma(4, 4, rows))
    return confidence, np.c_[random.binomial(words, 1 - confidence), words]


def assert_covers(results, truth, widest=2):
    runs = len(results)
    assert np.mean([one.low <= truth <= one.high for one in results]) >= 0.95 - 3 * (0.0475 / runs) ** 0.5
    # A calibrated interval spans 3.9 standard errors. These may be cautious, but not twice as wide.
    rmse = np.sqrt(np.mean([(one.value - truth) ** 2 for one in results]))
    assert np.mean([one.high - one.low for one in results]) < widest * 3.92 * rmse


@pytest.mark.parametrize(("classes", "metric", "reference"), CASES)
def test_a_metric_is_scikit_learns_on_a_census_and_with_weights(classifier, classes, metric, reference):
    probs, labels = classifier(120, classes, sharpness=1.5)
    probs = (probs.round(1) + 0.01) / (probs.round(1) + 0.01).sum(1, keepdims=True)  # with ties
    pool, weights = Pool(probs=probs), np.random.default_rng(0).uniform(1, 9, 120)
    result = evaluate(pool, lambda rows: labels[rows], 120, metric)
    assert result.low == result.value == result.high == pytest.approx(reference(labels, probs))
    weighted = get_metric(metric).value(pool, torch.arange(120), torch.tensor(labels), torch.tensor(weights))
    assert float(weighted) == pytest.approx(reference(labels, probs, sample_weight=weights))


@pytest.mark.parametrize(
    ("metric", "reference"), [("rmse", metrics.root_mean_squared_error), ("r2", metrics.r2_score)]
)
def test_a_regression_metric_is_scikit_learns_and_covers(metric, reference):
    predictions, noise = np.random.default_rng(0).normal(size=(2, 1000))
    pool, labels = Pool(predictions=predictions), predictions + noise / 2
    run = partial(evaluate, pool, lambda rows: labels[rows], metric=metric)
    assert run(1000).value == pytest.approx(reference(labels, predictions))
    # These also allow for a tail that the labels have not shown.
    assert_covers([run(100, seed=seed) for seed in range(60)], reference(labels, predictions), widest=3)


@pytest.mark.parametrize(("classes", "metric", "reference"), [CASES[index] for index in (0, 1, 4, 6)])
def test_the_interval_covers_without_being_wide(classifier, classes, metric, reference):
    probs, labels = classifier(1000, classes, sharpness=1.5)
    run = partial(evaluate, Pool(probs=probs), lambda rows: labels[rows], 150, metric)
    assert_covers([run(seed=seed) for seed in range(30)], reference(labels, probs))


def test_the_weights_and_answers_let_scikit_learn_compute_the_same(classifier):
    probs, labels = classifier(1000, 2, sharpness=2)
    result = evaluate(Pool(probs=probs), lambda rows: labels[rows], 100, "roc_auc")
    np.testing.assert_array_equal(result.answers, labels[result.indices])
    assert result.weights.sum() == pytest.approx(1000)
    scores = probs[result.indices, 1]
    weighted = metrics.roc_auc_score(result.answers, scores, sample_weight=result.weights)
    assert result.value == pytest.approx(weighted, abs=(result.high - result.low) / 4)
    f1 = metrics.f1_score(result.answers, scores > 0.5, sample_weight=result.weights)
    assert result.for_metric("f1").value == pytest.approx(f1, abs=(result.high - result.low) / 4)


def test_a_perfect_ranking_on_the_labels_still_has_an_interval(classifier):
    probs, _ = classifier(2000, 2)
    result = evaluate(Pool(probs=probs), lambda rows: probs[rows].argmax(1), 100, "roc_auc")
    assert 0.9 < result.low < 0.999 < result.high


@pytest.mark.parametrize("average", ["micro", "macro", "weighted"])
def test_multilabel_f1_is_scikit_learns(average):
    probs, labels = tagged(100)
    result = evaluate(Pool(probs=probs, multilabel=True), lambda rows: labels[rows], 100, f"f1_{average}")
    assert result.value == pytest.approx(metrics.f1_score(labels, probs >= 0.5, average=average))


def test_multilabel_f1_covers():
    probs, labels = tagged(800)
    run = partial(evaluate, Pool(probs=probs, multilabel=True), lambda rows: labels[rows], 100, "f1_micro")
    assert_covers(
        [run(seed=seed) for seed in range(25)], metrics.f1_score(labels, probs >= 0.5, average="micro")
    )


def test_a_word_error_rate_is_a_ratio_of_sums_and_covers():
    confidence, counts = edits(1000)
    run = partial(evaluate, Pool(proxies=confidence), lambda rows: counts[rows], metric="ratio")
    truth = counts[:, 0].sum() / counts[:, 1].sum()
    assert run(1000).value == pytest.approx(truth)
    found = [run(100, seed=seed) for seed in range(60)]
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.95 - 3 * (0.95 * 0.05 / 60) ** 0.5


def test_entity_f1_comes_from_three_counts():
    counts = np.array([[2, 1, 0], [0, 0, 0], [3, 0, 2]])
    result = evaluate(Pool(proxies=[1, 2, 3]), lambda rows: counts[rows], 3, "entity_f1")
    assert result.value == pytest.approx(2 * 5 / (2 * 5 + 1 + 2))


def test_a_scikit_learn_metric_without_weights_is_refused(classifier):
    with pytest.raises(InputError, match="sample_weight"):
        evaluate(Pool(predictions=[0.5, 1.5]), pytest.fail, 2, metrics.max_error)


@pytest.mark.parametrize("index", [0, 6])
def test_two_models_differ_in_any_metric_as_a_whole_and_by_group(classifier, index):
    classes, metric, reference = CASES[index]
    probs, labels = classifier(600, classes, sharpness=2)
    blurred = special.softmax(np.log(probs) + 2 * np.random.default_rng(1).normal(size=probs.shape), axis=1)
    run = partial(compare, [Pool(probs=probs), Pool(probs=blurred)], lambda rows: labels[rows], metric=metric)
    truth = reference(labels, probs) - reference(labels, blurred)
    assert_covers([run(150, seed=seed)[0, 1] for seed in range(40)], truth)
    odd = np.arange(600) % 2 == 1
    expected = reference(labels[odd], probs[odd]) - reference(labels[odd], blurred[odd])
    assert run(600).by_group(odd)[0, 1][True].value == pytest.approx(expected)


def test_a_comparison_stops_once_it_has_a_winner(classifier):
    probs, labels = classifier(3000)
    worse = np.where(np.arange(3000) % 3 == 0, 0, probs.argmax(1))
    pools = {"good": Pool(predictions=probs.argmax(1)), "bad": Pool(predictions=worse)}
    found = compare(pools, lambda rows: labels[rows], 500, threshold=0)["good", "bad"]
    assert found.stopped == "below" and found.labels < 100
    assert found.low <= np.mean(probs.argmax(1) != labels) - np.mean(worse != labels) <= found.high


@pytest.mark.parametrize(
    ("classes", "options"),
    [([1, 2], {}), (["fraud", "ok"], {"pos_label": "fraud"}), ([0, 1], {"pos_label": 0})],
)
def test_scikit_learn_gets_the_probability_of_its_own_positive_class(classifier, classes, options):
    probs, codes = classifier(60, 2)
    labels, score = np.array(classes)[codes], partial(metrics.average_precision_score, **options)
    found = evaluate(Pool(probs=probs, classes=classes), lambda rows: labels[rows], 60, score)
    assert found.positive == classes[0]
    assert found.value == pytest.approx(metrics.average_precision_score(codes == 0, probs[:, 0]))
