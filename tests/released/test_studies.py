"""Studies that version 0.1.0 saved, in format 1, open for good. Mend the code if these fail, never the files.

make_studies.py says what each holds, and studies.json what 0.1.0 found in it.
"""

import csv
import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from alframe import Pool, Study, evaluate

HERE = Path(__file__).parent
PINS = json.loads((HERE / "studies.json").read_text())

# An approximate interval may improve, so its width need only be within these factors of the released one.
# Cross-entropy's grows most, since the upper end allows for errors on confident rows, which cost it most.
NARROWEST, WIDEST = 0.7, 1.7
# A confidence sequence decides when a study stops, so it may not move at all.
SEQUENCES = {"precision", "threshold", "sequence", "random_sequence", "pending_precision"}
# Corrected values, which may move by an eighth of the interval: a macro score allows for classes that no
# label has shown, and a provisional value after stepwise draws uses an inclusion formula for any chances.
CORRECTED = {"macro_f1", "pending_precision"}


def check_findings(study, kind, released):
    found = study.estimate().to_dict()
    parts = {"": found, **found.get("pairs", {}), **found.get("groups", {})}
    assert parts.keys() == released.keys()
    for name, (value, low, high) in released.items():
        now = parts[name]
        assert now["value"] == pytest.approx(value, abs=(high - low) / 8 if kind in CORRECTED else 1e-6), name
        if kind in SEQUENCES or None in (low, high):
            assert (now["low"], now["high"]) == pytest.approx((low, high), abs=1e-6), name
        else:
            assert now["low"] - 1e-6 <= value <= now["high"] + 1e-6, name
            assert NARROWEST * (high - low) <= now["high"] - now["low"] <= WIDEST * (high - low), name


@pytest.fixture(scope="module")
def archive():
    with tarfile.open(HERE / "studies.tar.xz") as tar:
        return {file.name.removeprefix("./"): tar.extractfile(file).read() for file in tar if file.isfile()}


def opened(content):
    Path("study").mkdir()
    Path("study/study.sqlite").write_bytes(content)
    return Study("study")


def answer(study, truth):
    study.record({name: truth[name] for name in study.pending})


@pytest.mark.parametrize("kind", PINS)
def test_a_study_keeps_its_labels_its_findings_and_its_next_draw(kind, archive):
    study, pins = opened(archive[f"{kind}/study.sqlite"]), PINS[kind]
    truth = json.loads(archive["truths.json"])[pins["truth"]]
    assert (len(study.labels), len(study.history)) == (pins["labels"], pins["answers"])
    assert study.labels.items() <= truth.items()
    assert study.pending == pins["pending"]
    check_findings(study, kind, pins["findings"])

    if study.pending:
        answer(study, truth)
    assert study.select(budget=pins["budget"]).pending == pins["next"]
    answer(study, truth)
    check_findings(study, kind, pins["next_findings"])


@pytest.mark.parametrize("strategy", ["balanced_herding", "stratified", "importance"])
def test_a_new_study_stores_the_chances_that_its_rows_were_drawn_with(strategy, classifier):
    probs, labels = classifier(120, 3, sharpness=1.5)
    pool, study = Pool(probs=probs), Study("study")
    study.select(pool, 30, strategy=strategy)
    answer(study, {str(row): str(label) for row, label in enumerate(labels)})
    direct = evaluate(pool, lambda rows: labels[np.asarray(rows)], 30, strategy=strategy)
    assert 0 < study.estimate().result.value == pytest.approx(direct.value)


# budget.sqlite and precision.sqlite have the ids 000 to 059, with the text "pet 0" and so on, and a 2 x 2
# image. The model says dog of odd rows and cat of even ones, and is wrong on every seventh.
TRUTH = {f"{row:03d}": ["cat", "dog"][(row + (row % 7 == 0)) % 2] for row in range(60)}
ERROR = 9 / 60


def test_a_study_with_a_budget_is_reported_handed_out_and_labelled_to_the_end(command):
    """It was drawn as 10 rows and 10 more. 15 are labelled, one of them twice."""
    study = opened((HERE / "budget.sqlite").read_bytes())
    assert (len(study.labels), len(study.pending), len(study.history)) == (15, 5, 16)
    found = json.loads(command("estimate study --by site --json"))
    assert sum(group["labels"] for group in found["groups"].values()) == found["labels"] == 15
    assert "1 correction" in Path("study/report.html").read_text(encoding="utf-8")

    command("select --study study")
    with Path("study/to_label.csv").open(encoding="utf-8-sig", newline="") as file:
        sheet = [(row["id"], row["text"]) for row in csv.DictReader(file)]
    assert sheet == [(name, f"pet {int(name)}") for name in study.pending]
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text(encoding="utf-8"))
    assert all(task["data"]["image"].startswith("data:image/png") for task in tasks)

    for budget in (33, 60):
        study.select(budget=budget)
        answer(study, TRUTH)
    assert study.labels == TRUTH
    result = study.estimate().result
    assert (result.low, result.value, result.high) == pytest.approx((ERROR,) * 3)


def test_a_study_with_a_precision_goes_on_until_it_stops():
    """It has one batch of 10 labelled and another pending, toward a precision of 0.1."""
    study = opened((HERE / "precision.sqlite").read_bytes())
    assert (len(study.labels), len(study.pending)) == (10, 10)
    while not (selection := study.select()).stopped:
        answer(study, TRUTH)
    result = study.estimate().result
    assert selection.stopped == result.stopped == "precision"
    assert result.labels > 20
    assert result.low <= ERROR <= result.high <= result.low + 0.2
