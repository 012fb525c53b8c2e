"""Every metric and kind of label in a study. A census must give scikit-learn's value."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk

from alframe import InputError, Pool, Study, evaluate
from alframe.tables import Columns, read_predictions

ROWS = 40
TAGS = np.array(["cat", "dog", "sea lion"])
SITES = np.where(np.arange(ROWS) % 2, "north", "south")


def save(name="p.csv", **columns):
    pd.DataFrame({"id": range(ROWS), **columns, "site": SITES}).to_csv(name, index=False)


def answer(labels):
    study = Study("s")
    study.record({name: labels[int(name)] for name in study.pending})


def census(alframe, labels, flags, files="p.csv"):
    alframe(f"select {files} --study s --budget {ROWS} {flags}")
    answer(labels)
    return Study("s").estimate(by="site")


def scores(seed, *shape):
    """The same truth for every seed, and a model's probabilities of it."""
    truth = np.random.default_rng(0).random((ROWS, *shape)) < 0.4
    return truth, np.clip(0.35 + 0.3 * truth + np.random.default_rng(seed).normal(0, 0.2, truth.shape), 0, 1)


def hard(score):
    return lambda truth, chance: score(truth, chance > 0.5)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("roc_auc", sk.roc_auc_score),
        ("average_precision", sk.average_precision_score),
        ("balanced_accuracy", hard(sk.balanced_accuracy_score)),
        ("mcc", hard(sk.matthews_corrcoef)),
        ("f1_weighted", hard(partial(sk.f1_score, average="weighted"))),
        ("sklearn:jaccard_score", hard(sk.jaccard_score)),
    ],
)
def test_a_census_of_two_models_gives_the_difference_in_all_and_by_group(alframe, metric, score):
    (truth, old), (_, new) = scores(1), scores(2)
    save("old.csv", prob_1=old)
    save("new.csv", prob_1=new, prob_0=1 - new)
    found = census(alframe, truth.astype(int), f"--metric {metric}", "old.csv new.csv")
    north = SITES == "north"
    assert found.result["old", "new"].value == pytest.approx(score(truth, old) - score(truth, new))
    expected = score(truth[north], old[north]) - score(truth[north], new[north])
    assert found.groups["old", "new"]["north"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("metric", "score"),
    [
        ("rmse", sk.root_mean_squared_error),
        ("r2", sk.r2_score),
        ("sklearn:mean_absolute_percentage_error", sk.mean_absolute_percentage_error),
        ("sklearn:cohen_kappa_score", sk.cohen_kappa_score),
    ],
)
def test_the_metric_says_whether_whole_numbers_are_classes(alframe, metric, score):
    said = 8 + np.arange(ROWS) % 5
    truth = np.where(np.arange(ROWS) % 3, said, 9)
    save(prediction=said)
    found = census(alframe, truth, f"--metric {metric}")
    assert found.result.value == pytest.approx(score(truth, said))
    assert found.groups["south"].value == pytest.approx(score(truth[::2], said[::2]))


@pytest.mark.parametrize("metric", ["roc_auc", "ece", "mcc"])
def test_a_study_draws_and_estimates_as_evaluate_does(alframe, metric):
    truth, chance = scores(1)
    save(prob_1=chance)
    alframe(f"select p.csv --study s --budget 20 --metric {metric}")
    answer(truth.astype(int))
    found = alframe.json("estimate s")
    expected = evaluate(Pool(probs=chance), lambda rows: truth[rows], 20, metric, seed=0)
    assert [found[key] for key in ("value", "low", "high")] == pytest.approx(
        [expected.value, expected.low, expected.high]
    )


def test_a_comparison_stops_once_it_has_a_winner(alframe):
    truth = np.arange(600) % 2
    frames = {"good": truth, "bad": np.where(np.arange(600) % 10, 1 - truth, truth)}
    study = Study("s")
    study.select({name: pd.DataFrame({"prediction": said}) for name, said in frames.items()}, threshold=0)
    while study.pending:
        assert "budget" not in str(study.estimate())
        answer(truth)
        selection = study.select()
    found = study.estimate().result["good", "bad"]
    assert (selection.stopped, found.stopped) == ("settled", "below")
    assert found.low <= -0.9 <= found.high < 0
    assert found.labels < 100
    assert "settled" in alframe("select --study s")


