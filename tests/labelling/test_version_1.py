"""Studies saved in format version 1 must open for good. Mend the code if these fail, never the files.

Both have the ids 000 to 059, with the text "pet 0" and so on, and a 2 x 2 image. The model says dog of
odd rows and cat of even ones, and is wrong on every seventh.
"""

import json
import shutil
from pathlib import Path

import pytest

from alframe.labelling import Study

TRUTH = {f"{row:03d}": ["cat", "dog"][(row + (row % 7 == 0)) % 2] for row in range(60)}
ERROR = 9 / 60


def opened(name):
    Path("study").mkdir()
    shutil.copy(Path(__file__).with_name("version_1") / f"{name}.sqlite", "study/study.sqlite")
    return Study("study")


def answer(study):
    study.record({name: TRUTH[name] for name in study.pending})


def test_a_study_with_a_budget_opens_whole_estimates_and_tops_up(alframe, sheet):
    """It was drawn as 10 rows and 10 more. 15 are labelled, one of them twice."""
    study = opened("budget")
    assert (len(study.labels), len(study.pending), len(study.history)) == (15, 5, 16)
    assert study.labels.items() <= TRUTH.items()
    found = alframe.json("estimate study --by site")
    assert 0 <= found["low"] <= found["value"] <= found["high"] < 1
    assert sum(group["labels"] for group in found["groups"].values()) == found["labels"] == 15
    assert "1 correction" in Path("study/report.html").read_text()

    alframe("select --study study")
    assert [(row["id"], row["text"]) for row in sheet()] == [(n, f"pet {int(n)}") for n in study.pending]
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    assert all(task["data"]["image"].startswith("data:image/png") for task in tasks)

    for budget in (33, 60):
        study.select(budget=budget)
        answer(study)
    assert study.labels == TRUTH
    result = study.estimate().result
    assert (result.low, result.value, result.high) == pytest.approx((ERROR,) * 3)


def test_a_study_with_a_precision_goes_on_until_it_stops():
    """It has one batch of 10 labelled and another pending, toward a precision of 0.1."""
    study = opened("precision")
    assert (len(study.labels), len(study.pending)) == (10, 10)
    while not (selection := study.select()).stopped:
        answer(study)
    result = study.estimate().result
    assert selection.stopped == result.stopped == "precision"
    assert result.labels > 20
    assert result.low <= ERROR <= result.high <= result.low + 0.2
