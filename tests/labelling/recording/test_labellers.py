"""Named labellers: their shares, their agreement, and disagreements that wait for a decision."""

import itertools
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

from alframe import InputError
from alframe.labelling import Study
from alframe.labelling.recording.progress import Agreement
from alframe.labelling.recording.team import assign

TEAM = "--labeller ann --labeller bo"


def read(name):
    return pd.read_csv(f"study/{name}.csv", dtype=str)


def fill(name, labels):
    sheet = read(name)
    sheet.assign(label=sheet["id"].map(labels)).to_csv(f"study/{name}.csv", index=False)
    return f"study/{name}.csv"


@pytest.mark.parametrize(("count", "overlap"), [(2, 0), (2, 0.5), (3, 0.2), (3, 1), (5, 0.3)])
def test_rows_are_dealt_evenly_and_every_pair_overlaps(count, overlap):
    dealt = list(itertools.islice(assign("abcde"[:count], overlap), 200))
    loads = Counter(name for names in dealt for name in names).values()
    pairs = [frozenset(names) for names in dealt if len(set(names)) == 2]
    assert len(loads) == count
    assert max(loads) - min(loads) <= 2
    assert len(pairs) == 200 * overlap
    assert len(set(pairs)) == (count * (count - 1) // 2 if overlap else 0)


@pytest.mark.parametrize(("quantities", "alpha"), [(False, 0.743), (True, 0.849)])
def test_alpha_is_that_of_krippendorffs_worked_example(quantities, alpha):
    """Computing Krippendorff's Alpha-Reliability (2011): four observers, with gaps."""
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11"]
    assert Agreement.of(units, quantities) == Agreement(11, 8, pytest.approx(alpha, abs=5e-4))
    assert Agreement.of(["11", "11"], quantities).alpha is None


def test_split_work_gives_the_estimate_of_one_labeller_once_disagreements_are_decided(alframe, pets):
    said = alframe(f"select pets.csv --study study --budget 40 {TEAM} --overlap 0.25")
    assert "For ann, 25 rows" in said
    ann, bo = (list(read(f"to_label-{name}")["id"]) for name in ("ann", "bo"))
    shared = [name for name in ann if name in bo]
    assert (len(shared), len({*ann, *bo})) == (10, 40)

    alframe(f"record study {fill('to_label-ann', pets.truth)}")
    assert Study("study").labels.keys() == set(ann) - set(shared)
    wrong = {name: "cat" if pets.truth[name] == "dog" else "dog" for name in shared[:3]}
    said = alframe(f"record study {fill('to_label-bo', pets.truth | wrong)}")
    assert "agree on 7 of 10 shared rows" in said
    assert "disagreements.csv" in said
    found = alframe.json("estimate study")
    assert (found["pending"], found["agreement"]["agreed"]) == (3, 7)
    assert found["disagreements"] == {name: {"ann": pets.truth[name], "bo": wrong[name]} for name in wrong}

    alframe(f"record study {fill('disagreements', pets.truth)}")
    assert not Path("study/disagreements.csv").exists()
    alframe("record study study/to_label-bo.csv")  # a decision stands
    alone = Study("alone")
    alone.record({name: pets.truth[name] for name in alone.select("pets.csv", 40).pending})
    assert alframe.json("estimate study") == alone.estimate().to_dict() | {"agreement": found["agreement"]}


@pytest.fixture
def both(pets):
    """A study in which ann and bo each get all of four rows."""
    Study("study").select("pets.csv", 4, labellers=["ann", "bo"], overlap=1)
    return Study("study")


def test_a_correction_can_start_a_disagreement_or_end_one(both):
    name = both.pending[0]
    both.record({name: "cat"}, labeller="ann")
    both.record({name: "cat"}, labeller="Bo")
    assert both.labels == {name: "cat"}
    with pytest.raises(InputError, match="only --correct replaces"):
        both.record({name: "dog"}, labeller="ann")
    both.record({name: "dog"}, labeller="ann", correct=True)
    assert (both.labels, both.estimate().labels, list(read("disagreements")["id"])) == ({}, 0, [name])
    both.record({name: "dog"}, labeller="bo", correct=True)
    assert both.labels == {name: "dog"}


def test_the_owners_label_stands_whenever_it_was_given(pets):
    study = Study("study")
    early, late = study.select("pets.csv", 2).pending
    study.record({early: "cat"})
    study.select(labellers=["ann", "bo"], overlap=1)
    assert not Path("study/to_label.csv").exists()
    study.record({late: "cat"})
    for labeller in ("ann", "bo"):
        study.record({early: "dog", late: "dog"}, labeller=labeller)
    assert study.labels == {early: "cat", late: "cat"}


def test_when_a_labeller_leaves_one_answer_is_enough_and_their_sheet_is_not_lost(both, pets):
    ids = both.pending
    both.record({ids[0]: "cat"}, labeller="ann")
    sheet = fill("to_label-bo", {ids[1]: "dog"})
    with pytest.raises(InputError, match=r"to_label-bo\.csv holds 1 unrecorded answer"):
        both.select(labellers=["ann"])
    both.record(sheet)
    assert both.select(labellers=["ann"]).awaited == {"ann": 2}
    assert both.labels == {ids[0]: "cat", ids[1]: "dog"}


def test_a_half_filled_sheet_of_decisions_is_not_overwritten(both):
    ids = both.pending
    both.record(dict.fromkeys(ids, "cat"), labeller="ann")
    both.record({ids[0]: "dog"}, labeller="bo")
    sheet = fill("disagreements", {ids[0]: "bird"})
    assert "1 unrecorded answer" in both.record({ids[1]: "dog"}, labeller="bo").notes[0]
    both.record(sheet)
    assert (both.labels, list(read("disagreements")["id"])) == ({ids[0]: "bird"}, [ids[1]])


def test_instructions_and_descriptions_go_beside_the_sheet_and_to_label_studio(alframe, pets):
    Path("guide.txt").write_text("\ufeffName the pet.\r\nCafés count.", encoding="utf-8")
    alframe("select pets.csv --study study --budget 3 --instructions-file guide.txt --describe Cat purrs")
    alframe("select --study study --describe dog barks")
    text = Path("study/to_label_instructions.txt").read_text(encoding="utf-8")
    assert text == "Name the pet.\nCafés count.\n\ncat: purrs\ndog: barks\n"
    config = Path("study/label_studio_config.xml").read_text(encoding="utf-8")
    assert 'value="Cafés count."' in config
    assert '<Choice value="cat" hint="purrs"' in config


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("select --study study --overlap 20", "from 0 to 1"),
        ("select --study study --labeller ann --overlap 0.2", "two labellers or more"),
        ("select --study study --labeller ann --labeller Ann", "named twice"),
        ("select --study study --labeller ann,bo", "repeat --labeller"),
        ("select --study study --labeller ../ann", "letters, digits"),
        ("select --study study --describe fox sly", "no answer 'fox' to describe"),
        ("select --study study --instructions guide.txt", "--instructions-file"),
        ("select --study study --instructions-file absent.txt", "cannot read absent.txt"),
        ("select --study study --step 0.5", "needs --metric mean"),
        ("record study study/to_label-ann.csv --labeller cy", "'cy' is not one of 'ann', 'bo'"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(alframe, both, snapshot, line, words):
    before = snapshot()
    assert words in alframe.refuses(line)
    assert snapshot() == before
