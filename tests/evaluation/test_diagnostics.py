import numpy as np
import pytest
import torch
from sklearn import calibration, metrics

from alframe import InputError, Pool, evaluate
from alframe.data import Sample
from alframe.inference.counts import estimated_counts

NAMES = ["bird", "cat", "dog"]


@pytest.fixture
def pets(classifier):
    probs, labels = (np.asarray(part) for part in classifier(500, 3, 0))
    return Pool(probs=probs, classes=NAMES), probs, labels


@pytest.fixture
def tags():
    rng = np.random.default_rng(0)
    probs = rng.beta(0.5, 1, (300, 3))
    return (
        Pool(probs=probs, classes=NAMES, multilabel=True),
        probs,
        (rng.random((300, 3)) < probs).astype(int),
    )


def evaluated(pool, labels, budget=None, **options):
    options.setdefault("metric", "f1_micro" if pool.multilabel else "error")
    return evaluate(pool, lambda rows: labels[rows.numpy()], budget or len(pool), **options)


def test_on_a_census_the_confusion_matrix_is_scikit_learns(pets, tags):
    pool, probs, labels = pets
    found = evaluated(pool, labels).confusion_matrix()
    assert list(found.counts.index) == list(found.counts.columns) == NAMES
    for table in (found.counts, found.low, found.high):
        np.testing.assert_array_equal(table, metrics.confusion_matrix(labels, probs.argmax(1)))
    pool, probs, labels = tags
    expected = metrics.multilabel_confusion_matrix(labels, probs >= 0.5).reshape(3, 4)
    np.testing.assert_array_equal(evaluated(pool, labels).confusion_matrix().counts, expected)


@pytest.mark.parametrize("kind", ["pets", "tags"])
def test_on_a_census_the_class_table_and_the_curves_are_scikit_learns(kind, request):
    pool, probs, labels = request.getfixturevalue(kind)
    result = evaluated(pool, labels)
    expected = metrics.precision_recall_fscore_support(labels, pool.predictions.numpy())
    table = result.per_class().to_frame()[["precision", "recall", "f1", "labels"]]
    np.testing.assert_allclose(table, np.transpose(expected))

    true, scores = labels[:, 1] if pool.multilabel else labels == 1, probs[:, 1]
    np.testing.assert_allclose(result.roc_curve().points["cat"].T, metrics.roc_curve(true, scores))
    points = result.precision_recall_curve("cat").points["cat"]
    np.testing.assert_allclose(
        points[["precision", "recall"]].T, metrics.precision_recall_curve(true, scores)[:2]
    )
    points = result.reliability_curve("cat").points["cat"]
    np.testing.assert_allclose(
        points.iloc[:, [1, 0]].T, calibration.calibration_curve(true, scores, n_bins=10), 1e-6
    )


def test_the_usual_reliability_curve_is_of_the_predicted_class(pets):
    pool, probs, labels = pets
    expected = calibration.calibration_curve(probs.argmax(1) == labels, probs.max(1), n_bins=10)
    for one in (pool, Pool(predictions=probs.argmax(1), confidence=probs.max(1))):
        (points,) = evaluated(one, labels).reliability_curve().points.values()
        np.testing.assert_allclose(points[["accuracy", "confidence"]].T, expected, 1e-6)


def test_from_a_sample_the_curves_are_weighted_and_each_prediction_keeps_its_count(pets):
    pool, probs, labels = pets
    result = evaluated(pool, labels, 100)
    rows, points = result.indices.numpy(), result.roc_curve("dog").points["dog"]
    auc = result.for_metric("roc_auc:dog")
    area = metrics.roc_auc_score(labels[rows] == 2, probs[rows, 2], sample_weight=auc.weights)
    assert np.trapezoid(points.iloc[:, 1], points.iloc[:, 0]) == pytest.approx(area)
    np.testing.assert_allclose(result.confusion_matrix().counts.sum(), np.bincount(probs.argmax(1)))


def test_counts_from_unequal_chances_are_nearly_unbiased_and_covered():
    rng, runs = np.random.default_rng(0), 400
    chances = np.linspace(0.02, 0.3, 400)
    kinds = rng.random((400, 2)) < np.stack([chances, np.full(400, 0.02)], axis=1)
    samples = rng.random((runs, 400)) < chances
    found = np.array(
        [estimated_counts(kinds[rows], weighted(1 / chances[rows]), 400, 0.95) for rows in samples]
    )
    value, low, high = found.transpose(1, 0, 2)
    truth = kinds.sum(0)
    assert (abs(value.mean(0) - truth) < 4 * value.std(0) / runs**0.5).all()
    assert (((low <= truth) & (truth <= high)).mean(0) > 0.95 - 3 * (0.95 * 0.05 / runs) ** 0.5).all()


def test_what_no_label_speaks_for_is_unknown_and_not_zero():
    pool = Pool(probs=[[0.9, 0.1]] * 50 + [[0.2, 0.8]] * 2)
    result = evaluated(pool, np.zeros(52, int), 5, strategy="random")
    assert result.indices.max() < 50
    found = result.confusion_matrix()
    assert found.counts[1].isna().all()
    assert (found.low[1].tolist(), found.high[1].tolist()) == ([0, 0], [2, 2])
    assert not result.roc_curve().points
    assert "no curve for “1”" in result.roc_curve().assumes


def test_tables_and_curves_say_what_they_need(pets):
    regression = evaluated(Pool(predictions=[0.5, 1.5]), np.ones(2), metric="mae")
    for method in ("confusion_matrix", "per_class", "roc_curve", "reliability_curve"):
        with pytest.raises(InputError, match="predicts classes"):
            getattr(regression, method)()
    with pytest.raises(InputError, match="pass probs="):
        evaluated(Pool(predictions=[0, 1]), np.ones(2, int)).roc_curve()
    with pytest.raises(InputError, match="'owl' is not one of the classes"):
        evaluated(pets[0], pets[2], 20).roc_curve("owl")


def test_each_has_a_plot_that_names_its_classes(pets):
    result = evaluated(pets[0], pets[2], 60)
    for found in (result.confusion_matrix(), result.per_class(), result.roc_curve()):
        texts = found.plot().findobj(lambda artist: hasattr(artist, "get_text"))
        assert set(NAMES) <= {text.get_text().split(" ")[0] for text in texts}


def test_a_score_that_no_label_bears_on_has_no_value():
    pool = Pool(probs=[[0.9, 0.1]] * 500 + [[0.2, 0.8]] * 2)
    result = evaluated(pool, np.zeros(502, int), 30, strategy="random")
    assert result.indices.max() < 500
    table = result.per_class()
    assert np.isnan(table.precision[1].value) and (table.precision[1].low, table.precision[1].high) == (0, 1)


def test_one_label_does_not_settle_the_only_other_row():
    _, low, high = estimated_counts(np.array([[True, False]]), weighted([31.0]), 2, 0.95)
    assert (low.tolist(), high.tolist()) == ([1, 0], [2, 1])


def weighted(weights):
    rows = torch.arange(len(weights))
    return Sample.weighted(rows, rows, torch.tensor(weights, dtype=torch.float64))
