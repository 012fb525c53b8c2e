"""Labels that are already paid for: known ones, and those bought for an earlier model."""

import math

import numpy as np
import pytest
import torch
from scipy import special
from sklearn.metrics import f1_score

from alframe import Evaluation, InputError, Pool, evaluate
from alframe.sampling.waves import answered_inclusion, next_wave, systematic

SIZE = 600
RANDOM = np.random.default_rng(0)
LOGITS = 4 * RANDOM.normal(size=(SIZE, 3))
LABELS = (LOGITS + RANDOM.gumbel(size=LOGITS.shape)).argmax(1)
PROBS = [
    special.softmax(LOGITS + noise * RANDOM.normal(size=LOGITS.shape), 1) for noise in np.linspace(3, 1, 10)
]
WRONG = [probs.argmax(1) != LABELS for probs in PROBS]
OLD, NEW = Pool(probs=PROBS[0]), Pool(probs=PROBS[-1])
ERRORS = np.flatnonzero(WRONG[-1])[:50]


class Oracle:
    """Fails if it is asked for a row twice, or for one that is owned."""

    def __init__(self, owned=(), labels=LABELS):
        self.owned, self.asked, self.labels = set(owned), [], labels

    def __call__(self, rows):
        assert not {*rows.tolist()} & {*self.owned, *self.asked}
        self.asked += rows.tolist()
        return self.labels[rows.numpy()]


def assert_centred_and_covering(results, truth):
    value, low, high = np.array([(one.value, one.low, one.high) for one in results]).T
    assert abs(value.mean() - truth) < 3.5 * value.std() / math.sqrt(len(value))
    assert np.mean((low <= truth) & (truth <= high)) > 0.95 - 3 * math.sqrt(0.95 * 0.05 / len(value))


def test_two_waves_give_every_row_a_mean_weight_of_one():
    """Through every start of both systematic draws, on a grid."""
    first = torch.tensor([0.5, 0.5, 0.25, 0.25, 0.25, 0.25, 0, 0]).double()
    sizes, starts = torch.tensor([1, 1, 4, 1, 2, 1, 1, 3]).double(), (np.arange(200) + 0.5) / 200
    whole, half = torch.zeros(2, 8, dtype=torch.float64)
    for start in starts[25::50]:
        rows = systematic(first, 2, start)
        left = torch.ones(8, dtype=torch.bool).index_fill_(0, rows, False)
        wave = next_wave(sizes, first, left, 2)
        for second in starts:
            new = left.nonzero()[systematic(wave.given[left], 2, second), 0]
            both, chances = torch.cat([rows, new]), wave.inclusion(rows, 1 / first[rows], new)
            whole[both] += 1 / chances[both] / 800
            for missing in (2, 3):
                answered = torch.arange(4) != missing
                partly = answered_inclusion([(rows, first), (both, chances)], answered)
                half[both[answered]] += 1 / partly[both[answered]] / 1600
    np.testing.assert_allclose([whole, half], 1, atol=0.02)


@pytest.mark.parametrize("options", [{}, {"strategy": "random"}, {"strategy": "importance"}], ids=str)
def test_known_errors_cause_no_bias_and_are_not_bought_again(options):
    results = []
    for seed in range(60):
        oracle = Oracle(ERRORS)
        results.append(evaluate(NEW, oracle, 60, seed=seed, known=(ERRORS, LABELS[ERRORS]), **options))
        assert (len(oracle.asked), results[-1].labels) == (60, 110)
    assert results[0].weights[:50].tolist() == [1] * 50
    assert_centred_and_covering(results, WRONG[-1].mean())


