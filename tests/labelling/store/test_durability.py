"""Kills, rival writers and failed writes. Each command runs in a real process, forked from this warm one."""

import json
import os
import random
import shutil
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import torch
from tqdm.auto import tqdm

from alframe import Pool
from alframe.cli import main
from alframe.evaluation import evaluate
from alframe.labelling import Study
from alframe.labelling.store import Store, open_store

resource = pytest.importorskip("resource", reason="needs fork and file size limits")
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


class Process:
    def __init__(self, line, prepare=lambda: None):
        source, sink = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            status = 1
            try:
                torch.set_num_threads(1)  # the parent's worker threads were not forked
                tqdm.set_lock(threading.RLock())  # the default is shared, and a kill would leave it held
                sys.stdout = sys.stderr = os.fdopen(sink, "w", buffering=1)
                prepare()
                status = main(line.split())
            finally:
                os._exit(status)
        os.close(sink)
        self.output = os.fdopen(source)

    def wait(self):
        with self.output:
            self.said = self.output.read()
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def write_labels(path, labels):
    Path(path).write_text("id,label\n" + "".join(f"{name},{label}\n" for name, label in labels.items()))


def sql(statement, folder="study"):
    with closing(sqlite3.connect(f"{folder}/study.sqlite")) as connection, connection:
        return connection.execute(statement).fetchall()


def assert_ends_as_an_unbroken_run(alframe, pets, budget):
    alframe(f"select pets.csv --study study --budget {budget}")
    pets.answer()
    alframe("record study labels.csv")
    found = Study("study").estimate().result
    expected = evaluate(Pool(probs=pets.probs), lambda rows: pets.labels[rows], budget, seed=0)
    assert (found.indices.tolist(), found.value) == (expected.indices.tolist(), pytest.approx(expected.value))


def test_a_process_killed_in_a_progress_bar_does_not_block_this_one():
    def die_holding_the_lock():
        with tqdm.get_lock():
            os.kill(os.getpid(), signal.SIGKILL)

    tqdm.get_lock()  # made before the fork, as after any earlier bar
    assert Process("", die_holding_the_lock).wait() == -signal.SIGKILL
    assert list(tqdm(range(2), disable=True)) == [0, 1]


def test_fifty_kills_lose_no_acknowledged_label(alframe, pets, sheet):
    chance, study, budget = random.Random(0), Study("study"), 30
    alframe(f"select pets.csv --study study --budget {budget}")
    acknowledged, kills = {}, {"select": 0, "record": 0}
    window = dict.fromkeys(kills, 0.05)
    while sum(kills.values()) < 50:
        pending, before = study.pending, study.labels
        command = "select" if kills["select"] < kills["record"] or len(pending) < 3 else "record"
        batch = {name: pets.truth[name] for name in pending[:3] if command == "record"}
        write_labels("labels.csv", batch)
        budget += 4 * (command == "select")
        process = Process(
            f"select --study study --budget {budget}" if not batch else "record study labels.csv"
        )
        time.sleep(chance.uniform(0, window[command]))
        os.kill(process.pid, signal.SIGKILL)
        status = process.wait()
        assert status in (0, -signal.SIGKILL), process.said
        # The window follows the command's length on this machine, so that kills fall all over it.
        kills[command] += status != 0
        window[command] *= 1.2 if status else 0.6
        if "Recorded" in process.said:
            acknowledged |= batch
        assert study.labels in (before, before | batch)
        assert study.labels.items() >= acknowledged.items()
        assert len(study.pending) + len(study.labels) in (len(pending) + len(before), budget)
        assert {row["id"] for row in sheet()} <= {*study.pending, *study.labels}
        assert study.estimate().labels == len(study.labels)
    assert acknowledged
    assert sql("PRAGMA integrity_check") == [("ok",)]
    assert_ends_as_an_unbroken_run(alframe, pets, budget + 1)


