from functools import partial

import numpy as np
import pytest
import torch
from sklearn import metrics

from alframe import InputError, Pool, evaluate


def on_votes(score, **options):
    return lambda labels, probs: score(labels, probs.argmax(1), **options)


CASES = [
    (4, "error", on_votes(metrics.zero_one_loss)),
    (4, "accuracy", on_votes(metrics.accuracy_score)),
    (4, "top_2", partial(metrics.top_k_accuracy_score, k=2)),
    (4, "cross_entropy", metrics.log_loss),
    (4, "brier", lambda labels, probs: ((probs - np.eye(4)[labels]) ** 2).sum(1).mean()),
    (2, "brier", lambda labels, probs: metrics.brier_score_loss(labels, probs[:, 1])),
]
RATIOS = ("precision", "recall", "f1")
for kind in RATIOS:
    score = getattr(metrics, f"{kind}_score")
    CASES += [
        (2, kind, on_votes(score)),
        (4, f"{kind}_macro", on_votes(score, average="macro")),
        (4, f"{kind}:2", on_votes(score, labels=[2], average="macro")),
    ]


@pytest.mark.parametrize(("classes", "metric", "reference"), CASES)
@pytest.mark.parametrize("strategy", ["balanced_herding", "importance", "random"])
def test_with_every_label_a_metric_is_scikit_learns(classifier, classes, metric, reference, strategy):
    probs, labels = classifier(80, classes, sharpness=1.5)
    result = evaluate(Pool(probs=probs), lambda rows: labels[rows], 80, metric, strategy=strategy)
    assert result.low == result.value == result.high == pytest.approx(reference(labels, probs))


@pytest.mark.parametrize(
    ("metric", "reference"), [("mae", metrics.mean_absolute_error), ("mse", metrics.mean_squared_error)]
)
def test_with_every_label_a_regression_metric_is_scikit_learns(metric, reference):
    predictions, labels = np.random.default_rng(0).normal(size=(2, 60))
    result = evaluate(Pool(predictions=predictions), lambda rows: labels[rows], 60, metric)
    assert result.low == result.value == result.high == pytest.approx(reference(labels, predictions))


@pytest.mark.parametrize(("classes", "metric", "reference"), CASES)
def test_every_metrics_interval_covers(classifier, classes, metric, reference):
    probs, labels = classifier(1000, classes, sharpness=3)
    pool, truth = Pool(probs=probs), reference(labels, probs)
    runs = 20 if metric.startswith(RATIOS) else 60  # whose intervals take ten times as long
    results = [evaluate(pool, lambda rows: labels[rows], 100, metric, seed=seed) for seed in range(runs)]
    assert np.mean([one.low <= truth <= one.high for one in results]) >= 0.95 - 3 * np.sqrt(
        0.95 * 0.05 / runs
    )
    values = np.array([one.value for one in results])
    # A ratio's bias is a fraction of its standard error, and the runs' mean is known to 1/sqrt(runs) of it.
    bias = 1 / 2 if metric.startswith(RATIOS) else 0
    assert abs(values.mean() - truth) < (bias + 3.5 / np.sqrt(runs)) * values.std()
    if metric == "cross_entropy":  # one unseen row may cost 36, and that sets the width
        return
    # Covering by being wide does not count: a calibrated interval spans 3.9 standard errors, one with a
    # phantom half as much again, and the error itself is known to 1/sqrt(2 runs).
    rmse = np.sqrt(np.mean((values - truth) ** 2))
    assert np.mean([one.high - one.low for one in results]) < 1.5 * 3.92 * rmse * (1 + 3 / np.sqrt(2 * runs))


@pytest.mark.parametrize(("classes", "metric"), [case[:2] for case in CASES])
@pytest.mark.parametrize("errors", [0, 1, 2, 3])
def test_a_handful_of_errors_gives_an_interval_of_plain_floats(classifier, classes, metric, errors):
    probs, _ = classifier(1000, classes, sharpness=3)

    def oracle(rows):
        return (probs[rows].argmax(1) + (np.arange(len(rows)) < errors)) % classes

    result = evaluate(Pool(probs=probs), oracle, 100, metric, batch_size=100)
    assert result.low <= result.value <= result.high
    assert {type(result.low), type(result.value), type(result.high)} == {float}


def test_a_loss_function_gets_outputs_and_labels(classifier):
    probs, labels = classifier(50)

    def missing_mass(outputs, labels):
        return 1 - outputs[torch.arange(len(labels)), labels]

    result = evaluate(Pool(probs=probs), lambda rows: labels[rows], 50, missing_mass)
    assert (result.metric, result.value) == (
        "missing_mass",
        pytest.approx(1 - probs[range(50), labels].mean()),
    )


@pytest.mark.parametrize(
    ("pool", "metric", "message"),
    [
        (Pool(probs=np.eye(3)), "acc", "unknown metric 'acc'"),
        (Pool(probs=np.eye(3)), "f1", "f1_macro"),
        (Pool(probs=np.eye(3)), "f1:cat", "not one of the classes"),
        (Pool(probs=np.eye(3)), "top_5", "from 1 to 2"),
        (Pool(probs=np.eye(3)), "mae", "predicts classes"),
        (Pool(probs=np.eye(3)), lambda outputs, labels: 0.0, "one loss a row"),
        (Pool(predictions=[0, 1, 1]), "brier", "every class's probability"),
        (Pool(predictions=[0.5, 1, 1]), "error", "use metric 'mae'"),
    ],
)
def test_a_metric_that_does_not_fit_is_refused_before_any_label(pool, metric, message):
    with pytest.raises(InputError, match=message):
        evaluate(pool, pytest.fail, 2, metric)
