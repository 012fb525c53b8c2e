"""The report, read in headless Chromium."""

import csv
import html
import re
import shutil
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics

from alframe import Pool, Study

SCRIPT = "</script><script>window.broken = 1</script><img src=x onerror='window.broken = 1'>"
LONG = "Regional distribution centre of the north-western division, building "


@pytest.fixture
def read(visit):
    """Opens the report of the study, by the arguments of `estimate`."""
    return lambda **options: visit(Study("study").estimate(**options).report())


def labelled(predictions, labels, **options):
    """Start a study, and answer it from `labels`, which are in the pool's order."""
    study = Study("study")
    study.select(predictions, options.pop("budget", len(labels)), **options)
    if study.pending:
        study.record({name: labels[int(name)] for name in study.pending})
    return study


def table(page, selector):
    rows = page.locator(f"{selector} tbody tr").all()
    return [[" ".join(text.split()) for text in row.locator("th, td").all_text_contents()] for row in rows]


def downloaded(page):
    with page.expect_download() as download:
        page.click("a[download]")
    with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_first_sentence_has_the_answer_the_model_the_pool_and_the_date(read, pets):
    Study("study").select("pets.csv", 60)
    Study("study").record({name: pets.truth[name] for name in Study("study").pending})
    days = [date.today()]
    page, result = read(), Study("study").estimate().result
    days.append(date.today())
    answer = f"The model “pets” is wrong about {result.value:.1%} of the time, on a pool of 600 rows"
    assert page.inner_text("body").splitlines()[0] in [
        f"{answer} as of {day.day} {day:%B %Y}." for day in days
    ]
    assert page.locator("section").last.get_attribute("id") == "method"


def test_the_method_agrees_with_a_headline_on_another_metric_and_level(read, pets):
    Study("study").select("pets.csv", 40)
    Study("study").record({name: pets.truth[name] for name in Study("study").pending})
    page = read(metric="accuracy", level=0.8)
    assert "is right about" in page.inner_text("h1")
    assert "accuracy, at the 80% level" in page.inner_text("#method")
    assert "chosen for the error rate" in page.inner_text("#method")
    assert not re.search(r"95%\s+(interval|level|of such)|0\.95", page.inner_text("body"))


def test_no_labels_and_identical_models_prove_nothing_about_errors(read, visit):
    pool = Pool(probs=[[0.9, 0.1], [0.2, 0.8]])
    Study("study").select(pool)
    page = read()
    assert page.inner_text("h1").startswith("Nothing can be said yet of the error rate of the model")
    assert page.locator("section").evaluate_all("all => all.map(one => one.id)") == [
        "answer",
        "pending",
        "method",
    ]

    Study("twins").select({"a": pool, "b": pool})
    page = visit(Study("twins").estimate().report())
    assert page.inner_text("h1").startswith("“a” and “b” have exactly the same error rate")
    assert not page.locator("#errors").count()


def test_pending_rows_corrections_and_images_are_shown(read):
    for row in range(5):
        Image.new("RGB", (10 + row, 10), "teal").save(f"{row}.png")
    frame = pd.DataFrame({"id": [f"00{row}" for row in range(5)], "prediction": ["cat", "dog"] * 2 + ["cat"]})
    study = Study("study")
    study.select(frame.assign(file=[f"{row}.png" for row in range(5)]))
    study.record({"000": "cat", "001": "cat", "002": "cat", "003": "dog", "004": ""})
    page = read()
    assert page.inner_text("h1").startswith("Provisionally,")
    assert "20% to 40%" in page.inner_text("#answer")  # one error in five rows, or two
    assert "1 of the 5 rows asked for has no label" in page.inner_text("#answer")
    assert "004" in page.inner_text("#pending")

    study.record({"004": "cat", "002": "dog"}, correct=True)
    page = read(by="predicted")
    assert "wrong exactly 40% of the time" in page.inner_text("h1")
    assert [row[:2] for row in table(page, "#groups")] == [["cat", "33.33%"], ["dog", "50%"]]
    assert [row[0] for row in table(page, "#errors .rows")] == ["001", "002"]
    assert page.locator("#errors td img").evaluate_all("all => all.map(one => one.naturalWidth)") == [11, 12]
    assert table(page, "#corrections")[0][0] == "002"
    assert table(page, "#confusion") == [["cat, predicted as", "2", "1"], ["dog, predicted as", "1", "1"]]


