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
        lambda text: text.replace("\r\n", ",\r\n").replace(",\r\n", ",??\r\n", 2).replace("??", "", 1),
        lambda text: "Ask about b\r\n" + text,
        lambda text: text + "\r\n,,ask about b\r\n",
        lambda text: text.replace('"good"', '"good (or is it)"'),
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


def test_a_copy_of_a_sheet_is_refused_by_another_study_of_the_same_rows(alframe, pets):
    for folder in ("study", "other"):
        alframe(f"select pets.csv --study {folder} --budget 5")
    pd.read_csv(SHEET).assign(label="cat").to_excel("returned.xlsx", index=False)
    assert "for another study" in alframe.refuses("record other returned.xlsx")
    assert "Recorded 5 new labels" in alframe("record study returned.xlsx")


def test_whatever_is_written_beside_a_returned_sheets_cells_is_kept_as_a_note(study):
    sheet = pd.read_csv(SHEET, index_col="id").assign(label="cat", Remarks="")
    sheet.loc["a", "Remarks"], sheet.loc["b", ["label", "Remarks"]] = "=two pets", ["", "cannot tell"]
    sheet.to_csv("returned.csv")
    study.record("returned.csv")
    sheet.loc["c", "Remarks"] = "on second thought"
    sheet.to_csv("returned.csv")
    study.record("returned.csv")
    study.record(dict.fromkeys("ac", "cat"))
    notes = {one.id: one.note for one in study.estimate().progress.noted}
    assert notes == {"a": "=two pets", "b": "cannot tell", "c": "on second thought"}
    assert "cannot tell" in study.estimate().report().read_text(encoding="utf-8")


def test_no_separator_splits_a_formula_out_of_a_cell():
    Study("study").select(pd.DataFrame({"id": ["a"], "prediction": "cat", "text": ["x;=1+1\t=2"]}))
    assert '"x;=1+1\t=2"' in SHEET.read_text()