@pytest.mark.parametrize(
    ("flags", "score"),
    [
        ("", hard(partial(sk.f1_score, average="micro"))),
        ("--metric error", hard(sk.zero_one_loss)),
        ("--metric roc_auc_macro", sk.roc_auc_score),
        ("--metric recall:dog", hard(lambda truth, said: sk.recall_score(truth[:, 1], said[:, 1]))),
    ],
)
def test_a_multilabel_census(alframe, flags, score):
    truth, chance = scores(1, 3)
    save(**{f"prob_{name}": column for name, column in zip(TAGS, chance.T, strict=True)})
    assert "say --multilabel" in alframe.refuses("select p.csv --study s")
    found = census(alframe, ["|".join(TAGS[row]) or "(none)" for row in truth], f"--multilabel {flags}")
    assert found.result.value == pytest.approx(score(truth, chance))
    assert found.groups["south"].value == pytest.approx(score(truth[::2], chance[::2]))
    assert found.report().exists()
    assert "no one predicted class" in alframe.refuses("estimate s --by predicted")
    assert "Stopped" in alframe("select p.csv --study s")


def test_multilabel_rivals_are_matched_by_class_name():
    (truth, old), (_, new) = scores(1, 3), scores(2, 3)
    pools = {
        "old": Pool(predictions=old > 0.5, classes=TAGS, multilabel=True),
        "new": Pool(probs=new[:, ::-1].copy(), classes=TAGS[::-1], multilabel=True),
    }
    Study("s").select(pools, ROWS, add_classes=["owl"])
    answer([list(map(str, TAGS[row])) for row in truth])
    first, second = (sk.f1_score(truth, chance > 0.5, average="micro") for chance in (old, new))
    assert Study("s").estimate().result["old", "new"].value == pytest.approx(first - second)


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        (["cat|sea lion", "", "dog"], ()),
        (["sea lion, cat", "(none)", "dog"], ()),
        (["['cat', 'sea lion']", "[]", '["dog"]'], ()),
        ([["cat", "sea lion"], [], ["dog"]], ()),
        ([[1, 0, 1], [0, 0, 0], [0, 1, 0]], TAGS),
        (["[1. 0. 1.]", "[0. 0. 0.]", "[0. 1. 0.]"], TAGS),
        (["0 2", "", "1"], TAGS),
    ],
)
def test_predicted_sets_as_tools_write_them(cells, classes):
    found = read_predictions(
        pd.DataFrame({"prediction": cells}), None, Columns(classes=classes, multilabel=True)
    )
    assert found.classes == tuple(TAGS)
    assert found.pool.predictions.tolist() == [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prediction": ["haze road", "road"]}, "'haze road' may be one class or several"),
        ({"prediction": ["a|c"], "prob_a": [0.9], "prob_b": [0.8]}, "'c' is not one of 'a', 'b'"),
        ({"a": [0.9, 0.1], "b": [0.8, 0.3], "male": [0, 1]}, "--prob-columns a,b"),
        ({"prediction": ["cat|dog", "Dog"]}, "'Dog' is also spelt 'dog'"),
        ({"prob_a": [0.9]}, "leave out --multilabel"),
    ],
)
def test_unclear_sets_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        read_predictions(pd.DataFrame(columns), None, Columns(multilabel=True))


COUNTS = np.random.default_rng(0).integers(0, 9, (ROWS, 3))