def test_an_undefined_precision_is_not_zero_and_numeric_groups_sort_by_value(read):
    frame = pd.DataFrame({"id": range(6), "prediction": [1, 1, 0, 0, 1, 0], "age": [100, 100, 20, 20, 3, 3]})
    labelled(frame, [1, 0, 1, 0, 1, 0], metric="precision")
    assert [row[:2] for row in table(read(by="age"), "#groups")] == [
        ["3", "100%"],
        ["20", "undefined"],
        ["100", "50%"],
    ]


def test_errors_are_those_of_the_metric(read):
    probs = [[0.5, 0.3, 0.2]] * 3
    labelled(Pool(probs=probs, classes=["a", "b", "c"]), ["a", "b", "c"], metric="top_2")
    page = read()
    assert table(page, "#errors .rows") == [["2", "c", "a, b", "3"]]
    assert not page.locator("#confusion, #classes").count()
    assert [row[0] for row in table(read(metric="recall:b"), "#errors .rows")] == ["1"]
    assert sorted(row[0] for row in table(read(metric="error"), "#errors .rows")) == ["1", "2"]


def test_a_regression_is_explained_in_plain_numbers_with_every_error_on_offer(read):
    labels = 2e6 + 1e5 * np.arange(230)
    labelled(Pool(predictions=labels + 1000 * np.arange(1, 231)), labels)
    page = read()
    assert "is off by exactly 115,500 on average" in page.inner_text("h1")
    assert "how far a prediction is from its label" in page.inner_text("#answer")
    assert "the first 20 of 230" in page.inner_text("#errors")
    cells = page.locator("#errors tbody tr").first.locator("th, td").all_inner_texts()
    assert cells == ["229", "24,900,000", "25,130,000", "+230,000"]
    assert not re.search(r"\de[+-]?\d", page.inner_text("body"))
    assert [float(row["Error"]) for row in downloaded(page)] == list(range(230_000, 0, -1000))


def test_markup_stays_text_in_the_page_and_formulas_in_the_csv(read):
    name, label = f'=A1,"é{SCRIPT}', f"@$x^{{$ {SCRIPT}"
    frame = pd.DataFrame({"id": [name], "prob_cat": [0.8], f"prob_{label}": [0.2], "text": [f"+{SCRIPT}"]})
    Study("study").select({SCRIPT: frame})
    Study("study").record({name: label})
    page = read(by="text")
    assert SCRIPT in page.inner_text("h1")
    assert table(page, "#errors .rows") == [[name, f"+{SCRIPT}", label, "cat", "80%"]]
    (row,) = downloaded(page)
    assert [row["Id"], row["text"], row["Label"]] == [f"'{name}", f"'+{SCRIPT}", f"'{label}"]
    assert page.evaluate("window.broken") is None


def test_a_comparison_opens_with_its_verdict(read):
    labelled({"old": Pool(predictions=[1.0, 2.0]), "new": Pool(predictions=[1.5, 4.0])}, [1, 4])
    page = read()
    assert page.inner_text("h1").startswith(
        "“new” is better than “old” by exactly 0.75 in mean absolute error"
    )
    assert table(page, "#errors") == [["1", "4", "2", "-2", "4", "0"], ["0", "1", "1", "0", "1.5", "+0.5"]]


def test_a_threshold_is_the_question_of_its_study(read):
    labels = np.arange(400) % 2
    labelled(Pool(predictions=labels), labels, metric="accuracy", threshold=0.5, batch_size=50)
    assert read().inner_text("h1").startswith("The accuracy of the model is above 50%")
    assert "50%" not in read(metric="error").inner_text("h1")


def test_it_fits_a_phone_and_a_printed_page(read, classifier):
    probs, labels = (np.asarray(part) for part in classifier(400, 10, 0))
    frame = pd.DataFrame(probs, columns=[f"prob_a long name of class {n}" for n in range(10)])
    frame = frame.assign(
        id=range(400), text="Some words. " * 30, site=[LONG + "AB"[n % 2] for n in range(400)]
    )
    labelled(frame, [f"a long name of class {n}" for n in labels], budget=80)
    page = read(by="site")
    assert [row[0] for row in table(page, "#groups")] == [LONG + "A", LONG + "B"]
    for media, width in (("screen", 360), ("print", 672)):  # A4, less its margins
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator(".text").first.bounding_box()["width"] > 250
        # Figures are drawn with text of 13 px, and must not shrink much.
        scales = page.locator("figure svg").evaluate_all(
            "all => all.map(one => one.clientWidth / one.viewBox.baseVal.width)"
        )
        assert min(scales) > 0.85
        sizes = page.locator("main *").evaluate_all(
            "all => all.map(one => parseFloat(getComputedStyle(one).fontSize))"
        )
        assert min(sizes) >= 12
    assert not page.is_visible("a[download]")


