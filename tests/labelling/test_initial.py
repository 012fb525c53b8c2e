"""Studies that start with labels, score another model, describe a population, or stand as a gate."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alframe import Pool, Study, evaluate
from alframe.cli import main
from alframe.labelling.report.report import Report

CLASSES = ["bird", "cat", "dog"]
COLUMNS = [f"prob_{name}" for name in CLASSES]


@pytest.fixture(autouse=True)
def blank_reports(request, monkeypatch):
    """Drawing a report takes most of a command's time, so only one test here does."""
    if "other_predictions" not in request.node.name:
        monkeypatch.setattr(Report, "html", lambda *_, **__: "")


@pytest.fixture
def newer(pets):
    """new.csv, a better model on the same rows, in another order and without their text."""
    probs = 0.7 * pets.probs + 0.3 * np.eye(3)[pets.labels]
    frame = pets.frame[["id"]].join(pd.DataFrame(probs, columns=COLUMNS))
    frame.sample(frac=1, random_state=0).to_csv("new.csv", index=False)
    return frame


@pytest.fixture
def old(alframe, pets):
    alframe("select pets.csv --study old --budget 100")
    pets.answer(study="old")
    alframe("record old labels.csv")
    return evaluate(pool_of(pets.frame), lambda rows: pets.labels[rows], 100, seed=0)


def pool_of(frame):
    return Pool(probs=frame[COLUMNS].to_numpy(), ids=frame["id"])


def ends(found):
    found = found if isinstance(found, dict) else found.to_dict()
    return [round(found[key], 6) for key in ("value", "low", "high", "labels")]


@pytest.mark.parametrize("at_random", [False, True])
def test_known_labels_are_not_handed_out_and_count_as_in_python(alframe, pets, at_random):
    rows = np.arange(0, 600, 7)
    pd.DataFrame({"id": pets.frame["id"][rows], "label": np.array(CLASSES)[pets.labels[rows]]}).to_csv(
        "own.csv"
    )
    line = "select pets.csv --study study --budget 40 --known own.csv" + " --known-at-random" * at_random
    assert "Took 86 labels from own.csv" in alframe(line)
    assert "No new rows" in alframe(line)
    assert 'pet-7"' not in Path("study/to_label.html").read_text()
    assert len(set(pets.answer()) - set(pets.frame["id"][rows])) == 40
    alframe("record study labels.csv")
    alframe("select --study study --budget 60")
    pets.answer()
    alframe("record study labels.csv")
    oracle, known = lambda asked: pets.labels[asked], (rows, pets.labels[rows])
    expected = evaluate(pool_of(pets.frame), oracle, 40, seed=0, known=known, known_at_random=at_random)
    assert ends(alframe.json("estimate study")) == ends(expected.top_up(oracle, 60))


def test_a_label_column_is_used_only_when_asked_for(alframe, pets):
    labels = [pets.truth[name] if row < 30 else "" for row, name in enumerate(pets.frame["id"])]
    pets.frame.assign(label=labels).drop(columns="id").to_csv("part.csv", index=False)
    assert "--known part.csv" in alframe("select part.csv --study plain")
    assert Study("plain").labels == {}
    alframe("select part.csv --study study --known part.csv")
    assert Study("study").labels == {str(row): labels[row] for row in range(30)}


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("pet-1,cat\nstray,cat", "", "line 3: the id 'stray' is unknown"),
        ("pet-1,cat\npet-1,dog", "", "is 'dog' here, but 'cat' on line 2"),
        ("pet-1,fish", "", "--add-class"),
        ("pet-1,", "", "has 0 labels"),
        ("pet-1,cat", "--budget 600", "599 rows whose labels are not known"),
        ("pet-1,cat", "--from old", "not both"),
    ],
)
def test_bad_known_labels_leave_no_folder(alframe, pets, text, flags, words):
    Path("own.csv").write_text(f"id,label\n{text}\n")
    assert words in alframe.refuses(f"select pets.csv --study study --known own.csv {flags}")
    assert not Path("study").exists()


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("label,score\nPOS,.9\nNEG,.8\n", "--prediction-column label --confidence-column score"),
        ("filename,label,prob\na,cat,.9\nb,dog,.8\nc,owl,.7\n", ""),
    ],
)
def test_predictions_called_label_are_never_their_own_truth(alframe, text, flags):
    Path("own.csv").write_text(text)
    assert "besides its predictions" in alframe.refuses(
        f"select own.csv --study study --known own.csv {flags}"
    )


