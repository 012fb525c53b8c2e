"""Studies that releases saved open for good. Mend the code if these fail, never the files.

make_studies.py made those of format 1, and make_format_2.py those of format 2. The JSON files say what the
release found in each. Intervals and fresh draws may improve, so their ends and rows are not pinned.
"""

import csv
import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from alframe import InputError, Pool, Study, evaluate
from alframe.labelling.plan import Plan
from alframe.labelling.store import open_store

HERE = Path(__file__).parent
FORMAT_1, FORMAT_2 = (json.loads((HERE / name).read_text()) for name in ("studies.json", "format_2.json"))

# These stored no order of the pool, so a top-up may draw other rows than the release did.
DRAWN_AFRESH = {"known_at_random", "from", "from_known", "from_added_rows", "from_removed_rows"}
DRAWN_AFRESH |= {"from_twice", "pending_from"}


def unpacked(name):
    with tarfile.open(HERE / f"{name}.tar.xz") as tar:
        return {file.name.removeprefix("./"): tar.extractfile(file).read() for file in tar if file.isfile()}


@pytest.fixture(scope="module")
def archives():
    return {1: unpacked("studies"), 2: unpacked("format_2")}


def opened(content):
    Path("study").mkdir()
    Path("study/study.sqlite").write_bytes(content)
    return Study("study")


def answer(study, truth):
    study.record({name: truth[name] for name in study.pending})


def weights(study):
    """How many of the pool's rows each labelled one stands for, by id."""
    with open_store(study.folder) as store:
        plan = Plan.load(store)
        sample = plan.resumed(store).history.sample(len(plan.shared.ids))
    return dict(
        zip(plan.shared.ids.take(sample.rows.numpy()).to_pylist(), sample.weights.tolist(), strict=True)
    )


def check_findings(study, released):
    """Each value stays within a quarter of the released interval's width, and inside today's interval."""
    found = study.estimate().to_dict()
    parts = {"": found, **found.get("pairs", {}), **found.get("groups", {})}
    assert parts.keys() == released.keys()
    for name, (value, low, high) in released.items():
        now, slack = parts[name], 1e-6 if None in (low, high) else (high - low) / 4 + 1e-6
        assert now["value"] == pytest.approx(value, abs=slack), name
        if None not in (low, high):
            assert now["low"] - 1e-6 <= value <= (np.inf if now["high"] is None else now["high"]) + 1e-6, name


@pytest.mark.parametrize("kind", FORMAT_1)
def test_a_format_1_study_keeps_its_labels_its_findings_and_its_stored_order(kind, archives):
    study, pins = opened(archives[1][f"{kind}/study.sqlite"]), FORMAT_1[kind]
    truth = json.loads(archives[1]["truths.json"])[pins["truth"]]
    assert (len(study.labels), len(study.history)) == (pins["labels"], pins["answers"])
    assert study.labels.items() <= truth.items()
    assert study.pending == pins["pending"]
    check_findings(study, pins["findings"])

    if study.pending:
        answer(study, truth)
    assert sorted(study.select(budget=pins["budget"]).pending) == sorted(pins["next"])
    answer(study, truth)
    check_findings(study, pins["next_findings"])


@pytest.mark.parametrize("kind", FORMAT_2)
def test_a_format_2_study_keeps_its_labels_settings_weights_and_stored_order(kind, archives):
    study, pins = opened(archives[2][f"{kind}/study.sqlite"]), FORMAT_2[kind]
    for path in archives[2].keys() - {f"{kind}/study.sqlite"}:  # its sheets
        if path.startswith(f"{kind}/"):
            Path("study", Path(path).name).write_bytes(archives[2][path])
    truth = json.loads(archives[2]["truths.json"])[pins["truth"]]
    assert (study.labels, len(study.history), study.pending) == (
        pins["labels"],
        pins["answers"],
        pins["pending"],
    )
    found = study.estimate().to_dict()
    assert found.get("disagreements", {}) == pins["disagreements"]
    low, high = found["low"], found["high"]
    assert low is None or low - 1e-6 <= pins["value"] <= (np.inf if high is None else high) + 1e-6
    assert found["value"] == pytest.approx(pins["value"], rel=0.1, abs=0.05)

    if study.pending:
        answer(study, truth)
    # The released weights of single draws were an approximation to LURE's.
    assert weights(study) == pytest.approx(pins["weights"], rel=0.05 if "stopping" in kind else 1e-6)
    before, selection = study.labels, study.select(budget=pins["budget"])
    assert len(selection.pending) == len(pins["next"])
    assert kind in DRAWN_AFRESH or sorted(selection.pending) == pins["next"]
    if study.pending:
        answer(study, truth)
    assert before.items() < study.labels.items() or not pins["next"]
    with open_store(study.folder) as store:
        kept = vars(store.settings()) | {"budget": pins["settings"]["budget"]}
    assert {name: kept[name] for name in pins["settings"]} == pins["settings"]
    assert study.estimate().labels == len(before) + len(pins["next"])


@pytest.mark.parametrize("strategy", ["balanced_herding", "stratified", "importance"])
def test_a_new_study_stores_the_chances_that_its_rows_were_drawn_with(strategy, classifier):
    probs, labels = classifier(120, 3, sharpness=1.5)
    pool, study = Pool(probs=probs), Study("study")
    study.select(pool, 30, strategy=strategy, seed=0)
    answer(study, {str(row): str(label) for row, label in enumerate(labels)})
    direct = evaluate(pool, lambda rows: labels[np.asarray(rows)], 30, strategy=strategy, seed=0)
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


def format_of(study):
    with closing(sqlite3.connect(study.folder / "study.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize(("version", "kind"), [(1, "pending"), (2, "pending_team")])
def test_a_study_is_read_as_it_is_and_migrates_with_its_first_write_that_succeeds(version, kind, archives):
    study = opened(content := archives[version][f"{kind}/study.sqlite"])
    study.estimate().report()
    with pytest.raises(InputError, match="not one of the classes"):
        study.record({study.pending[0]: "fox"})
    assert Path("study/study.sqlite").read_bytes() == content
    history = study.history
    study.record({study.pending[0]: "cat"})
    assert (format_of(study), study.history[:-1]) == (3, history)


def test_a_released_studys_files_are_still_its_own_and_its_old_answers_undo_no_correction(archives):
    study = opened(archives[2]["corrections/study.sqlite"])
    Path("study/label_studio_config.xml").write_text("<View>as 0.2.0 wrote it</View>")
    replaced = next(one for one in study.history if one.label != study.labels[one.id])
    stamp = f"Corrected ({FORMAT_2['corrections']['settings']['key'][:8]})"
    Path("saved.csv").write_text(
        f"id,label,mark,note,alframe_study\n{replaced.id},{replaced.label},,,{stamp}\n"
    )
    assert len(study.record("saved.csv", correct=True).superseded) == 1
    assert study.labels == FORMAT_2["corrections"]["labels"]
    study.select(budget=40)
    assert "Choices" in Path("study/label_studio_config.xml").read_text()