@pytest.mark.parametrize("metric", ["mse", "rmse"])
def test_knowing_the_worst_misses_narrows_a_regressions_interval(metric):
    said, misses = np.random.default_rng(3).normal(size=(2, SIZE))
    pool, truth, worst = Pool(predictions=said), said + misses, np.argsort(-abs(misses))[:60]
    widths = []
    for known in (None, (worst, truth[worst])):
        found = [
            evaluate(pool, Oracle(labels=truth), 60, metric, seed=seed, known=known) for seed in range(20)
        ]
        widths.append(np.mean([one.high - one.low for one in found]))
    assert_centred_and_covering(found, np.mean(misses**2) ** (1 if metric == "mse" else 0.5))
    assert widths[1] < 0.8 * widths[0]


def test_a_random_sample_in_hand_narrows_the_interval_and_may_stand_alone():
    rows = np.random.default_rng(1).choice(SIZE, 200, replace=False)
    given = {"known": dict(zip(rows.tolist(), LABELS[rows], strict=True)), "known_at_random": True}
    alone = evaluate(NEW, Oracle(range(SIZE)), 0, **given)
    assert alone.value == pytest.approx(WRONG[-1][rows].mean())
    both, fresh = alone.top_up(Oracle(rows), 40), evaluate(NEW, Oracle(), 40)
    assert (both.labels, "random sample" in str(both.warnings)) == (240, False)
    assert both.high - both.low < 0.6 * (fresh.high - fresh.low)


def test_rows_that_cannot_be_a_random_sample_are_warned_of():
    found = evaluate(NEW, Oracle(ERRORS), 40, known=(ERRORS, LABELS[ERRORS]), known_at_random=True)
    assert "do not look like a random sample" in str(found)


def test_known_labels_alone_give_no_estimate_and_with_all_others_the_exact_one():
    known = (ERRORS, LABELS[ERRORS])
    alone = evaluate(NEW, Oracle(), 0, "f1_macro", known=known)
    assert math.isnan(alone.value)
    assert "No label stands for 550" in alone.assumes
    whole = alone.top_up(Oracle(ERRORS), SIZE - 50)
    assert whole.low == whole.high == pytest.approx(f1_score(LABELS, PROBS[-1].argmax(1), average="macro"))


def test_a_stopping_rule_counts_known_errors_once():
    found = evaluate(NEW, Oracle(ERRORS), 500, threshold=0.08, known=(ERRORS, LABELS[ERRORS]))
    assert found.stopped == "above"  # they alone are 50 of 600
    assert found.low >= 50 / SIZE - 1e-9
    tight = evaluate(NEW, Oracle(ERRORS), 550, precision=0.03, known=(ERRORS, LABELS[ERRORS]))
    assert tight.low < WRONG[-1].mean() < tight.high


def test_the_provisional_value_does_not_scale_up_known_errors():
    steps = Evaluation(NEW, known=(ERRORS, LABELS[ERRORS]))
    rows = steps.advance(100).numpy()
    right = rows[~WRONG[-1][rows]][:30]
    steps.tell(LABELS[right], right)
    assert steps.result().value == pytest.approx(50 / SIZE)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"known": ([1, 1], [0, 2])}, "known: row 1: the label 2 conflicts"),
        ({"known": ([1], [7])}, "known: row 1: the label 7 is not one of"),
        ({"known": ([1, 2], [0])}, "known: expected 2 labels"),
        ({"known": ([-1], [0])}, "from 0 to 599"),
        ({"known": (WRONG[0], LABELS)}, "flatnonzero"),
        ({"known": [[1, 0], [2, 0]]}, "must be a tuple"),
        ({"known_at_random": True}, "pass known="),
        ({"known": (np.arange(550), LABELS[:550])}, "more than the pool's 50 rows"),
        ({"known": ([1], [0]), "strategy": "uncertainty"}, "no known chances"),
    ],
)
def test_bad_known_labels_are_refused_before_any_is_bought(options, words):
    with pytest.raises(InputError, match=words):
        evaluate(NEW, Oracle(range(SIZE)), 100, **options)