def test_the_charts_put_each_point_where_it_belongs(read):
    labelled(pd.DataFrame({"prediction": [0.5, 10.0, 10.0, 20.0]}), [0, 5, 5, 20], metric="mae")
    circles = read().locator("#errors circle").all()
    found = {tuple(float(one.get_attribute(key)) for key in ("cx", "cy")): one for one in circles}
    assert found.keys() == {(0, 2.5), (25, 50), (100, 100)}  # in per cent of 0 to 20
    once, twice = found[100, 100].bounding_box(), found[25, 50].bounding_box()
    assert once["width"] < twice["width"] and once["x"] > twice["x"] and once["y"] < twice["y"]

    shutil.rmtree("study")
    labelled(pd.DataFrame({"prob_1": [0.9, 0.6, 0.4], "prob_0": [0.1, 0.4, 0.6]}), [1, 0, 1])
    roc, precision, _ = (one.get_attribute("d") for one in read().locator("#curves .curve").all())
    assert (roc, precision) == ("M0 0L0 50L100 50L100 100", "M100 66.7H50V50H50V100H0V100")


def opening(**options):
    """The report's first sentence, up to the pool's size."""
    page = Study("study").estimate(**options)._repr_html_()
    return html.unescape(re.search(r"<h1>(.*?)<span", page, re.S)[1])


def test_each_metric_is_named_in_words_with_its_value():
    probs, labels = np.array([0.15, 0.45, 0.35, 0.85, 0.75]), [0, 0, 1, 1, 0]
    labelled({"m": Pool(probs=np.stack([1 - probs, probs], axis=1))}, labels)
    for metric, words, value in (
        ("roc_auc", "ROC AUC for “1”", f"{metrics.roc_auc_score(labels, probs):.4g}"),
        ("mcc", "Matthews correlation", f"{metrics.matthews_corrcoef(labels, probs > 0.5):.4g}"),
        ("f1_macro", "macro F1 score", f"{metrics.f1_score(labels, probs > 0.5, average='macro'):.2%}"),
        ("ece", "calibration error", "43%"),  # the mean of 0.15, 0.45, 0.65, 0.15 and 0.75
    ):
        assert opening(metric=metric) == f"The {words} of the model “m” is exactly {value}"


def test_a_multilabel_report_lists_the_classes_missed_and_wrongly_given(read):
    pool = Pool(probs=[[0.9, 0.1], [0.8, 0.7], [0.1, 0.2]], classes=["red", "big"], multilabel=True)
    labelled(pool, ["red", "red", "red|big"], metric="f1_micro")
    page = read()
    assert "micro F1 score of the model is exactly 57.14%" in page.inner_text("h1")  # 4 / 7
    assert table(page, "#errors .rows") == [["2", "red, big", "(none)"], ["1", "red", "red, big"]]
    assert table(page, "#confusion") == [["red", "0", "0", "1", "2"], ["big", "1", "1", "1", "0"]]


def test_a_ratio_lists_the_rows_that_add_most(read):
    frame = pd.DataFrame({"id": range(3), "text": ["a", "b", "c"]})
    labelled({"speech": frame}, ["1 of 10", "0 of 5", "4 of 5"], metric="ratio")
    page = read()
    assert page.inner_text("h1").startswith("The ratio of counts in “speech” is exactly 0.25")
    assert table(page, "#errors .rows") == [["2", "c", "4", "5"], ["0", "a", "1", "10"]]


def test_mean_scores_by_group_are_a_leaderboard(read):
    system = np.repeat(["old", "new", "twin"], 200)
    frame = pd.DataFrame({"id": range(600), "system": system, "year": np.repeat([9, 10, 11], 200)})
    ratings = np.where(system == "old", 1, 4) + np.arange(600) % 2
    labelled(frame, ratings, metric="mean", bounds=(1, 5), budget=120)
    page = read(by="system")
    *ahead, last = (row[0] for row in table(page, "#groups"))
    assert (sorted(ahead), last) == (["new place 1 to 2", "twin place 1 to 2"], "old place 3")
    assert "The labels cannot tell which of" in page.inner_text("#groups")
    assert [row[0].split()[0] for row in table(read(by="year"), "#groups")] == ["9", "10", "11"]


