"""What `select`, `forecast` and `record` make of users' files."""

import io
import os
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from alframe import InputError, Study
from alframe.cli import main
from alframe.labelling.store import database


def test_the_column_flags_work_from_both_commands_and_from_python(alframe):
    frame = pd.DataFrame(
        {"doc": [*"abcd"], "guess": ["cat", "dog"] * 2, "cat": [0.25, 1] * 2, "dog": [0.75, 0] * 2}
    )
    frame.to_csv("p.csv", index=False)
    said = alframe("select p.csv --study a --id-column doc --prediction-column guess")
    assert "Read 4 rows, with predictions of 2 classes: 'cat', 'dog'." in said
    Study("b").select(frame, id_column="doc", prob_columns=["cat", "dog"])
    for study, error in (("a", 0.25), ("b", 0.75)):
        Study(study).record({"a": "cat", "b": "dog", "c": "cat", "d": "cat"})
        assert alframe.json(f"estimate {study}")["value"] == pytest.approx(error)
    assert "Read 4 rows" in alframe("forecast p.csv --prob-columns cat,dog --budget 2")


def test_the_positive_class_is_1_wherever_its_column_stands(alframe):
    Path("p.csv").write_text("prob_1,prob_0\n.9,.1\n.8,.2\n.2,.8\n.1,.9\n")
    said = alframe("select p.csv --study study --metric precision")
    assert "The positive class is '1'" in said and "rows are numbered from 0" in said
    Study("study").record(dict(enumerate([1, 0, 0, 0])))
    assert alframe.json("estimate study")["value"] == pytest.approx(0.5)


def test_whole_numbers_are_announced_as_classes(alframe):
    Path("p.csv").write_text("id,prediction\na,31\nb,45\n")
    assert "taken as classes: for quantities, say --metric mae" in alframe("select p.csv --study a")
    assert "predictions of quantities" in alframe("select p.csv --study b --metric mae")


def test_numbered_labels_meet_their_classes_and_minus_one_is_none():
    study = Study("study")
    study.select(pd.DataFrame({"prediction": ["LABEL_0", "LABEL_1", "LABEL_0"]}))
    pd.DataFrame({"id": [0, 1, 2], "label": [0, 0, -1]}).to_excel("labels.xlsx", index=False)
    assert study.record("labels.xlsx").blank == 1
    assert (study.labels, study.pending) == ({"0": "LABEL_0", "1": "LABEL_0"}, ["2"])


@pytest.mark.parametrize("rows", ["1.1,a\n", "1.1,a\n1.1,\n", "1.1,a\n2.0,a\n"])
def test_an_id_that_may_have_lost_a_zero_is_refused(rows):
    study = Study("study")
    study.select(pd.DataFrame({"id": ["1.1", "1.10", "2.0"], "prediction": [*"aba"]}))
    Path("labels.csv").write_text("id,label\n" + rows)
    for labels in ("labels.csv", pd.read_csv("labels.csv")):
        with pytest.raises(InputError, match=r"the id '1\.1' may be any of '1\.1', '1\.10'"):
            study.record(labels)
    Path("labels.csv").write_text("id,label\n1.1,a\n1.10,b\n")
    study.record("labels.csv")
    assert study.labels == {"1.1": "a", "1.10": "b"}


def test_a_class_that_may_have_lost_a_zero_is_refused(alframe):
    Path("p.csv").write_text("id,prob_1.1,prob_1.10\na,1,0\n")
    alframe("select p.csv --study study")
    Path("labels.csv").write_text("id,label\na,1.1\n")
    assert "may be any of the classes '1.1', '1.10'" in alframe.refuses("record study labels.csv")


def test_an_f1_study_takes_the_added_class_that_its_message_advises(alframe):
    Path("p.csv").write_text("id,prob_ham,prob_spam\na,.1,.9\nb,.2,.8\nc,.7,.3\n")
    alframe("select p.csv --study study --metric f1")
    Path("labels.csv").write_text("id,label\na,spam\nb,other\nc,ham\n")
    assert "--add-class" in alframe.refuses("record study labels.csv")
    alframe("select --study study --add-class other")
    alframe("record study labels.csv")
    alframe("select p.csv --study study --metric f1")
    assert alframe.json("estimate study")["value"] == pytest.approx(2 / 3)


def test_a_console_that_lacks_a_letter_still_gets_the_estimate(monkeypatch):
    study = Study("study")
    study.select(pd.DataFrame({"prediction": [*"ab"], "city": ["Łódź", "東京"]}))
    study.record({0: "a", 1: "a"})
    monkeypatch.setattr(
        sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    )
    assert main(["estimate", "study", "--by", "city"]) == 0
    assert rb"\u6771\u4eac" in console.buffer.getvalue()


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_ends_a_wait_for_the_lock(monkeypatch, request):
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, inherited))
    Study("study").select(pd.DataFrame({"prediction": [*"ab"]}))
    monkeypatch.setattr(database, "LOCK_TIMEOUT", 30)
    with closing(sqlite3.connect("study/study.sqlite", isolation_level=None)) as rival:
        rival.execute("BEGIN EXCLUSIVE")
        start = time.monotonic()
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            Study("study").record({0: "a"})
        assert time.monotonic() - start < database.LOCK_TIMEOUT
        monkeypatch.setattr(database, "LOCK_TIMEOUT", 0)
        with pytest.raises(InputError, match="locked; nothing was changed"):
            Study("study").record({0: "a"})
    with database.transaction(Path("study")) as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)