def test_known_labels_are_numbered_and_flagged_as_their_predictions_are(alframe):
    np.savez("own.npz", probs=np.eye(2), classes=["dog", "cat"], labels=[1, 0])
    Path("own.csv").write_text("prediction,label\n0,1\n1,0.0\n1,-1\n")
    Path("sets.csv").write_text("prob_2,prob_1,prob_0,label\n.9,.1,.1,1;0;0\n.1,.9,.9,0;1;1\n")
    alframe("select own.npz --study npz --known own.npz")
    alframe("select own.csv --study csv --known own.csv --classes dog,cat")
    alframe("select sets.csv --study sets --known sets.csv --multilabel")
    assert Study("npz").labels == Study("csv").labels == {"0": "cat", "1": "dog"}
    assert Study("sets").labels == {"0": "2", "1": "0|1"}


def test_a_class_under_another_name_is_not_scored_as_wrong(alframe):
    Path("both.csv").write_text("prob_fraud,prob_ok\n.9,.1\n.2,.8\n.3,.7\n")
    Path("lone.csv").write_text("prob_fraud\n.9\n.2\n.6\n")
    alframe("select both.csv --study old")
    Study("old").record({0: "fraud", 1: "ok", 2: "ok"})
    for line in ("estimate old --predictions lone.csv", "select both.csv lone.csv --study new"):
        assert "lone has 'not fraud': name them alike" in alframe.refuses(line)
    assert alframe.json("estimate old --predictions lone.csv --classes ok,fraud")["value"] == pytest.approx(
        1 / 3
    )


def test_known_labels_of_other_texts_are_refused(alframe, pets):
    Path("own.csv").write_text("id,label,text\npet-1,cat,Story 1\npet-2,dog,story 3\npet-4,,story 5\n")
    said = alframe.refuses("select pets.csv --study study --known own.csv")
    assert "line 3: the text beside the id 'pet-2' is 'story 3', but was 'story 2'" in said
    Path("own.csv").write_text("id,label,text\npet-1,cat,Story 1\npet-4,,story 5\n")
    alframe("select pets.csv --study study --known own.csv")
    assert Study("study").labels == {"pet-1": "cat"}


def test_a_new_study_goes_on_from_an_old_one_and_leaves_it_alone(alframe, pets, old, newer, snapshot, sheet):
    before = snapshot("old")
    assert "say --budget 150" in alframe.refuses("select new.csv --study study --from old --budget 50")
    for _ in range(2):
        alframe("select new.csv --study study --from old --budget 150")
    assert all(row["text"] == row["id"].replace("pet-", "story ") for row in sheet())
    assert len(set(pets.answer()) - Study("old").labels.keys()) == 50
    alframe("record study labels.csv")
    frame = pd.read_csv("new.csv")
    truth = np.array([CLASSES.index(pets.truth[name]) for name in frame["id"]])
    expected = old.for_model(pool_of(frame)).top_up(lambda rows: truth[rows], 150)
    found = alframe.json("estimate study")
    assert (ends(found), ends(found["change"])) == (ends(expected), ends(expected.change))
    assert snapshot("old") == before
    assert "cannot be added" in alframe.refuses("select pets.csv --study old --from study")


