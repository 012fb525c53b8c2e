"""Sheets that come back changed: nothing is put on the wrong row, and nothing written there is lost."""

from pathlib import Path

import pandas as pd
import pytest

from alframe import InputError
from alframe.labelling import Study

SHEET = Path("study/to_label.csv")
TEXTS = {"a": "Good!", "b": "good", "c": "=1+1", "d": 'Two\nlines, "café"', "e": "1-2", "f": "long " * 99}


@pytest.fixture
def study():
    frame = pd.DataFrame({"id": [*TEXTS], "prediction": "cat", "text": [*TEXTS.values()], "site": "town"})
    Study("study").select(frame)
    return Study("study")


def returned(texts):
    pd.DataFrame({"id": [*texts], "label": "cat", "text": [*texts.values()]}).to_csv("back.csv", index=False)
    return "back.csv"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"a": "good", "b": "Good!"}, "line 2: the text beside the id 'a' is that of 'b'"),
        ({"e": "'=1+1"}, "line 7: the text beside the id 'e' is that of 'c'"),
        ({"b": "from another pool"}, "line 3: .* is 'from another pool', but was 'good'"),
    ],
)
def test_a_sheet_whose_text_no_longer_matches_its_ids_is_refused(study, changes, words):
    with pytest.raises(InputError, match=words):
        study.record(returned(TEXTS | changes))
    assert not study.labels


def test_what_a_spreadsheet_does_to_text_is_no_mismatch(study):
    changes = {
        "a": "",
        "c": "#NAME?",
        "d": "Two\r\nlines, \u201ccafe\u0301\u201d",
        "e": "01-Feb",
        "f": TEXTS["f"][:255],
    }
    assert study.record(returned(TEXTS | changes)).new == 6


@pytest.mark.parametrize(
    "annotate",
    [
        lambda text: text.replace("text\r\n", "text,\r\n").replace("good\r\n", "good,??\r\n"),
        lambda text: "Ask about b\r\n" + text,
        lambda text: text + "\r\n,,ask about b\r\n",
        lambda text: text.replace("good\r\n", "good (or is it)\r\n"),
    ],
    ids=["under no header", "above", "below", "in the text"],
)
def test_a_sheet_with_notes_anywhere_is_kept_when_it_is_replaced(study, annotate):
    SHEET.write_bytes(annotated := annotate(SHEET.read_bytes().decode("utf-8-sig")).encode())
    study.select(show=["text", "site"])
    assert SHEET.with_suffix(".1.csv").read_bytes() == annotated


def test_a_top_up_keeps_no_copy_of_a_sheet_that_holds_only_recorded_labels(pets):
    study = Study("study")
    study.select(pets.frame.assign(text=[*TEXTS.values()] * 100), 20)
    pd.read_csv(SHEET).assign(label="cat").to_csv(SHEET, sep=";", index=False)
    study.record(SHEET)
    study.select(budget=30)
    assert [path.name for path in Path("study").glob("*.csv")] == [SHEET.name]


def test_another_studys_sheet_is_refused_but_a_users_own_table_is_not(alframe, pets):
    for folder in ("study", "other"):
        alframe(f"select pets.csv --study {folder} --budget 5")
    pets.answer(path="other/to_label.csv")
    assert "the sheet of another study" in alframe.refuses("record study other/to_label.csv")
    own = pd.read_csv("other/to_label.csv").assign(study="trial 7", labeller="me", mark="B+", note="fine")
    own.to_csv("other/mine.csv", index=False)
    assert "Recorded 5 new labels" in alframe("record study other/mine.csv")
