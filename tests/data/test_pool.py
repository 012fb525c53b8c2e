from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import special
from sklearn.metrics import cohen_kappa_score

from alframe import InputError, Pool, evaluate

PROBS = np.array([[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])


@pytest.mark.parametrize(
    "convert", [np.asarray, torch.tensor, np.ndarray.tolist, pd.DataFrame, np.asfortranarray]
)
def test_any_container_gives_the_same_pool(convert):
    np.testing.assert_allclose(Pool(probs=convert(PROBS)).probs, PROBS)


def test_logits_and_one_column_of_probabilities_are_understood():
    np.testing.assert_allclose(Pool(logits=np.log(PROBS) + 5).probs, PROBS)
    np.testing.assert_allclose(Pool(logits=special.logit(PROBS[:, 1])).probs, PROBS)
    np.testing.assert_allclose(Pool(probs=pd.Series(PROBS[:, 1], index=[7, 8, 9])).probs, PROBS)


def test_a_vote_may_differ_from_the_likeliest_class():
    pool = Pool(probs=PROBS, predictions=["dog", "dog", "cat"], classes=["cat", "dog"])
    np.testing.assert_allclose(pool.error_probability, [0.9, 0.3, 0.4])
    assert evaluate(pool, lambda rows: ["dog"] * len(rows), 3).value == pytest.approx(1 / 3)


def test_doubt_survives_a_top_probability_that_rounds_to_one():
    assert float(Pool(probs=np.float32([[1.0, 1e-20]])).error_probability) == pytest.approx(
        1e-20, rel=1e-6, abs=0
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"probs": [[0.5, 0.5], [np.nan, 1]]}, "probs: row 1 is NaN"),
        ({"probs": [[0.5, 0.5], [2.0, -1.0]]}, "row 1 lies outside .* logits="),
        ({"probs": [[0.5, 0.5], [0.2, 0.1]]}, "row 1 does not sum to 1"),
        ({"logits": [[0, 1], [np.inf, 0]]}, "logits: row 1"),
        ({"probs": PROBS, "features": [[0], [0], [np.nan]]}, "features: row 2 is NaN"),
        ({"probs": PROBS, "features": [[0]]}, "probs has 3 rows, features has 1"),
        ({"probs": PROBS, "logits": PROBS}, "not both"),
        ({"probs": PROBS, "classes": ["abc"]}, "2 columns for 1 classes"),
        ({"probs": PROBS, "helper_probs": np.eye(3)}, "helper_probs has 3 columns"),
        ({"probs": PROBS, "predictions": [0, 1, 2]}, "row 2 is not one of the classes"),
        ({"probs": PROBS, "ids": ["a", "b", "a"]}, "row 2 repeats"),
        ({"probs": [[0.5, 0.5], [1.0]]}, "rectangular"),
        ({"probs": np.empty((0, 3))}, "empty"),
        ({"predictions": [0, 1], "confidence": [0.5, 80]}, "row 1 is not a probability"),
        ({"predictions": [0.5, 1.5], "uncertainty": [1, -1]}, "row 1 is negative"),
        ({"predictions": ["a", None]}, "row 1 is NaN or missing"),
        ({"predictions": ["a", np.nan]}, "row 1 is NaN or missing"),
        ({"confidence": [0.5]}, "needs probs"),
    ],
)
def test_bad_input_names_its_row_and_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        Pool(**arguments)


def test_scikit_learn_gets_ordered_classes_in_their_order():
    names, (truth, said) = (
        np.array(["low", "medium", "high"]),
        np.random.default_rng(0).integers(3, size=(2, 50)),
    )
    kappa = partial(cohen_kappa_score, weights="quadratic")
    found = evaluate(
        Pool(predictions=names[said], classes=[*names]), lambda rows: names[truth[rows]], 50, kappa
    )
    assert found.value == pytest.approx(kappa(truth, said))


@pytest.mark.parametrize("multilabel", [False, True])
def test_ranking_scores_are_the_log_odds_even_where_probabilities_round_to_one(multilabel):
    logits = np.random.default_rng(0).normal(size=(20, 3))
    pool, rows = Pool(logits=logits, multilabel=multilabel), torch.arange(20)
    found = np.stack(list(pool.ranking_scores(rows, "a test", range(3))), 1)
    np.testing.assert_allclose(found, special.logit(pool.probs.numpy()))
    large = Pool(logits=[[0, 60.0, -np.inf], [1, 901, -np.inf]], multilabel=multilabel)
    assert next(large.ranking_scores(rows[:2], "a test", [1])).tolist() == [60, 900 + multilabel]


def test_large_logits_do_not_tie_in_a_ranking_or_its_curve():
    labels = np.repeat([0, 1], 20)
    found = evaluate(Pool(logits=np.linspace(60, 70, 40)), lambda rows: labels[rows], 40, "roc_auc")
    (points,) = found.roc_curve().points.values()
    assert [found.value, np.trapezoid(points.iloc[:, 1], points.iloc[:, 0])] == pytest.approx([1, 1])


@pytest.mark.parametrize("scale", [1, 40, 2000])
def test_probabilities_from_logits_are_scipys_whole_or_in_part(scale):
    random = np.random.default_rng(0)
    logits, said = scale * random.normal(size=(50, 4)), torch.from_numpy(random.integers(4, size=50))
    logits[0], logits[1, 1:], logits[2, :2] = 3, -np.inf, 9 * scale
    probs, rows, pool = special.softmax(logits, 1), torch.arange(50).flip(0), Pool(logits=logits)
    np.testing.assert_allclose(pool.require_probs("a test", rows), probs[rows], atol=1e-300)
    np.testing.assert_allclose(pool.require_probs("a test", rows, said), probs[rows, said], atol=1e-300)
    np.testing.assert_allclose(pool.subset(rows).probs, probs[rows], atol=1e-300)
    assert pool.predictions.tolist() == logits.argmax(1).tolist()
    for one in (pool, Pool(logits=logits, predictions=said)):
        elsewhere = (probs * (np.arange(4) != one.predictions.numpy()[:, None])).sum(1)
        np.testing.assert_allclose(one.error_probability, elsewhere, atol=1e-300)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("classes", [2, 3, 10, 37])
def test_equal_rows_of_logits_tie_exactly(classes, multilabel):
    for row in torch.randn(40, classes, generator=torch.Generator().manual_seed(0)):
        pool, rows = Pool(logits=row.repeat(23, 1), multilabel=multilabel), torch.arange(23)
        scores = pool.ranking_scores(rows, "a test", range(classes))
        for table in (pool.require_probs("a test", rows, 1), pool.probs, pool.error_probability, *scores):
            assert (table == table[0]).all()


def test_a_mask_takes_the_rows_that_it_marks():
    part = Pool(probs=[0.1, 0.2, 0.7, 0.9]).subset(torch.tensor([False, True, False, True]))
    assert (len(part), part.probs[:, 1].tolist(), part.predictions.tolist()) == (2, [0.2, 0.9], [0, 1])
