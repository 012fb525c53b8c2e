"""`record`, with answers as people and their tools save them."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

from alframe import InputError, Pool
from alframe.labelling import Study

IDS = ["007", "1e5", "NA", "=1+1", "café", "a,b"]
CLASSES = ["3", "NA", "None", "-x"]
LABELS = dict(zip(IDS, ["3", "NA", "None", "-x", "3", "3"], strict=True))
PLAIN = 'id,label\n007,3\n1e5,NA\nNA,None\n=1+1,-x\ncafé,3\n"a,b",3\n'


def started(ids=IDS, budget=None, **columns):
    study = Study("study")
    study.select(pd.DataFrame({"id": ids, "prediction": np.resize(CLASSES, len(ids)), **columns}), budget)
    return study


def record(study, text, name="labels.csv", **options):
    Path(name).write_bytes(text.encode())
    return study.record(name, **options)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "Batch one, by Monday\n\n" + PLAIN.replace("id,label", " ID , Label ").replace("\nNA", "\n\n,\nNA"),
        "label;id\n3,0;007\nNA;1e5\nNone;NA\n-x;=1+1\n3;café\n3;a,b\n;\n",
        "id\tlabel\tnote\n 007 \t 3.0 \tsure\n1e5\tna\nNA\tNONE\n'=1+1\t'-x\ncafe\u0301\t3\na,b\t3\n",
        PLAIN.replace("007", "7").replace("1e5", "1.00E+05"),
        PLAIN + "007,3.0\n007,\n",
    ],
)
def test_answers_as_people_save_them_mean_the_same(text):
    study = started()
    record(study, text)
    assert study.labels == LABELS


def test_a_list_of_one_class_is_that_class_and_an_empty_one_is_no_answer():
    study, lists = started(), {name: [label] for name, label in LABELS.items()} | {"a,b": []}
    record(study, "\n".join(json.dumps({"id": key, "label": one}) for key, one in lists.items()), "all.jsonl")
    assert {name: [label] for name, label in study.labels.items() if label} | {"a,b": []} == lists


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ("ghost,3", "line 3: the id 'ghost' is unknown"),
        ("NA,4", "line 3: the label '4' is not one of the classes"),
        (",3", "line 3: this label has no id"),
        ("1e5,3", "line 3: the id '1e5' is '3' here, but 'NA' on line 2"),
        ("007,None", "line 3: the id '007' is 'None' here, but '3' on record"),
        ("1.23457E+17,3", "a spreadsheet may have rounded it"),
        ("x,3\n\ny,3\nz,3", r"line 3: .*\(2 more at line 5, 6\)"),
        ('"NA,3', "line 3: a quote is unclosed"),
    ],
)
def test_a_faulty_file_is_refused_by_line_and_none_of_it_is_stored(last, words):
    study = started()
    study.record({"007": 3})
    with pytest.raises(InputError, match=words):
        record(study, f"id,label\n1e5,NA\n{last}\n")
    assert study.labels == {"007": "3"}


def test_the_same_answer_twice_is_no_change(snapshot):
    study = started()
    record(study, PLAIN)
    before = snapshot()
    receipt = record(study, PLAIN)
    assert (receipt.new, receipt.repeated, receipt.pending) == (0, 6, 0)
    assert snapshot() == before


def test_a_correction_keeps_the_old_answer_on_record(alframe):
    study = started()
    record(study, PLAIN, "monday.csv")
    Path("friday.csv").write_text("id,label\n007,None\n")
    assert "1 corrected" in alframe("record study friday.csv --correct")
    assert study.labels == LABELS | {"007": "None"}
    assert [(answer.label, answer.source) for answer in study.history if answer.id == "007"] == [
        ("3", "monday.csv"),
        ("None", "friday.csv"),
    ]
    assert study.estimate().result.value == pytest.approx(2 / 6)


def test_a_blank_is_counted_and_stays_pending():
    study = started()
    receipt = record(study, "id,label\n007,3\n1e5,\nNA,  \n")
    assert (receipt.new, receipt.blank, receipt.pending) == (1, 2, 5)
    assert {"1e5", "NA"} < set(study.pending)


def test_ids_stripped_of_zeros_are_named_where_they_are_ambiguous():
    study = started(["007", "07", "012", "12"])
    with pytest.raises(InputError, match="line 2: the id '7' may be any of '007', '07'"):
        record(study, "id,label\n7,3\n")
    with pytest.raises(InputError, match="line 2: the id '12' may be any of '012', '12'"):
        record(study, "id,label\n12,3\n")
    record(study, "id,label\n12,3\n07,NA\n")  # a zero is left, so none was stripped
    record(study, "id,label\n'12,3\n")
    assert study.labels == {"12": "3", "07": "NA"}
    assert study.record({"12": "3"}).repeated == 1


def test_a_row_that_was_not_asked_for_is_refused():
    study = started(budget=3)
    stranger = next(name for name in IDS if name not in study.pending)
    with pytest.raises(InputError, match="in the pool, but was not asked for"):
        study.record({stranger: "3"})


def test_a_class_that_the_model_never_gives_can_be_added_later():
    study = started()
    with pytest.raises(InputError, match="--add-class"):
        study.record({"007": "fox"})
    study.select(add_classes=["fox"])
    study.record(dict.fromkeys(IDS, "fox"))
    assert study.estimate().result.value == 1
    assert "fox" in Path("study/to_label.html").read_text()


def test_formulas_stay_text_in_the_sheet_and_come_back_whole(sheet):
    texts = ["=HYPERLINK(1)", "+A1", "@SUM(1)", "-A1", "-5", 'two\nlines, "quoted"']
    study = started(text=texts)
    rows = sheet()
    assert {row["text"] for row in rows} == {*(f"'{text}" for text in texts[:4]), *texts[4:]}
    assert "'=1+1" in {row["id"] for row in rows}
    pd.DataFrame(rows).assign(label="3").to_csv("labels.csv", index=False)
    study.record("labels.csv")
    assert study.labels == dict.fromkeys(IDS, "3")


def test_a_pool_and_python_values_make_a_study():
    study = Study("study")
    selection = study.select(Pool(probs=[[0.9, 0.1], [0.2, 0.8], [0.4, 0.6]]), seed=np.int64(1))
    assert sorted(selection.pending) == ["0", "1", "2"]
    study.record({0: torch.tensor(0), np.int64(1): 0.0, 2: None})
    study.record(pd.Series([1, np.nan], index=[2, 0]))
    assert study.estimate().result.value == pytest.approx(1 / 3)


def exported(tasks, results):
    """Label Studio's full JSON, in which `None` stands for a skip."""
    return [
        {
            "id": number,
            "data": task["data"],
            "annotations": [{"id": 90 + number, "result": result or [], "was_cancelled": result is None}],
        }
        for number, (task, result) in enumerate(zip(tasks, results, strict=True), start=1)
    ]