def test_a_comparison_has_a_verdict_for_each_group(read):
    frame = pd.DataFrame({"id": range(4), "site": ["east", "east", "west", "west"]})
    models = {"a": frame.assign(prediction=[0, 1, 1, 0]), "b": frame.assign(prediction=[1, 0, 0, 0])}
    labelled(models, [0, 1, 0, 0])
    assert [row[:2] for row in table(read(by="site"), "#groups")] == [
        ["east “a” is better", "100 points"],
        ["west “b” is better", "-50 points"],
    ]


def test_of_many_classes_the_report_says_what_it_leaves_out(read, monkeypatch):
    monkeypatch.setattr("alframe.labelling.report.classes.MOST_ROWS_SCORED", 2 * 44)
    labels = [*range(40), 7, 7, 30, 30]
    labelled(Pool(predictions=labels, classes=[f"c{n}" for n in range(40)]), [f"c{n}" for n in labels])
    page = read()
    assert [row[0] for row in table(page, "#classes")] == ["c7", "c30"]
    assert "2 of the 40 classes" in page.inner_text("#classes")
    assert "too many classes for a confusion matrix" in page.inner_text("#classes")


def test_what_labellers_skip_doubt_and_dispute_is_shown(read):
    study = Study("study")
    study.select(Pool(predictions=["cat", "dog", "cat"]), labellers=["one", "two"], overlap=1)
    answers = pd.DataFrame({"id": range(3), "label": ["cat", "dog", ""], "mark": ["unsure", "", "skipped"]})
    study.record(answers.assign(note=["blurred", "", "no image"]), labeller="one")
    study.record({"0": "cat", "1": "cat"}, labeller="two")
    page = read()
    assert "2 of the 3 rows asked for have no label: 1 disputed, 1 skipped." in page.inner_text("#answer")
    assert table(page, "#labellers") == [
        ["1", "one dog two cat"],
        ["0", "one", "cat", "blurred"],
        ["2", "one", "none", "no image"],
    ]


def test_a_judge_is_set_beside_the_ratings_with_its_worst_misses(read):
    ratings, scores = np.array([1, 2, 3, 4, 5, 3]), np.array([4, 2, 4, 4, 3, 4])
    frame = pd.DataFrame({"id": range(6), "response": list("abcdef"), "kind": scores})
    labelled(frame, ratings, metric="mean", bounds=(1, 5), proxies=["kind"])
    page = read()
    assert "On its own, “kind” gives 3.5, which is too high." in page.inner_text("#judges")
    correlation = f"{np.corrcoef(ratings, scores)[0, 1]:.2f}"
    assert table(page, "#judges") == [["kind", correlation, "1.2", "3.5", "+0.5", "exact"]]
    assert table(page, "#misses")[:2] == [["0", "a", "1", "4", "+3"], ["4", "e", "5", "3", "-2"]]
    assert sorted(row["Id"] for row in downloaded(page)) == ["0", "2", "4", "5"]


@pytest.mark.parametrize(
    ("shift", "said"),
    [(1, "which is too high"), (0, "cannot tell from the true mean"), (-50, "says nothing")],
)
def test_a_judges_bias_is_claimed_only_where_the_ratings_prove_it(shift, said):
    ratings = 1 + np.arange(400) % 4
    frame = pd.DataFrame({"id": range(400), "judge": ratings + shift})
    study = labelled(frame, ratings, metric="mean", bounds=(1, 5), proxies=["judge"], budget=40)
    assert said in study.estimate()._repr_html_()


@pytest.mark.parametrize(
    ("required", "said"),
    [
        (["accuracy>=0.5"], "The model “m” meets the requirement that the accuracy is at least 0.5"),
        (["accuracy>=0.5", "error<0.5"], "The model “m” meets every requirement"),
        (["accuracy>=0.5", "error<0.01", "mcc>0.99"], "The model “m” fails 2 of its 3 requirements"),
        (["accuracy>=0.5", "error<0.2"], "The labels leave undecided 1 of the 2 requirements"),
    ],
)
def test_with_requirements_the_first_sentence_is_their_ruling(required, said):
    labels = np.arange(1000) % 2
    labelled({"m": Pool(predictions=labels ^ (np.arange(1000) % 5 == 0))}, labels, budget=60, seed=1)
    assert opening(require=required).startswith(said)