def test_a_chain_of_ten_models_stays_unbiased_and_covers():
    pools, results = [Pool(probs=probs) for probs in PROBS], []
    for seed in range(20):
        oracle = Oracle()
        result = evaluate(pools[0], oracle, 50, seed=seed)
        for pool in pools[1:]:
            result = result.for_model(pool).top_up(oracle, result.labels + 10)
        assert len(oracle.asked) == result.labels == 140
        results.append(result)
    assert_centred_and_covering(results, WRONG[-1].mean())
    assert_centred_and_covering([one.change for one in results], WRONG[-1].mean() - WRONG[-2].mean())
    assert "tuned or chosen on them, the interval is void" in str(result)


def test_rows_are_matched_by_id_through_removals_and_additions():
    rows = np.random.default_rng(2).permutation(np.arange(100, SIZE))
    old = Pool(probs=PROBS[0][:500], ids=np.arange(500), classes=["a", "b", "c"])
    new = Pool(probs=PROBS[-1][rows, ::-1], ids=rows, classes=["c", "b", "a"])
    names, results = np.array(["a", "b", "c"])[LABELS], []
    for seed in range(40):
        moved = evaluate(old, Oracle(labels=names), 80, seed=seed).for_model(new)
        results.append(moved.top_up(Oracle(moved.indices.tolist(), names[rows]), 120))
    assert "No label stands for 100" in moved.assumes
    assert results[-1].answers.tolist() == names[rows][results[-1].indices].tolist()
    assert_centred_and_covering(results, WRONG[-1][100:].mean())
    assert math.isnan(results[-1].change.value) and "no outputs for 100 of these rows" in str(results[-1])
    with pytest.raises(AssertionError, match="no outputs for 100"):
        results[-1].require("change(error)<=0.01")


@pytest.mark.parametrize(
    "options",
    [{"precision": 0.1}, {"strategy": "importance"}, {"strategy": "random"}, {"metric": "f1:1"}],
    ids=str,
)
def test_any_design_goes_on_to_the_exact_value(options):
    first = evaluate(OLD, oracle := Oracle(), 60, level=0.999, **options)
    more = first.for_model(NEW).top_up(oracle, 120)
    said = PROBS[-1].argmax(1)
    truth = f1_score(LABELS == 1, said == 1) if "metric" in options else WRONG[-1].mean()
    assert more.low < truth < more.high
    if "precision" not in options:
        assert more.top_up(oracle, SIZE).value == pytest.approx(truth)
    assert first.labels == 60


def test_a_change_is_bounded_by_the_rows_that_changed():
    probs = PROBS[0].copy()
    probs[:3] = np.roll(probs[:3], 1, axis=1)
    for seed in range(8):  # most draws meet none of the three
        first = evaluate(OLD, Oracle(), 50, seed=seed)
        change, same = first.for_model(Pool(probs=probs)).change, first.for_model(OLD).change
        assert -3 / SIZE <= change.low <= (np.mean(probs.argmax(1) != LABELS) - WRONG[0].mean()) + 1e-12
        assert change.low < change.high <= 3 / SIZE or abs(change.value) > 3 / SIZE
    assert (same.low, same.high, first.change) == (0, 0, None)


def test_a_model_that_cannot_take_the_labels_is_refused_or_warned_of():
    first = evaluate(Pool(probs=PROBS[0], ids=np.arange(SIZE)), Oracle(), 40)
    assert "little more than by chance" in str(first.for_model(Pool(probs=PROBS[0][::-1].copy())))
    for pool, words in (
        (Pool(probs=PROBS[1][:10]), "give both ids"),
        (Pool(probs=PROBS[1], ids=np.arange(SIZE).astype(str)), "share no id"),
        (Pool(probs=np.full((SIZE, 4), 0.25)), "same classes"),
        (PROBS[1], "expected an alframe.Pool"),
    ):
        with pytest.raises(InputError, match=words):
            first.for_model(pool)
    with pytest.raises(InputError, match="the old model's own outputs"):
        evaluate(OLD, Oracle(), 40, "mean").for_model(NEW)
