"""Label Studio's config, and its exports in the shapes that its own converter gives."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

from alframe import InputError, Pool
from alframe.labelling import Study

VARIABLE = re.compile(r"\$[\w[\].{}]+")  # what its editor replaces in a value by a task's data


def config():
    return ElementTree.parse("study/label_studio_config.xml")


def export(*results, tasks="study/label_studio_tasks.json"):
    """The first task, with one annotation."""
    task = json.loads(Path(tasks).read_text())[0] | {"annotations": [{"result": results}]}
    Path("export.json").write_text(json.dumps([task]))
    return "export.json"


def result(name, **value):
    return {"from_name": name, "to_name": "text", "value": value}


@pytest.fixture
def study():
    Study("study").select(Pool(predictions=["cat", "dog", "4"]))
    return Study("study")


def test_a_number_has_no_step_since_some_versions_then_refuse_fractions():
    Study("study").select(Pool(predictions=[1.5, 2.5]))
    assert config().find("Number").attrib == {"name": "label", "toName": "text"}


def test_a_dollar_is_no_variable_and_the_export_has_the_class_itself():
    Study("study").select(Pool(predictions=["$5 to $9", "$text", "free"]), instructions="Pay $1.")
    choices = config().findall("Choices/Choice")
    assert not any(VARIABLE.search(tag.get("value")) for tag in [*choices, config().find("Header")])
    assert {choice.get("alias", choice.get("value")) for choice in choices} == {"$5 to $9", "$text", "free"}


@pytest.mark.parametrize(
    ("results", "label"),
    [
        ([result("quality", choices=["dog"]), result("label", choices=["cat"]), {"type": "relation"}], "cat"),
        ([result("sentiment", choices=["dog"]), result("comment", text=["cat"])], "dog"),
        ([result("label", taxonomy=[["animal", "cat"]])], "cat"),
        ([result("stars", rating=4)], "4"),
    ],
)
def test_the_label_comes_from_its_own_control_of_any_kind(study, results, label):
    study.record(export(*results))
    assert list(study.labels.values()) == [label]


def test_a_task_answered_only_in_another_control_stays_pending(study):
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    for task, name in zip(tasks, ("label", "quality"), strict=False):
        task["annotations"] = [{"result": [result(name, choices=["dog"])]}]
    tasks[2]["annotations"] = [{"result": [], "was_cancelled": True}]
    Path("export.json").write_text(json.dumps(tasks))
    receipt = study.record("export.json")
    assert (receipt.new, [one.id for one in receipt.progress.skipped]) == (1, [tasks[2]["data"]["sample_id"]])


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (
            [result("a", choices=["cat"]), result("b", choices=["dog"])],
            "answers from 'a', 'b': call the control",
        ),
        ([result("box", rectanglelabels=["cat"])], "answers from 'box'"),
        ([result("label", rectanglelabels=["cat"])], "item 1: the label .* is not one of the classes"),
    ],
)
def test_an_answer_that_cannot_be_told_is_refused_and_not_taken_as_blank(study, results, words):
    with pytest.raises(InputError, match=words):
        study.record(export(*results))


def test_flat_exports_hold_a_taxonomy_or_a_rating_as_json(study):
    cells = [[{"taxonomy": [["animal", "dog"]]}], [{"rating": 4}]]
    pd.DataFrame({"sample_id": [0, 1], "label": map(json.dumps, cells)}).to_csv("export.csv", index=False)
    study.record("export.csv")
    assert study.labels == {"0": "dog", "1": "4"}


@pytest.mark.parametrize(
    ("name", "text"), [("export.json", "[]"), ("export.csv", "\r\n"), ("export.csv", "")]
)
def test_an_empty_export_says_so(study, name, text):
    Path(name).write_text(text)
    with pytest.raises(InputError, match="is empty: a Label Studio export has only the submitted tasks"):
        study.record(name)


def test_an_export_says_whose_it_is(study):
    Study("other").select(Pool(predictions=["cat", "dog", "4"]), labellers=["ann", "bo"], overlap=1)
    export(result("label", choices=["cat"]), tasks="other/label_studio_tasks-bo.json")
    with pytest.raises(InputError, match="for another study, 'other"):
        study.record("export.json")
    assert Study("other").record("export.json").labels == 0  # it waits for ann
    assert Study("other").select().awaited == {"ann": 3, "bo": 2}
