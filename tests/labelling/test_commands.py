"""A study from the command line, against the same thing done in one call from Python."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alframe import Pool, __version__
from alframe.evaluation import compare, evaluate, forecast
from alframe.labelling import Study


def interval(found):
    found = found if isinstance(found, dict) else found.to_dict()
    return pytest.approx([found[key] for key in ("value", "low", "high", "labels")], rel=1e-9)


def assert_same(found, expected):
    assert [found[key] for key in ("value", "low", "high", "labels")] == interval(expected)
    assert found["indices"] == expected.indices.tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"seed": 7, "level": 0.8, "metric": "f1_macro"},
        {"metric": "cross_entropy", "strategy": "importance"},
        {"strategy": "random"},
        {"estimator": "sequence"},
    ],
    ids=str,
)
def test_the_estimate_is_that_of_evaluate(alframe, pets, options):
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    alframe(f"select pets.csv --study study --budget 60 {flags}")
    pets.answer(slice(25, None), "late.csv")
    pets.answer(slice(None, 30), "early.csv")
    alframe("record study late.csv early.csv")
    found = alframe.json("estimate study")
    assert_same(
        found, evaluate(Pool(probs=pets.probs), lambda rows: pets.labels[rows], 60, **{"seed": 0} | options)
    )
    assert found["pending"] == 0


def test_a_moved_study_tops_up_without_its_predictions(alframe, pets, sheet):
    alframe("select pets.csv --study study --budget 40")
    first = pets.answer(slice(30))
    alframe("record study labels.csv")
    Path("elsewhere").mkdir()
    shutil.move("study/study.sqlite", "elsewhere")
    Path("pets.csv").unlink()
    assert "Selected 50 new rows" in alframe("select --study elsewhere --budget 90")
    assert len(sheet("elsewhere")) == 60
    assert not set(first) & set(pets.answer(study="elsewhere"))
    alframe("record elsewhere labels.csv")
    expected = evaluate(Pool(probs=pets.probs), lambda rows: pets.labels[rows], 90, seed=0)
    assert_same(alframe.json("estimate elsewhere"), expected)


def test_the_same_budget_changes_nothing(alframe, pets, snapshot):
    alframe("select pets.csv --study study --budget 20 --seed 3")
    for part in (slice(0), slice(5), slice(None)):
        pets.answer(part)
        alframe("record study labels.csv")
        before = snapshot()
        assert "Selected" not in alframe("select pets.csv --study study --budget 20 --seed 3")
        assert snapshot() == before


def test_labellers_see_neither_the_model_nor_the_order_of_the_draw(alframe, pets, sheet, snapshot):
    pets.frame.assign(label=list(pets.truth.values()), prediction="cat").to_csv("pets.csv", index=False)
    alframe("select pets.csv --study study --budget 200")
    assert list(sheet()[0]) == ["id", "label", "text", "alframe_study"]
    assert all(row["label"] == "" and row["text"] == row["id"].replace("pet-", "story ") for row in sheet())
    assert b"cat" not in snapshot()["label_studio_tasks.json"]
    rows = [int(row["id"][4:]) for row in sheet()]
    pets.answer()
    alframe("record study labels.csv")
    drawn = alframe.json("estimate study")["indices"]
    for order in (rows, [drawn.index(row) for row in rows], pets.probs[rows].max(1)):
        assert abs(np.corrcoef(np.arange(200), order)[0, 1]) < 4 / np.sqrt(200)


def test_a_sheet_with_unrecorded_answers_is_never_overwritten(alframe, pets, snapshot):
    alframe("select pets.csv --study study --budget 20")
    filled = pd.read_csv("study/to_label.csv", dtype=str)
    filled.loc[3, "label"] = "cat"
    filled.to_csv("study/to_label.csv", index=False, sep=";")
    before = snapshot()
    alframe("select pets.csv --study study --budget 20")
    assert "1 unrecorded answer" in alframe.refuses("select pets.csv --study study --budget 30")
    assert "1 unrecorded answer" in alframe.refuses("select --study study --show site")
    assert snapshot() == before
    alframe("record study study/to_label.csv")
    assert "1 label, and 29 pending" in alframe("select --study study --budget 30")


@pytest.mark.parametrize("content", [b"id,label\npet-1,tpyo\n", b"id,label\nx,caf\xe9\n", b"my notes\n"])
def test_a_sheet_that_cannot_be_understood_is_not_overwritten(alframe, pets, snapshot, content):
    alframe("select pets.csv --study study --budget 20")
    Path("study/to_label.csv").write_bytes(content)
    before = snapshot()
    assert "left as it is" in alframe.refuses("select --study study --budget 30")
    assert snapshot() == before


def test_a_sheet_with_a_column_of_notes_is_kept(alframe, pets):
    alframe("select pets.csv --study study --budget 20")
    pd.read_csv("study/to_label.csv").assign(notes="hard to say").to_csv("study/to_label.csv", index=False)
    alframe("select --study study --budget 30")
    assert "hard to say" in Path("study/to_label.1.csv").read_text()


def test_pending_rows_widen_the_interval_to_allow_for_any_answers(alframe, pets):
    alframe("select pets.csv --study study --budget 80")
    assert alframe.json("estimate study").items() >= {"value": None, "labels": 0, "pending": 80}.items()
    pets.answer(slice(70))
    alframe("record study labels.csv")
    partial = alframe.json("estimate study")
    assert (partial["labels"], partial["pending"]) == (70, 10)
    assert "provisional" in alframe("estimate study")
    said = dict(zip(pets.truth, np.array(["bird", "cat", "dog"])[pets.probs.argmax(1)], strict=True))
    waiting, study = Study("study").pending, Study("study")
    for fill in (said, {name: "cat" if guess == "dog" else "dog" for name, guess in said.items()}):
        study.record({name: fill[name] for name in waiting}, correct=True)
        whole = study.estimate().result
        assert partial["low"] - 1e-12 <= whole.low < whole.high <= partial["high"] + 1e-12


@pytest.mark.parametrize(
    ("options", "reason", "words"),
    [
        ({"precision": 0.12}, "precision", "as tight as asked"),
        ({"metric": "accuracy", "threshold": 0.5}, "above", "above the threshold"),
        ({"threshold": 0.5}, "below", "below the threshold"),
        ({"precision": 0.001}, "budget", "budget is spent"),
    ],
)
def test_a_study_hands_out_batches_until_it_stops(alframe, pets, options, reason, words):
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    said = alframe(f"select pets.csv --study study --budget 150 --batch-size 25 {flags}")
    assert "No new rows" in alframe("select --study study")  # until the batch is answered
    while "Stopped" not in said:
        assert len(pets.answer()) == 25
        alframe("record study labels.csv")
        more = Study("study").estimate().more
        said = alframe("select --study study")
        assert more == ("Selected 25" in said)
    assert words in said
    found = alframe.json("estimate study")
    expected = evaluate(
        Pool(probs=pets.probs), lambda rows: pets.labels[rows], 150, batch_size=25, **{"seed": 0} | options
    )
    assert_same(found, expected)
    assert found["stopped"] == expected.stopped == reason


def test_a_half_answered_batch_already_narrows_a_confidence_sequence(alframe, pets):
    alframe("select pets.csv --study study --budget 100 --estimator sequence")
    pets.answer(slice(50))
    alframe("record study labels.csv")
    found = alframe.json("estimate study")
    assert found["pending"] == 50
    assert found["high"] - found["low"] < 0.5


def test_models_are_compared_by_id_whatever_the_order_of_rows_and_columns(alframe, pets):
    rivals = [np.roll(pets.probs, 1, axis=1), np.roll(pets.probs, 2, axis=1)]
    rivals = [np.where(np.arange(600)[:, None] % 5 == k, probs, pets.probs) for k, probs in enumerate(rivals)]
    for name, probs in zip(("second", "third"), rivals, strict=True):
        frame = pets.frame.copy()
        frame[["prob_bird", "prob_cat", "prob_dog"]] = probs
        frame.sample(frac=1, random_state=0).iloc[:, ::-1].to_csv(f"{name}.csv", index=False)
    alframe("select pets.csv second.csv third.csv --study study --budget 50")
    pets.answer()
    alframe("record study labels.csv")
    pools = {"pets": Pool(probs=pets.probs), "second": Pool(probs=rivals[0]), "third": Pool(probs=rivals[1])}
    expected = compare(pools, lambda rows: pets.labels[rows], 50, seed=0)
    found = alframe.json("estimate study")
    assert list(found["pairs"]) == ["pets - second", "pets - third", "second - third"]
    for pair, result in zip(found["pairs"].values(), expected.values(), strict=True):
        assert_same(pair, result)
    assert set(alframe.json("estimate study --by site")["groups"]) == {"farm", "town"}

    alframe("select --study study --budget 600")
    assert len(pets.answer()) == 240 - 50
    alframe("record study labels.csv")
    assert "exact" in alframe("select --study study")
    errors = [(probs.argmax(1) != pets.labels).mean() for probs in (pets.probs, rivals[0])]
    assert alframe.json("estimate study")["value"] == pytest.approx(errors[0] - errors[1])


def test_spreading_gives_a_small_group_enough_labels(alframe, pets):
    alframe("select pets.csv --study study --budget 60 --spread Site")
    pets.answer()
    alframe("record study labels.csv")
    sites = pets.frame["site"].to_numpy()
    expected = evaluate(Pool(probs=pets.probs), lambda rows: pets.labels[rows], 60, spread=sites, seed=0)
    groups = alframe.json("estimate study")["groups"]
    assert groups["farm"]["labels"] >= 12  # in proportion, it would get 2
    for name, result in expected.by_group(sites).items():
        assert_same(groups[name], result)
    assert list(alframe.json("estimate study --by predicted")["groups"]) == ["bird", "cat", "dog"]


def test_a_group_without_labels_says_so(alframe, pets):
    alframe("select pets.csv --study study --budget 10")
    town = [name for name in Study("study").pending if int(name[4:]) % 30]
    Study("study").record({name: pets.truth[name] for name in town})
    assert "farm  error unknown: no labels" in alframe("estimate study --by site")


def test_regression_with_every_row_labelled_is_exact(alframe):
    Path("p.csv").write_text("id;prediction\na;1,5\nb;2,25\nc;-3\n")
    Path("labels.csv").write_text("id;label\na;1\nb;3,25\nc;-3,0\n")
    alframe("select p.csv --study study")
    alframe("record study labels.csv")
    assert alframe.json("estimate study").items() >= {"metric": "mae", "low": 0.5, "high": 0.5}.items()
    assert alframe.json("estimate study --metric mse")["value"] == pytest.approx(1.25 / 3)
    assert "3 already on record" in str(Study("study").record({"a": 1.0, "b": "3.250", "c": -3}))
    Path("labels.csv").write_text("id,label\na,inf\n")
    assert "line 2: label 'inf' is not a finite number" in alframe.refuses("record study labels.csv")


def test_forecast_prints_the_widths_and_draws_them(alframe, pets):
    found = alframe.json("forecast pets.csv --budget 50 --budget 200 --expected 0.2")
    assert found == forecast(Pool(probs=pets.probs), [50, 200], expected=0.2).to_dict()
    assert Path("forecast.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("selcet pets.csv", "did you mean 'select'"),
        ("pets.csv", "use select, record"),
        ("select pets.csv", "--study"),
        ("select pets.csv --study new --budget ten", "invalid int"),
        ("select pets.csv --study new --budget 0", "at least 1"),
        ("select pets.csv --study new --budget 601", "pool's 600 rows"),
        ("select pets.csv --study new --budget 100001", "limit is 100,000"),
        ("select pets.csv --study new --seed -1", "seed"),
        ("select pets.csv --study new --level 95", "between 0 and 1"),
        ("select pets.csv --study new --metric eror", "unknown metric"),
        ("select pets.csv --study new --metric mae", "scores quantities"),
        ("select pets.csv --study new --metric cross_entropy --precision 0.1", "bound"),
        ("select pets.csv --study new --show prob_cat", "choose from 'text', 'site'"),
        ("select pets.csv --study new --metric error --bounds 0 1", "bounds are for labels that are numbers"),
        ("select . --study new --metric f1", "it is a directory with no samples_"),
        ("select pets.csv --study new --spread city", "no column 'city'"),
        ("select pets.csv --study new --images nowhere", "must be a folder"),
        ("select pets.csv pets.csv --study new", "given twice"),
        ("select pets.csv few.csv --study new", "few lacks 590 of the ids in pets, such as 'pet-10'"),
        ("select absent.csv --study new", "cannot read absent.csv"),
        ("select pets.csv --study pets.csv", "cannot use pets.csv"),
        ("select --study new", "no study in new"),
        ("record new pets.csv", "needs the columns id and label"),
        ("estimate new", "no study in new"),
        ("select few.csv --study study", "not the predictions"),
        ("select --study study --seed 1", "drawn with seed 0"),
        ("select --study study --precision 0.1", "drawn with no precision"),
        ("select --study study --budget 5", "10 are already asked"),
        ("forecast pets.csv --budget 700", "600 rows"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(alframe, pets, snapshot, line, words):
    pets.frame[:10].to_csv("few.csv", index=False)
    alframe("select pets.csv --study study --budget 10")
    before = snapshot()
    assert words in alframe.refuses(line)
    assert snapshot() == before
    assert not Path("new").exists()


def run_watching_imports(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "alframe", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize(
    ("line", "words"), [("--help", "estimate"), ("--version", __version__), ("select --help", "--budget")]
)
def test_help_imports_nothing_slow(line, words):
    said, imported = run_watching_imports(*line.split())
    assert words in said
    assert "alframe.cli" in imported
    assert not imported & {"torch", "hydra", "numpy"}


def test_record_does_not_wait_for_torch(alframe, pets):
    alframe("select pets.csv --study study --budget 10")
    pets.answer()
    said, imported = run_watching_imports("record", "study", "labels.csv")
    assert "Recorded 10" in said
    assert "torch" not in imported