def test_a_chain_keeps_known_and_pending_rows_through_changes_of_the_pool(alframe, pets, newer):
    Study("first").select(pets.frame[:500], 50, known=dict(list(pets.truth.items())[:20]))
    recorded = pets.answer(slice(40), study="first")
    alframe("record first labels.csv")
    newer[10:].assign(prob_fish=0).to_csv("more.csv", index=False)
    assert "never had 100 of these rows" in alframe("select more.csv --study second --from first --budget 50")
    gone = {f"pet-{row}" for row in range(10)}
    assert Study("second").labels.keys() == {*recorded, *list(pets.truth)[:20]} - gone
    assert set(Study("second").pending) == set(Study("first").pending)
    assert alframe.json("estimate second")["value"] is None
    alframe("select more.csv --study study --from second --budget 580")
    pets.answer()
    alframe("record study labels.csv")
    wrong = newer[COLUMNS].to_numpy().argmax(1) != pets.labels
    found = alframe.json("estimate study")
    assert (found["low"], found["high"], found["labels"]) == pytest.approx((wrong[10:].mean(),) * 2 + (590,))


def test_estimate_scores_other_predictions_and_changes_nothing(alframe, old, newer, snapshot):
    before = snapshot("old")
    found = alframe.json("estimate old --predictions new.csv --by site")
    assert ends(found) == ends(old.for_model(pool_of(newer)))
    assert found["change"]["value"] < 0
    assert snapshot("old").keys() - before.keys() == {"report-new.html"}
    assert snapshot("old").items() >= before.items()


def test_predictions_of_other_rows_are_refused(alframe, pets, old, newer):
    for frame, words in (
        (newer[1:], "lacks 1 of the study's"),
        (newer.drop(columns="id"), "has no ids"),
        (newer.assign(id=range(600)), "share no id"),
        (newer.assign(text="another story"), "for its labeller"),
        (newer.set_axis(["id", "prob_0", "prob_1", "prob_2"], axis=1), "name them alike"),
    ):
        frame.to_csv("other.csv", index=False)
        assert words in alframe.refuses("estimate old --predictions other.csv")


def test_the_exit_status_is_the_ruling(alframe, old, newer):
    def status(*flags):
        return main(["estimate", "old", *flags])

    open_one = f"--require=error<{old.value + 0.02}"
    assert status("--require", "accuracy>=0.5", "--require", "error[site=town] < 50%") == 0
    assert status("--require", "accuracy>=0.99", open_one) == 1
    assert status("--require", "accuracy>=0.5", open_one) == 3
    assert "more labels would tell" in alframe.capsys.readouterr().out
    assert status("--predictions", "new.csv", "--require", "change(error)<0.1") == 0
    alframe.capsys.readouterr()
    assert "earlier model" in alframe.refuses("estimate old --require change(error)<0")


def test_clusters_widen_the_interval_as_in_python(alframe, pets):
    pets.frame.assign(owner=np.arange(600) // 6).to_csv("owned.csv", index=False)
    for folder, flags in (("study", "--clusters owner"), ("plain", "")):
        alframe(f"select owned.csv --study {folder} {flags}")
        pets.answer(study=folder)
        alframe(f"record {folder} labels.csv")
    pool = Pool(probs=pets.probs, clusters=np.arange(600) // 6)
    expected = ends(evaluate(pool, lambda rows: pets.labels[rows], 100, seed=0, population=True))
    assert ends(alframe.json("estimate study")) == expected
    assert ends(alframe.json("estimate plain --clusters owner")) == expected
    assert [alframe.json(f"estimate plain {flag}")["population"] for flag in ("", "--population")] == [
        False,
        True,
    ]


def test_select_says_what_a_threshold_tests(alframe, pets):
    assert "0.1 is tested against error" in alframe("select pets.csv --study study --threshold 0.1")


def test_rivals_that_each_know_another_class_are_compared_once_all_are_listed(alframe):
    for name, third in (("one", "bird"), ("two", "fish")):
        Path(f"{name}.csv").write_text(f"prob_cat,prob_dog,prob_{third}\n.8,.1,.1\n.1,.1,.8\n")
    study = Study("study")
    assert "list all that there are" in alframe.refuses("select one.csv two.csv --study study")
    study.select(["one.csv", "two.csv"], classes=["cat", "dog", "bird", "fish"])
    study.record({1: "bird"})
    assert study.estimate().result["one", "two"].value == -0.5
