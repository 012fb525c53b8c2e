"""Requirements, and what the intervals prove of them."""

import numpy as np
import pytest

from alframe import InputError, Pool, evaluate

SIZE = 4000
LABELS = (np.arange(SIZE) % 10 == 0).astype(int)  # the model is right on 90%
SITES = np.where(
    LABELS | (np.arange(SIZE) % 10 == 1), "farm", "town"
)  # on half of the farm's, and all the town's
POOL = Pool(predictions=np.zeros(SIZE, int), classes=range(2))


def oracle(rows):
    return LABELS[rows]


@pytest.fixture(scope="module")
def result():
    return evaluate(POOL, oracle, 300)


def gate(result, *requirements):
    try:
        return result.require(*requirements, groups={"site": SITES})
    except AssertionError as error:
        return error.gate


@pytest.mark.parametrize(
    ("requirements", "status"),
    [
        (["accuracy>=0.8"], "proved"),
        (["error < 20%", "accuracy[site=town] > .9"], "proved"),
        (["accuracy>=0.8", "accuracy>=0.9"], "undecided"),
        (["accuracy>=0.9", "error<=0.02"], "disproved"),
        (["accuracy[site=*]>=0.8"], "disproved"),
        (["precision>=0.5"], "undecided"),  # it is undefined
    ],
)
def test_only_a_proof_passes(result, requirements, status):
    assert gate(result, *requirements).status == status
    if status != "proved":
        with pytest.raises(AssertionError, match=status.capitalize()):
            result.require(*requirements, groups={"site": SITES})


def test_an_exact_value_meets_its_own_bound_but_does_not_beat_it():
    whole = evaluate(POOL, oracle, SIZE)
    assert [gate(whole, text).status for text in ("accuracy>=0.9", "accuracy>0.9")] == ["proved", "disproved"]


def test_the_labels_needed_are_those_of_the_usual_power_calculation(result):
    (ruling,) = gate(result, f"error<{result.value + 0.025}")
    count = 1 / ((0.025 / 2.8) ** 2 / (result.value * (1 - result.value)) + 1 / SIZE)
    assert count < 300 + ruling.labels_needed < 1.6 * count  # the interval is a little wider than Wald's


def test_no_labels_are_promised_where_the_pool_is_too_small():
    found = evaluate(POOL, oracle, 300, population=True)
    (ruling,) = gate(found, f"error<{found.value + 0.005}")
    assert (ruling.labels_needed, "the pool itself looks too small" in ruling.reason) == (None, True)


def test_a_change_is_the_new_model_minus_the_old(result):
    perfect = result.for_model(Pool(predictions=LABELS, classes=range(2)))
    assert gate(perfect, "change(accuracy)>0", "change(error[site=farm])<-0.2").status == "proved"
    assert gate(perfect, "change(error)>=0").status == "disproved"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("accuracy=0.9", "cannot read"),
        ("accuracy>=90", "write the % sign"),
        ("acuracy>=0.9", "unknown metric"),
        ("accuracy[shop=a]>0.5", "pass groups="),
        ("accuracy[site=city]>0.5", "farm.*town"),
        ("change(accuracy)>0", "no earlier model"),
    ],
)
def test_a_mistake_is_no_ruling(result, text, words):
    with pytest.raises(InputError, match=words):
        gate(result, text)


def test_a_threshold_says_what_it_tests():
    said = str(evaluate(POOL, oracle, 300, "error", threshold=0.9))
    assert "error is below the threshold of 0.9" in said
    with pytest.raises(InputError, match="metric='accuracy'"):
        evaluate(POOL, pytest.fail, 300, threshold=0.9)


def test_only_declared_bounds_let_a_gate_rest_on_labels_that_are_numbers():
    said = np.random.default_rng(0).normal(size=2000)
    found = evaluate(Pool(predictions=said), lambda rows: said[rows] + rows.numpy() % 2, 200, "mae")
    assert found.high < 2 and found.require("mae>0.2") and found.require("mae<2", bounds=(-6, 6))
    with pytest.raises(AssertionError, match=r"Undecided.*bounds="):
        found.require("mae<2")
    with pytest.raises(InputError, match="is not a number from -1 to 1"):
        found.require("mae<2", bounds=(-1, 1))


@pytest.mark.parametrize("options", [{}, {"strategy": "random"}])
def test_a_few_runaway_rows_cannot_slip_through_a_gate(options):
    found = evaluate(Pool(ids=range(2000)), lambda rows: 1.0 + rows % 2, 100, "mean", **options)
    with pytest.raises(AssertionError, match="Undecided"):
        found.require("mean<2")
    with pytest.raises(AssertionError, match="Undecided"):
        found.require("mean<2", bounds=(0, 1000))


def test_topping_up_until_a_gate_opens_proves_a_false_requirement_at_most_one_time_in_twenty():
    wrong, runs, opened = np.arange(2000) % 10 < 3, 100, 0
    pool = Pool(predictions=np.zeros(2000, int), classes=[0, 1])
    for seed in range(runs):
        found = evaluate(pool, lambda rows: wrong[rows], 20, strategy="stratified", seed=seed)
        for budget in (40, 80, None):
            try:
                opened += len(found.require("error<0.299"))
                break
            except AssertionError as error:
                level = error.gate[0].result.level
            found = budget and found.top_up(lambda rows: wrong[rows], budget)
    assert opened / runs <= 0.05 + 2 * (0.05 * 0.95 / runs) ** 0.5
    assert level == pytest.approx(1 - 2 * 0.05 / (3 * 4))


@pytest.mark.parametrize("requirement", ["change(mse)<0", "sklearn:mean_absolute_percentage_error<1", "r2>0"])
def test_no_metric_of_unbounded_labels_is_proved_where_one_row_could_break_it(requirement):
    truth = np.linspace(10, 20, 1000)
    first = evaluate(Pool(predictions=truth + 2), lambda rows: truth[rows], 100, "mae")
    with pytest.raises(AssertionError, match=r"Undecided.*bounds="):
        first.for_model(Pool(predictions=truth + np.sin(truth) / 9)).require(requirement)