def test_the_next_models_report_has_its_change_its_source_and_its_population(visit):
    labels, rows = np.zeros(200, int), np.arange(200)
    labelled({"old": Pool(predictions=1 * (rows < 80))}, labels)
    study = Study("next")
    study.select({"new": Pool(predictions=1 * (rows < 20))}, from_study="study", population=True)
    page = visit(study.estimate(require=["change(error)<0%"]).report())
    assert "for the population behind a pool of 200 rows" in page.inner_text("h1")
    assert table(page, "#answer")[0][:3] == [
        "The change in error rate is below 0 points",
        "Proved",
        "-30.0 points",
    ]
    assert "better than “old” from “study” in error rate" in page.inner_text("#change")
    assert "this pool alone, not its population" in page.inner_text("#confusion")
    assert re.search(r"Carried from\s+study", page.inner_text("#method"))


def test_known_labels_are_not_counted_against_the_budget(read):
    labelled(Pool(predictions=np.zeros(50, int)), np.zeros(50, int), budget=10, known={"3": 0, "4": 0})
    assert "2 known beforehand, and 10 of a budget of 10" in read().inner_text("#method")


def test_without_a_value_an_interval_or_an_upper_end_the_report_says_so():
    def summary(name, pool, labels, **options):
        study = Study(name)
        study.select(pool, 10, **options)
        study.record({row: labels[int(row)] for row in study.pending})
        return html.unescape(study.estimate().report().read_text(encoding="utf-8"))

    scores = np.linspace(0.05, 0.45, 40)
    pool, zeros = Pool(probs=np.stack([1 - scores, scores], axis=1)), [0] * 40
    herded = summary("herded", pool, zeros, strategy="herding")
    assert "wrong perhaps 0% of the time" in herded
    assert "Confusion matrix" not in herded
    assert "of the model is undefined" in summary("none", pool, zeros, metric="precision")
    assert "0 or more" in summary("perfect", Pool(predictions=[0.5] * 40), [0.5] * 40)


def test_a_group_whose_rows_all_have_the_same_counts_has_their_score():
    frame = pd.DataFrame({"id": range(120), "kind": ["a", "b"] * 60})
    study = labelled(frame, ["3 1 0", "2 0 0"] * 60, metric="entity_f1", budget=30)
    assert [one.value for one in study.estimate(by="kind").groups.values()] == pytest.approx([6 / 7, 1])


def test_a_preference_is_reported_as_a_win_rate():
    frame = pd.DataFrame({"id": range(4), "ours": "Yes.", "theirs": "No."})
    labelled(frame, ["ours", "ours", "theirs", "tie"], pair=["ours", "theirs"])
    assert opening() == "The win rate of “ours” over “theirs” is exactly 62.5%"


def wrong_on(count, rows=400):
    return pd.DataFrame({"id": range(rows), "prediction": 1 * (np.arange(rows) < count)})


def test_files_of_one_name_are_told_apart_and_the_earlier_model_has_its_value(visit):
    for folder, count in (("v1", 100), ("v2", 40), ("v3", 60)):
        Path(folder).mkdir()
        wrong_on(count).to_csv(f"{folder}/predictions.csv", index=False)
    study = labelled("v1/predictions.csv", np.zeros(400, int))
    second, third = (
        study.estimate(predictions=f"{folder}/predictions.csv").report() for folder in ("v2", "v3")
    )
    assert second != third
    page = visit(second)
    assert page.inner_text("h1").startswith("The model “v2/predictions” is wrong exactly 10% of the time")
    assert "of “predictions” from “study” is exactly 25%" in page.inner_text("#change")
    assert re.findall(r"\S*15\S* ?\w*", page.inner_text("#change")) == ["-15 points"]


def test_a_quantity_that_a_gate_rules_on_is_given_once_in_the_unit_that_was_typed(read):
    study = labelled(wrong_on(100), np.zeros(400, int), budget=60)
    labelled(None, np.zeros(400, int), budget=120)
    options = {"predictions": wrong_on(40), "require": ["accuracy>=0.6", "change(accuracy)>-5%"]}
    page, gate = read(**options), study.estimate(**options).gate
    shown = page.inner_text("#answer") + page.inner_text("#change")
    spans = re.findall(r"(-?[\d.]+)%? to (-?[\d.]+)", shown)
    ends = [
        [scale * one.result.low, scale * one.result.high] for scale, one in zip((1, 100), gate, strict=True)
    ]
    assert np.array(spans, dtype=float) == pytest.approx(np.array(ends), rel=0.1)
    assert "The accuracy is at least 0.6" in shown and "The change in accuracy is above -5 points" in shown