@pytest.mark.parametrize("fatal", [False, True], ids=["the write fails", "the writer dies in it"])
def test_a_full_disk_leaves_the_study_as_it_was(alframe, pets, fatal):
    def attempt(line, size):
        def prepare():
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            signal.signal(signal.SIGXFSZ, signal.SIG_DFL if fatal else signal.SIG_IGN)

        process = Process(line, prepare)
        assert process.wait() == (-signal.SIGXFSZ if fatal else 2)
        assert fatal or ("nothing was changed" in process.said and process.said.count("\n") == 1)

    attempt("select pets.csv --study study --budget 300", 30_000)
    assert "no study" in alframe.refuses("estimate study")
    alframe("select pets.csv --study study --budget 300")
    kept = {name: pets.truth[name] for name in pets.answer(slice(10))}
    alframe("record study labels.csv")
    pets.answer()
    # The journal cannot be written; or it can, and the study's own file is left half written.
    record, top_up = "record study labels.csv", "select --study study --budget 500"
    whole = Path("study/study.sqlite").stat().st_size
    for line, size in ((record, 1000), (top_up, 1000), (record, whole // 4), (top_up, whole // 2)):
        attempt(line, size)
        assert (Study("study").labels, len(Study("study").pending)) == (kept, 290)
    assert_ends_as_an_unbroken_run(alframe, pets, 500)


def test_writers_at_once_all_have_their_turn(alframe, pets, sheet):
    starts = [Process("select pets.csv --study study --budget 60") for _ in range(2)]
    assert [process.wait() for process in starts] == [0, 0]
    assert sorted("Selected 60" in process.said for process in starts) == [False, True]
    answered = [name for part in range(4) for name in pets.answer(slice(part, None, 4), f"{part}.csv")]
    lines = [f"record study {part}.csv" for part in range(4)] + ["select --study study --budget 90"] * 2
    assert [process.wait() for process in [Process(line) for line in lines]] == [0] * 6
    assert Study("study").labels == {name: pets.truth[name] for name in answered}
    assert len(Study("study").pending) == 30
    assert set(Study("study").pending) <= {row["id"] for row in sheet()}


@pytest.fixture(params=["--known own.csv --budget 20", "--from old --budget 60"])
def inheriting(request, alframe, pets):
    """A command that starts a study with 40 labels and asks for 20 more, and those labels."""
    alframe("select pets.csv --study old --budget 40")
    owned = {name: pets.truth[name] for name in pets.answer(path="own.csv", study="old")}
    alframe("record old own.csv")
    return f"select pets.csv --study study {request.param}", owned


def test_a_killed_start_has_all_of_its_inherited_labels_or_is_no_study(alframe, inheriting, snapshot):
    (line, owned), before = inheriting, snapshot("old")
    alframe(line)
    expected = Study("study").pending

    def dying_after(name):
        def prepare():
            write = getattr(Store, name)
            setattr(
                Store,
                name,
                lambda *given, **more: (write(*given, **more), os.kill(os.getpid(), signal.SIGKILL)),
            )

        return prepare

    for name in ("put_models", "add_query", "add_answers", "put_settings", "responses"):
        shutil.rmtree("study")
        assert Process(line, dying_after(name)).wait() == -signal.SIGKILL
        assert "no study" in alframe.refuses("estimate study")
        alframe(line)
        assert (Study("study").labels, Study("study").pending) == (owned, expected)
    assert snapshot("old") == before


def test_two_starts_at_once_inherit_once(inheriting):
    line, owned = inheriting
    starts = [Process(line) for _ in range(2)]
    assert [process.wait() for process in starts] == [0, 0]
    assert sorted("Selected 20" in process.said for process in starts) == [False, True]
    assert (Study("study").labels, len(Study("study").history), len(Study("study").pending)) == (
        owned,
        40,
        20,
    )


def test_of_two_rival_answers_exactly_one_is_acknowledged_and_kept(alframe, pets):
    alframe("select pets.csv --study study --budget 200")
    ids = Study("study").pending
    for part in (ids[:50], ids[50:100], ids[100:]):
        for label in ("cat", "dog"):
            write_labels(f"{label}.csv", dict.fromkeys(part, label))
        processes = {label: Process(f"record study {label}.csv") for label in ("cat", "dog")}
        by_status = {process.wait(): label for label, process in processes.items()}
        assert by_status.keys() == {0, 2}
        assert {Study("study").labels[name] for name in part} == {by_status[0]}


def test_kills_among_named_labellers_keep_answers_marks_and_labels_in_step(alframe, pets):
    chance, study, window, kills = random.Random(0), Study("study"), 0.05, 0
    alframe("select pets.csv --study study --budget 200")
    lines = ["select --study study --labeller a --labeller b --overlap 1"]
    for name in study.pending:  # the two agree, and then one corrects the answer, which withdraws the label
        lines += [f"{name},{label},unsure,{who}" for who, label in (("a", "cat"), ("b", "cat"), ("a", "dog"))]
    expected, done = ([], [], ["cat"], ["cat", ""]), 0
    while kills < 15 or done < 5:
        Path("labels.csv").write_text(f"id,label,mark,labeller\n{lines[done]}\n")
        process = Process("record study labels.csv --correct" if done else lines[0])
        time.sleep(chance.uniform(0, window))
        os.kill(process.pid, signal.SIGKILL)
        status = process.wait()
        assert status in (0, -signal.SIGKILL), process.said
        kills, window = kills + (status != 0), window * (1.3 if status else 0.6)
        with open_store(Path("study")) as store:
            stored, labels = len(store.responses()), [answer.label for answer in store.answers()]
        assert stored == done or (status and stored == done - 1)
        assert labels == expected[3] * (stored // 3) + expected[stored % 3]
        # A kill can leave a hidden temporary file, which is how the real one stays whole.
        assert all(page.read_text().endswith("</html>") for page in Path("study").glob("[!.]*.html"))
        assert all(tasks.read_text().endswith("]") for tasks in Path("study").glob("[!.]*.json"))
        done += status == 0


def test_named_labellers_at_once_all_have_their_turn(alframe, pets):
    alframe("select pets.csv --study study --budget 30 --labeller a --labeller b --overlap 1")
    ids = Study("study").pending
    write_labels("a.csv", dict.fromkeys(ids, "cat"))
    write_labels("b.csv", dict.fromkeys(ids, "cat") | dict.fromkeys(ids[:10], "dog"))
    lines = [f"record study {name}.csv --labeller {name}" for name in "ab"] + [
        "select --study study --budget 40"
    ]
    assert [process.wait() for process in [Process(line) for line in lines]] == [0] * 3
    assert Study("study").labels == dict.fromkeys(ids[10:], "cat")
    assert pd.read_csv("study/disagreements.csv")["id"].tolist() == ids[:10]
    assert len(json.loads(Path("study/label_studio_tasks-a.json").read_text())) == 10


def test_a_page_that_cannot_be_refreshed_loses_no_label(alframe, pets):
    alframe("select pets.csv --study study --budget 20")
    Path("study/to_label.html").unlink()
    Path("study/to_label.html").mkdir()
    pets.answer(slice(5))
    assert "not up to date: cannot write" in alframe("record study labels.csv")
    assert len(Study("study").labels) == 5


def test_a_sheet_that_could_not_be_written_comes_with_the_next_select(alframe, pets, sheet):
    Path("study/to_label.html").mkdir(parents=True)
    assert "cannot write" in alframe.refuses("select pets.csv --study study --budget 20")
    Path("study/to_label.html").rmdir()
    alframe("select --study study")
    assert [row["id"] for row in sheet()] == Study("study").pending


def test_the_draws_are_stored_and_not_replayed_from_the_seed(alframe, pets):
    alframe("select pets.csv --study study --budget 40")
    pets.answer()
    alframe("record study labels.csv")
    before = Study("study").estimate().to_dict()
    sql("UPDATE documents SET json = json_set(json, '$.seed', 99) WHERE name = 'settings'")
    assert Study("study").estimate().to_dict() == before | {"seed": 99}
    assert_ends_as_an_unbroken_run(alframe, pets, 80)


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda: sql("PRAGMA user_version = 4"), "from a newer alframe: its format is version 4"),
        (lambda: sql("PRAGMA application_id = 0"), "is not a study"),
        (lambda: sql("UPDATE arrays SET data = zeroblob(200)"), "checksum"),
        (lambda: shutil.copy("pets.csv", "study/study.sqlite"), "damaged, or is not a study"),
        (lambda: os.truncate("study/study.sqlite", 20_000), "damaged"),
    ],
)
def test_a_newer_or_damaged_study_is_refused_and_left_alone(alframe, pets, snapshot, harm, words):
    alframe("select pets.csv --study study --budget 10")
    harm()
    before = snapshot()
    for line in ("estimate study", "select pets.csv --study study --budget 20"):
        assert words in alframe.refuses(line)
    assert snapshot() == before