@pytest.mark.parametrize(
    "columns",
    [{}, {"prediction": [f"{row} cats sat" for row in range(ROWS)]}, {"confidence": np.linspace(0, 1, ROWS)}],
)
@pytest.mark.parametrize(
    ("flags", "width", "score"),
    [
        ("--bounds 0 8", 1, lambda a, b, c: a / ROWS),
        ("--metric ratio", 2, lambda a, b, c: a / b),
        ("--metric entity_f1", 3, lambda a, b, c: 2 * a / (2 * a + b + c)),
    ],
)
def test_metrics_of_the_labels_alone_need_no_predictions(alframe, sheet, columns, flags, width, score):
    save(**columns)
    assert "no predictions to score" in alframe(f"select p.csv --study s --budget 10 {flags}")
    assert ("prediction" in sheet("s")[0]) == ("prediction" in columns)
    found = census(alframe, ["/".join(map(str, row[:width])) for row in COUNTS], flags)
    assert found.result.value == pytest.approx(score(*COUNTS.sum(0)))


@pytest.mark.parametrize(
    ("flags", "scale"), [("--bounds 1 5", 4), ("--metric ratio", 1), ("--metric entity_f1", 1)]
)
def test_a_forecast_with_nothing_to_go_by_is_of_the_worst_case(alframe, flags, scale):
    Path("p.csv").write_text("id\n" + "\n".join(map(str, range(5000))))
    found = alframe.json(f"forecast p.csv --budget 100 {flags}")
    wilson = binomtest(50, 100).proportion_ci(method="wilson")
    assert found["extreme"]
    assert found["widths"][0] == pytest.approx(
        scale * (wilson.high - wilson.low), rel=0.3
    )  # counts have a tail


def test_a_comparison_has_no_mean_since_its_models_share_their_labels():
    Study("s").select([Pool(predictions=[1.5, 2.5]), Pool(predictions=[2.5, 0.5])])
    answer([1, 2])
    with pytest.raises(InputError, match="mean is of the labels alone"):
        Study("s").estimate("mean")


def test_a_bounded_mean_can_stop_early(alframe):
    Path("p.csv").write_text("id\n" + "\n".join(map(str, range(500))))
    assert "--bounds" in alframe.refuses("select p.csv --study s --metric mean --threshold 2")
    alframe("select p.csv --study s --metric mean --threshold 2 --bounds 1 5")
    while Study("s").pending:
        answer(4 + np.arange(500) % 2)
        said = alframe("select --study s")
    assert "above the threshold" in said
    assert "cannot change" in alframe.refuses("select --study s --bounds 0 5")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("p.csv q.csv --metric ratio", "start a study of each"),
        ("p.csv --metric mean --multilabel", "leave out --multilabel"),
        ("p.csv --bounds 5 1", "bounds must be"),
        ("p.csv --bounds 0 inf", "must be finite"),
        ("p.csv --metric ratio --add-class x", "no classes to add to"),
    ],
)
def test_settings_that_do_not_fit_are_refused_before_there_is_a_study(alframe, line, message):
    for name in ("p.csv", "q.csv"):
        save(name, prediction=np.linspace(1, 5, ROWS))
    assert message in alframe.refuses(f"select {line} --study s")
    assert not Path("s").exists()


@pytest.mark.parametrize("when", ["select", "estimate"])
def test_a_gate_on_quantities_is_proved_only_with_bounds_on_the_labels(alframe, when):
    values = np.linspace(1, 9, 2000)
    pd.DataFrame({"prediction": values}).to_csv("p.csv")
    bounds = {when: "--bounds 0 10"}
    alframe(f"select p.csv --study s --metric mae {bounds.get('select', '')}")
    answer(values + 0.1 * np.cos(99 * values))
    assert Study("s").estimate(require="mae<2").gate.status == ("proved" if when == "select" else "undecided")
    assert "Proved" in alframe(f"estimate s --require mae<2 {bounds.get('estimate', '')}")


def test_counts_past_a_studys_bounds_are_refused(alframe):
    save()
    alframe("select p.csv --study s --budget 3 --metric ratio --bounds 0 20")
    with pytest.raises(InputError, match="outside the bounds, 0 to 20"):
        Study("s").record({Study("s").pending[0]: "3 of 21"})


def test_a_high_threshold_must_say_which_share_it_is_for(alframe, pets):
    assert "--metric accuracy" in alframe.refuses("select pets.csv --study s --threshold 0.9")