def test_a_group_or_a_class_that_a_gate_rules_on_is_not_given_again_in_its_table(read):
    labelled(wrong_on(100).assign(site=["a", "b"] * 200), np.arange(400) // 200, budget=60)
    page = read(by="site", require=["error[site=a]<0.9", "recall:0>0.1", "precision>0.1"])
    assert [row[0] for row in table(page, "#groups")] == ["b"]
    ruled = [[cell == "see the requirements" for cell in row[1:4]] for row in table(page, "#classes")]
    assert ruled == [[False, True, False], [True, False, False]]


def test_no_group_is_called_highest_from_two_ratings(read):
    frame = pd.DataFrame({"id": range(200), "system": ["a", "b"] * 100})
    study = Study("study")
    pending = study.select(frame, 20, bounds=(1, 5)).pending
    study.record({next(name for name in pending if int(name) % 2 == odd): 5 - 4 * odd for odd in (0, 1)})
    assert "The labels cannot tell which of “a” and “b” is highest." in read(by="system").inner_text(
        "#groups"
    )


@pytest.mark.parametrize("order", [1, -1])
def test_a_comparisons_table_has_the_sign_and_the_unit_of_its_verdict(read, order):
    labelled(dict([("a", wrong_on(40)), ("b", wrong_on(100))][::order]), np.zeros(400, int), budget=60)
    page = read()
    assert "by exactly 15 percentage points" in page.inner_text("h1")
    assert table(page, "#answer")[0][:2] == ["“b” minus “a” “a” is better", "15 points"]


@pytest.mark.parametrize(("answered", "said"), [(60, r"at most \d\.\d%"), (1, r"(at most|between) \d+%.*")])
def test_the_first_sentence_has_no_value_that_the_labels_do_not_support(read, answered, said):
    study = Study("study")
    study.select(wrong_on(0), 60, add_classes=["1"])
    study.record(dict.fromkeys(study.pending[:answered], 0))
    assert re.search(f"is wrong {said} of the time", opening())
    assert not read().locator("#answer .value").count()


def test_a_gate_that_waits_for_pending_rows_says_so(read):
    study = Study("study")
    study.select(wrong_on(0), 100, add_classes=["1"])
    study.record(dict.fromkeys(study.pending[:70], 0))
    assert "It waits for 30 pending rows." in read(require="error<20%").inner_text("#answer")


def test_rounding_does_not_put_an_undecided_interval_on_its_bound(read):
    high = labelled(wrong_on(100), np.zeros(400, int), budget=60).estimate().result.high
    bound = np.floor(1e5 * high) / 1e3
    ruling, _, interval = table(read(require=f"error<{bound}%"), "#answer")[0][1:4]
    assert ruling == "Undecided" and float(interval.split()[-1].rstrip("%")) > bound


def test_the_numbers_of_an_axis_keep_apart_at_any_width(read):
    labelled(wrong_on(60).assign(site=["a", "b"] * 200), np.zeros(400, int), budget=160)
    page = read(by="site")
    for width in (360, 660, 760, 1200):
        page.set_viewport_size({"width": width, "height": 640})
        boxes = [tick.bounding_box() for tick in page.locator("#groups .axis > :visible").all()]
        assert len(boxes) > 1
        assert all(after["x"] - one["x"] - one["width"] > 4 for one, after in pairwise(boxes))


def test_a_phone_has_each_cells_heading_and_links_down_the_page(read):
    text = "@user " + "\N{ARABIC LETTER BEH}\N{ARABIC LETTER TEH} " * 3
    labelled(wrong_on(100).assign(site=["a", "b"] * 200, text=text), np.zeros(400, int), budget=60)
    page = read(by="site")
    page.set_viewport_size({"width": 360, "height": 640})
    headings = page.locator("#groups tbody tr:first-child td[data-name]").evaluate_all(
        "all => all.map(one => getComputedStyle(one, '::before').content)"
    )
    assert [heading.strip('" ') for heading in headings] == ["Estimate", "95% interval", "Labels"]
    assert page.is_visible("#groups thead th >> nth=0")
    assert page.get_attribute("#errors .text > div", "dir") == "rtl"
    assert page.inner_text("#errors .text bdi") == "@user"  # or it would show as user@
    assert page.locator("nav a").all_inner_texts() == ["Mistakes", "Method"]
    page.click("nav a >> nth=0")
    assert abs(page.locator("#errors").bounding_box()["y"]) < 2
    assert not re.search(r"--[a-z]|=True|losses", page.inner_text("body"))