def test_label_studio_gets_tasks_that_fit_their_config():
    started(text=[f"<b>{name}</b> & co" for name in IDS])
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    assert {task["data"]["sample_id"]: task["data"]["text"] for task in tasks} == {
        name: f"<b>{name}</b> & co" for name in IDS
    }
    text, choices = ElementTree.parse("study/label_studio_config.xml").getroot()
    assert (text.tag, text.get("value"), choices.get("toName")) == ("Text", "$text", text.get("name"))
    assert {choice.get("value") for choice in choices} == set(CLASSES)


def test_label_studio_json_leaves_skips_and_empty_submissions_pending():
    study = started()
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    ids = [task["data"]["sample_id"] for task in tasks]
    results = [
        [{"from_name": "label", "type": "choices", "value": {"choices": [LABELS[name]]}}] for name in ids
    ]
    receipt = record(study, json.dumps(exported(tasks, [None, [], *results[2:]])), "export.json")
    assert (receipt.new, receipt.blank, study.pending) == (4, 2, ids[:2])
    assert study.labels == {name: LABELS[name] for name in ids[2:]}

    (task,) = exported(tasks[:1], results[:1])
    task["annotations"].append({"result": [{"value": {"choices": ["NA" if LABELS[ids[0]] == "3" else "3"]}}]})
    with pytest.raises(InputError, match=r"item 1: the id .* here, but"):
        record(study, json.dumps([task]), "export.json")
    with pytest.raises(InputError, match="item 1: not a task as Label Studio exports it"):
        record(study, json.dumps([task | {"annotations": [7]}]), "export.json")


@pytest.mark.parametrize("name", ["export.csv", "export.json"])
def test_label_studio_flat_exports_go_by_sample_id_and_not_by_its_own(name):
    study = started()
    rows = [
        {"annotation_id": 90 + number, "id": number, "label": label, "lead_time": 1.5, "sample_id": row}
        for number, (row, label) in enumerate(LABELS.items())
    ]
    if name.endswith("json"):
        Path(name).write_text(json.dumps(rows))
    else:
        pd.DataFrame(rows).to_csv(name, index=False, quoting=csv.QUOTE_NONNUMERIC)
    study.record(name)
    assert study.labels == LABELS


def test_label_studio_numbers_are_read_from_each_export():
    study = Study("study")
    study.select(Pool(predictions=[1.5, 2.5, 3.5], ids=["a", "b", "c"]))
    assert ElementTree.parse("study/label_studio_config.xml").find("Number") is not None
    record(
        study, json.dumps(exported([{"data": {"sample_id": "a"}}], [[{"value": {"number": 0}}]])), "full.json"
    )
    record(study, json.dumps([{"id": 2, "sample_id": "b", "label": [{"number": 2.5}]}]), "min.json")
    record(study, 'id,sample_id,label\n3,c,"[{""number"":-1}]"\n')
    assert study.labels == {"a": "0.0", "b": "2.5", "c": "-1.0"}
