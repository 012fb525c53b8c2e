"""What a label means: the right value, or a refusal that says what to pass."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse

from alframe import Evaluation, InputError, OracleError, Pool, compare, evaluate
from alframe.metrics import LossFunction

FRUIT = pd.DataFrame({"pear": [0.9, 0.2], "fig": [0.1, 0.8]})


def census(pool, labels, metric="error"):
    return evaluate(pool, lambda rows: [labels[row] for row in rows], len(labels), metric)


def test_numbers_are_not_taken_for_places_among_the_predicted_names():
    predictions = ["LABEL_0", "LABEL_2", "LABEL_0"]
    with pytest.raises(OracleError, match="pass classes="):
        census(Pool(predictions=predictions), [0, 1, 0])
    with pytest.raises(OracleError, match="not one of the classes"):
        census(Pool(predictions=predictions, classes=["LABEL_0", "LABEL_2"]), [0, 1, 0])
    named = Pool(predictions=predictions, classes=["LABEL_0", "LABEL_1", "LABEL_2"])
    assert census(named, [0, 1, 0]).value == pytest.approx(1 / 3)


@pytest.mark.parametrize("missing", [-1, -100, None, np.nan, 0.5, ""])
@pytest.mark.parametrize("pool", [Pool(predictions=[0, 1, 0]), Pool(probs=[0.1, 0.9, 0.2])])
def test_a_mark_for_a_missing_label_is_no_error_of_the_models(pool, missing):
    with pytest.raises(OracleError, match="row 1"):
        census(pool, [0, missing, 0])


def test_minus_one_is_a_class_where_the_model_predicts_it():
    assert census(Pool(predictions=[-1, 1, 1]), [-1, -1, 1]).value == pytest.approx(1 / 3)


@pytest.mark.parametrize("classes", [None, ["fig", "pear"], {0: "fig", 1: "pear"}, {"pear": 1, "fig": 0}])
def test_columns_are_matched_to_classes_by_name(classes):
    assert census(Pool(probs=FRUIT, classes=classes), ["pear", "fig"]).value == 0
    assert census(Pool(logits=np.log(FRUIT), classes=classes), ["pear", "fig"]).value == 0


def test_a_helper_and_a_rival_are_matched_by_name():
    swapped = FRUIT[["fig", "pear"]]
    np.testing.assert_allclose(Pool(probs=FRUIT, helper_probs=swapped).helper_probs, FRUIT)
    found = compare([Pool(probs=FRUIT), Pool(probs=swapped)], pytest.fail, 2, "brier")
    assert found[0, 1].value == found[0, 1].high == 0


def test_columns_that_name_only_some_classes_are_refused():
    with pytest.raises(InputError, match="give both the same names"):
        Pool(probs=FRUIT, classes=["fig", "plum"])


def test_of_two_numbers_the_greater_is_positive_whatever_the_columns_order():
    chance = np.array([0.9, 0.8, 0.2, 0.1])
    result = census(
        Pool(probs=pd.DataFrame({"prob_1": chance, "prob_0": 1 - chance})), [1, 0, 0, 0], "precision"
    )
    assert (result.value, result.positive) == (0.5, 1)


@pytest.mark.parametrize(
    ("metric", "positive"), [("precision", "ok"), ("recall:fraud", "fraud"), ("roc_auc", "ok")]
)
def test_a_result_names_its_positive_class(metric, positive):
    result = census(Pool(probs=[0.9, 0.8, 0.2], classes=["fraud", "ok"]), ["ok", "fraud", "fraud"], metric)
    assert result.positive == result.to_dict()["positive"] == positive
    assert positive in repr(result)


def test_a_function_is_not_given_indices_for_ratings_untold():
    def rating(outputs, labels):
        return labels

    pool, ratings = Pool(probs=np.eye(5)[[0, 2, 4]], classes=[1, 2, 3, 4, 5]), [2, 3, 5]
    with pytest.raises(InputError, match="classes='value'"):
        census(pool, ratings, rating)
    assert census(pool, ratings, LossFunction(rating, classes="value")).value == pytest.approx(10 / 3)
    assert census(pool, ratings, LossFunction(rating, classes="index")).value == pytest.approx(7 / 3)


def test_whole_number_ages_are_not_taken_for_classes():
    ages = np.arange(20, 60)
    with pytest.raises(InputError, match="metric='mae'"):
        evaluate(Pool(predictions=ages), pytest.fail, 40)
    assert census(Pool(predictions=ages), ages + 2.5, "mae").value == 2.5


@pytest.mark.parametrize("classes", [3, 20, 100])
def test_probabilities_may_be_rounded_to_two_decimals(classes):
    probs = np.random.default_rng(0).dirichlet(np.full(classes, 0.3), 200).round(2)
    assert census(Pool(probs=probs), probs.argmax(1)).value == 0


def test_a_torchmetrics_object_is_refused_with_the_built_ins_name():
    members = {
        "__module__": "torchmetrics.classification",
        "__eq__": lambda *_: True,
        "__call__": pytest.fail,
    }
    result = census(Pool(probs=FRUIT), ["pear", "fig"])
    with pytest.raises(InputError, match="metric='roc_auc'"):
        result.for_metric(type("BinaryAUROC", (), members)())


@pytest.mark.parametrize(
    ("pool", "metric", "label"),
    [
        (Pool(probs=np.full((50, 3), 0.2), multilabel=True), "f1_micro", 1),
        (Pool(probs=np.full((50, 3), 0.2), multilabel=True), "f1_micro", [1, 0]),
        (Pool(probs=np.full(50, 0.2)), "error", [1, 0]),
        (Pool(probs=np.full(50, 0.2)), "ratio", 3),
        (Pool(probs=np.full(50, 0.2)), "entity_f1", [1, 2]),
    ],
)
def test_a_label_of_the_wrong_shape_is_refused_at_once(pool, metric, label):
    asked = []

    def oracle(rows):
        asked.extend(rows)
        return [label] * len(rows)

    with pytest.raises(OracleError, match="a label is"):
        evaluate(pool, oracle, 40, metric)
    assert len(asked) == (10 if metric == "error" else 1)


def test_a_table_of_labels_is_matched_to_the_classes_by_name():
    evaluation = Evaluation(Pool(probs=FRUIT, multilabel=True), metric="f1_micro")
    evaluation.advance(2)
    table = pd.DataFrame({"fig": [0, 1], "pear": [1, 0]})
    evaluation.tell(table.iloc[0], [0])
    evaluation.tell(table, [0, 1])
    assert evaluation.result().value == 1


@pytest.mark.parametrize("name", ["predictions", "probs", "features", "proxies"])
def test_a_pool_keeps_its_own_copy(name):
    given = np.array([[0.25, 0.75]] * 3) if name != "predictions" else np.array([0.25, 0.75])
    pool = Pool(**{name: given})
    before = getattr(pool, name).clone()
    given[:] = 0
    assert getattr(pool, name).equal(before)


@pytest.mark.parametrize(
    "convert", [sparse.csr_matrix, sparse.coo_array, pd.DataFrame, lambda x: torch.tensor(x).to_sparse()]
)
def test_sparse_and_whole_number_features_are_read(convert, classifier):
    probs, labels = classifier(200)
    counts = np.random.default_rng(0).poisson(0.5, (200, 6))
    pool = Pool(probs=probs, features=convert(counts))
    np.testing.assert_array_equal(pool.features, counts)
    assert evaluate(pool, lambda rows: labels[rows], 30).labels == 30


@pytest.mark.parametrize("metric", ["error", "f1_macro", "roc_auc:1", "cross_entropy"])
@pytest.mark.parametrize("setting", ["float64", "device"])
def test_torchs_defaults_do_not_break_an_evaluation(classifier, metric, setting):
    probs, labels = classifier(300)
    features = np.float32(probs)

    def run():
        pool = Pool(probs=probs, features=features)
        result = evaluate(pool, lambda rows: labels[rows.numpy()], 40, metric)
        return (
            result,
            result.by_group("predicted", "error"),
            result.top_up(lambda rows: labels[rows.numpy()], 50),
        )

    usual = run()[0]
    try:
        torch.set_default_dtype(torch.float64) if setting == "float64" else torch.set_default_device("meta")
        found = run()[0]
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_default_device(None)
    assert found.indices.equal(usual.indices)
    assert found.value == pytest.approx(usual.value, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "classes", "labels"),
    [
        ("fraud", ["fraud", "ok"], ["fraud", "ok"]),
        ("fraud", ["ok", "fraud"], ["fraud", "ok"]),
        ("prob_fraud", ["fraud", "ok"], ["fraud", "ok"]),
        ("prob_0", None, [0, 1]),
        ("prob_1", None, [1, 0]),
        ("score", ["fraud", "ok"], ["ok", "fraud"]),
        (0, None, [1, 0]),
        ("0", None, [1, 0]),
        (1, [1, 2], [2, 1]),
    ],
)
def test_a_lone_column_is_the_probability_of_the_class_that_it_names(name, classes, labels):
    column = pd.Series([0.9, 0.2], name=name)
    for given in ({"probs": column}, {"probs": column.to_frame()}, {"logits": np.log(column / (1 - column))}):
        assert census(Pool(**given, classes=classes), labels).value == 0


@pytest.mark.parametrize("spelling", ["p_{}", "P({})", "{}_score", "Proba {}"])
def test_columns_that_spell_the_classes_in_another_order_are_not_read_by_place(spelling):
    table = FRUIT.rename(columns=lambda name: spelling.format(name.title()))
    with pytest.raises(InputError, match="give both the same names"):
        Pool(probs=table, classes=["fig", "pear"])
    assert census(Pool(probs=table, classes=["pear", "fig"]), ["pear", "fig"]).value == 0


@pytest.mark.parametrize("ids", [None, [f"r{row}" for row in range(100)]])
def test_a_series_that_holds_the_rows_in_another_order_is_not_read_by_place(ids):
    truth = pd.Series(np.arange(100) % 3, ids)
    pool = Pool(predictions=truth.to_numpy(), ids=ids)
    masked = partial(evaluate, pool, lambda rows: truth[np.isin(np.arange(100), rows)], 20)
    if ids is None:
        with pytest.raises(OracleError, match="in another order"):
            masked()
    else:
        assert masked().value == 0
    assert evaluate(pool, lambda rows: truth.iloc[rows.numpy()], 20).value == 0
    assert evaluate(pool, lambda rows: pd.Series(truth.to_numpy()[rows]), 100, batch_size=100).value == 0


@pytest.mark.parametrize(
    "loss",
    [
        torch.nn.CrossEntropyLoss(reduction="none"),
        torch.nn.NLLLoss(reduction="none"),
        partial(torch.nn.functional.cross_entropy, reduction="none"),
    ],
)
def test_a_torch_loss_on_logits_is_not_given_probabilities(loss):
    with pytest.raises(InputError, match="metric='cross_entropy'"):
        census(Pool(logits=[[2.0, 0.0], [0.0, 3.0]]), [0, 1], loss)


def test_a_torch_loss_on_predictions_is_taken():
    assert census(Pool(predictions=[1.0, 2.0]), [2.0, 5.0], torch.nn.L1Loss(reduction="none")).value == 2


@pytest.mark.parametrize("metric", ["mae", "rmse", "r2"])
def test_a_pool_without_predictions_is_refused_before_any_label(metric):
    with pytest.raises(InputError, match="no predictions"):
        Evaluation(Pool(features=np.eye(5)), metric=metric)


@pytest.mark.parametrize("labels", [[1, 0], [True, False]])
def test_a_one_or_a_true_is_never_read_as_no(labels):
    table = pd.DataFrame({"yes": [0.9, 0.2], "no": [0.1, 0.8]})
    with pytest.raises(OracleError, match="not one of the classes"):
        census(Pool(probs=table), labels)
    assert census(Pool(probs=table[["no", "yes"]]), labels).value == 0


def test_a_rival_that_predicts_plain_indices_takes_the_others_classes():
    named = Pool(probs=np.eye(2)[[0, 1, 1]])
    with pytest.raises(InputError, match="the same classes"):
        compare([named, Pool(predictions=[0, 1, 3])], pytest.fail, 3, "f1_macro")
    with pytest.raises(OracleError, match="not one of the classes"):
        compare([Pool(predictions=[0, 1, 0]), named], lambda rows: [3] * len(rows), 3, "f1_macro")
    with pytest.raises(InputError, match="or neither"):
        compare([Pool(probs=FRUIT, multilabel=True), Pool(probs=FRUIT)], pytest.fail, 2)
