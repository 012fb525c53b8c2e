"""Where two features meet."""

import math
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import brier_score_loss, f1_score, fbeta_score, matthews_corrcoef

from alframe import Evaluation, Pool, compare, evaluate
from alframe.evaluation import Comparison

SIZE = 1200
RANDOM = np.random.default_rng(0)
LABELS = (RANDOM.random(SIZE) < 0.4).astype(int)
SAID = np.where(RANDOM.random(SIZE) < 0.1, 1 - LABELS, LABELS)


def oracle(labels=LABELS):
    return lambda rows: labels[rows.numpy()]


@pytest.mark.parametrize("metric", ["mcc", "f1_macro"])
def test_rounding_does_not_prove_that_nothing_changed(metric):
    for seed in range(4):
        first = evaluate(Pool(predictions=SAID), oracle(), 60, metric, seed=seed)
        broken = np.setdiff1d(np.flatnonzero(SAID == LABELS), first.indices)[:30]
        worse = SAID.copy()
        worse[broken] ^= 1
        assert matthews_corrcoef(LABELS, worse) < matthews_corrcoef(LABELS, SAID) - 0.04
        second = first.for_model(Pool(predictions=worse))
        with pytest.raises(AssertionError, match="Undecided"):
            second.require(f"change({metric})>-0.001")


def test_a_pending_row_may_be_of_the_rivals_class_or_the_positive_one():
    true = np.arange(SIZE) % 6
    first, second = (np.where(np.arange(SIZE) % step, true, (true + 3) % 6) for step in (5, 11))
    steps = Comparison([Pool(predictions=first), Pool(predictions=second)])
    rows = steps.advance(150).numpy()
    rows = rows[second[rows] != true[rows]]
    steps.tell(true[rows], rows)
    found = steps.result()[0, 1]
    assert found.low < np.mean(first != true) - np.mean(second != true) < found.high

    steps = Evaluation(Pool(predictions=first), metric="recall:3")
    rows = steps.advance(600).numpy()
    rows = rows[(true[rows] != 3) | (first[rows] == 3)]
    steps.tell(true[rows], rows)
    assert steps.result().low < np.mean(first[true == 3] == 3)


def test_two_metrics_of_one_name_are_told_apart():
    eager = np.where(np.arange(SIZE) % 3, SAID, 1)
    steps = Comparison(
        [Pool(predictions=SAID), Pool(predictions=eager)], metric=partial(fbeta_score, beta=0.2)
    )
    steps.run(oracle(), SIZE)
    other = partial(fbeta_score, beta=5)
    assert steps.result(other)[0, 1].value == pytest.approx(other(LABELS, SAID) - other(LABELS, eager))


def test_a_comparison_finds_the_clusters_in_any_pool():
    clusters = np.arange(SIZE) // 40
    models = LABELS, np.where(clusters % 3, LABELS, 1 - LABELS)
    ends = []
    for given in ((clusters, None), (None, clusters), (None, None)):
        pools = [Pool(predictions=said, clusters=one) for said, one in zip(models, given, strict=True)]
        ends.append(compare(pools, oracle(), 100, seed=0, population=True)[0, 1].low)
    assert ends[0] == ends[1] < ends[2] - 0.05


def test_a_stopped_run_has_no_value_while_no_label_stands_for_some_rows():
    old = evaluate(Pool(predictions=SAID[:1000], ids=np.arange(1000)), oracle(), 600, precision=0.05)
    new = old.for_model(Pool(predictions=SAID, ids=np.arange(SIZE)))
    assert math.isnan(new.value)
    assert "No label stands for 200" in new.assumes
    more = new.top_up(oracle(), 900)
    assert more.low < np.mean(SAID != LABELS) < more.high < more.low + 0.11


@pytest.mark.parametrize("classes", [[1, 2], ["no", "yes"]])
def test_scikit_learn_is_told_the_positive_class_of_a_group_that_lacks_it(classes):
    pool = Pool(probs=0.1 + 0.7 * LABELS[:40], classes=classes)
    found = evaluate(pool, oracle(np.array(classes)[LABELS]), 40, brier_score_loss).by_group("predicted")
    assert [one.value for one in found.values()] == pytest.approx([0.1**2, 0.2**2])


def test_a_groups_indices_are_rows_of_the_pool():
    result = evaluate(Pool(predictions=SAID), oracle(), 80)
    for name, group in result.by_group(np.arange(SIZE) % 3).items():
        assert group.indices.tolist() == [row for row in result.indices.tolist() if row % 3 == name]
        assert group.answers.tolist() == LABELS[group.indices].tolist()


def test_a_comparison_by_f1_draws_both_classes_where_the_models_agree():
    probs = 1 / (1 + np.exp(3 - 5 * LABELS - 2 * np.random.default_rng(1).normal(size=SIZE)))
    flipped = np.where(np.arange(SIZE) % 40, probs, 1 - probs)
    truth = f1_score(LABELS, flipped > 0.5) - f1_score(LABELS, probs > 0.5)
    for seed in range(12):
        found = compare([Pool(probs=flipped), Pool(probs=probs)], oracle(), 55, "f1", seed=seed)[0, 1]
        assert found.value == pytest.approx(truth, abs=0.04)


def test_known_rows_do_not_vouch_for_a_sample_that_shows_nothing():
    words = 5 + np.arange(SIZE) % 20
    counts = np.column_stack([words // 2 * (np.arange(SIZE) % 50 == 0), words])
    known = np.arange(0, 250, 50)
    pool, truth = Pool(ids=np.arange(SIZE)), counts[:, 0].sum() / words.sum()
    results = [
        evaluate(pool, oracle(counts), 30, "ratio", seed=s, known=(known, counts[known])) for s in range(8)
    ]
    blind = [one for one in results if not one.answers[5:, 0].any()]
    assert blind
    assert all(one.low <= truth <= one.high for one in blind)


def test_a_comparison_that_has_every_disagreement_is_narrow():
    rival = np.where(np.arange(SIZE) % 100, SAID, 1 - SAID)
    found = compare([Pool(predictions=rival), Pool(predictions=SAID)], oracle(), 200, "f1")[0, 1]
    assert found.low < f1_score(LABELS, rival) - f1_score(LABELS, SAID) < found.high < found.low + 0.02


def test_a_mean_at_its_upper_bound_allows_for_the_rule_of_three():
    found = evaluate(Pool(ids=np.arange(20_000)), oracle(np.ones(20_000)), 100, "mean", bounds=(0, 1))
    assert found.low == pytest.approx(0.05 ** (1 / 100), abs=0.002)  # the mid-p limit
