"""Ratings, preferences, sets and counts: in a sheet, on the page and in Label Studio."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

from alframe import InputError, Study

ROWS = 40
SCORES = np.resize([1, 1, 0.5, 0, 1], ROWS)  # of the column called new; their mean is 0.7
WORDS = {1: ("good", "poor"), 0.5: ("fair", "fair too"), 0: ("poor", "good")}
PAIR = "select rows.csv --study study --pair new old"
TAGS = "select tags.csv --study study --multilabel"


@pytest.fixture(autouse=True)
def files(scratch):
    new, old = zip(*(WORDS[score] for score in SCORES), strict=True)
    prompts = [f"question {row}" for row in range(ROWS)]
    pd.DataFrame({"response": "Yes.", "prompt": prompts, "new": new, "old": old}).to_csv("rows.csv")
    pd.DataFrame(np.eye(3), columns=["prob_cat", "prob_dog", "prob_sea lion"]).to_csv("tags.csv")


def better(left, right):
    return "left" if left == "good" else "right" if right == "good" else "tie"


def recorded():
    return [answer.label for answer in Study("study").history]


def config():
    return ElementTree.parse("study/label_studio_config.xml")


def export(answer):
    """Every task, answered from its data."""
    tasks = json.loads(Path("study/label_studio_tasks.json").read_text())
    for task in tasks:
        task["annotations"] = [{"result": [{"from_name": "label", "value": answer(task["data"])}]}]
    Path("export.json").write_text(json.dumps(tasks))
    return "export.json"


def assert_sides_are_undone():
    labels = Study("study").labels
    assert [float(labels[str(row)]) for row in range(ROWS)] == SCORES.tolist()


def test_a_sheet_has_a_pair_on_random_sides_and_the_estimate_is_the_win_rate(alframe):
    assert "win rate of 'new' over 'old'" in alframe(f"{PAIR} --show prompt")
    assert "left or right" in Path("study/to_label_instructions.txt").read_text()
    sheet = pd.read_csv("study/to_label.csv")
    assert [*sheet][:5] == ["id", "label", "prompt", "left", "right"]
    assert {*sheet["left"][SCORES[sheet["id"]] == 1]} == {"good", "poor"}
    sheet.assign(label=[*map(better, sheet["left"], sheet["right"])]).to_csv("back.csv", index=False)
    alframe("record study back.csv")
    assert_sides_are_undone()
    assert alframe.json("estimate study")["value"] == pytest.approx(0.7)
    assert "win rate of 'new' over 'old'" in alframe("estimate study")


def test_a_pair_on_the_page(alframe, visit, save):
    alframe(PAIR)
    page = visit("study/to_label.html")
    assert page.locator("#item .title").all_inner_texts() == ["prompt", "response", "left", "right"]
    for _ in range(ROWS):
        side = better(*page.evaluate("[...document.querySelectorAll('.sides .text')].map(s => s.innerText)"))
        page.keyboard.press({"left": "1", "tie": "2", "right": "3"}[side])
    Study("study").record(save(page))
    assert_sides_are_undone()
    assert Study("study").record(save(visit("study/to_label.html"))).repeated == ROWS


def test_a_pair_in_label_studio(alframe):
    alframe(PAIR)
    assert [tag.get("value") for tag in config().findall("View/View/Text")] == ["$left", "$right"]
    Study("study").record(export(lambda data: {"choices": [better(data["left"], data["right"])]}))
    assert_sides_are_undone()


def test_a_table_with_no_sides_names_the_better_column_or_scores_the_first(alframe, sheet):
    alframe(PAIR)
    Study("study").record({0: "New", 1: "old", 2: 0.5, 3: 1})
    assert recorded() == ["1.0", "0.0", "0.5", "1.0"]
    pd.DataFrame(sheet()[:1]).assign(label=1).to_csv("back.csv", index=False)  # 1 may mean the left here
    assert "line 2: the label '1' is not one of 'left'" in alframe.refuses("record study back.csv")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--pair new New", "two different columns"),
        ("--pair new best", "no column 'best' to compare"),
        ("--pair left right", "rename the pair's columns"),
        ("--pair new old --bounds 1 5", "leave out the metric and bounds"),
        ("--bounds 1 5 --step 3", "do not lead from 1 to 5"),
    ],
)
def test_settings_that_do_not_fit_leave_no_study(alframe, flags, words):
    assert words in alframe.refuses(f"select rows.csv --study study {flags}")
    assert not Path("study").exists()


def test_sides_from_elsewhere_are_refused_since_each_study_has_its_own(alframe):
    Path("known.csv").write_text("id,label\n0,new\n2,tie\n3,left\n")
    assert "line 4: the label 'left' is not one of 'tie'" in alframe.refuses(f"{PAIR} --known known.csv")


def test_a_pair_cannot_be_turned_round_later(alframe):
    alframe(f"{PAIR} --budget 5")
    assert "5 new rows" in alframe("select --study study --pair NEW old --budget 10")
    assert "cannot change" in alframe.refuses("select --study study --pair old new")


@pytest.mark.parametrize(
    ("flags", "keys", "ratings"),
    [
        ("1 5", "5" + "6\b" + "4.5\b" + "1", [5, 1]),
        ("1 5 --step 0.5", "4,5" + "4\n" + "5", [4.5, 4, 5]),
        ("-2 10", "10" + "-2" + "1\n", [10, -2, 1]),
        ("0 100", "101\n\b\b\b" + "0\n" + "72.5\n", [0, 72.5]),
    ],
)
def test_a_rating_is_typed_as_itself(alframe, visit, save, flags, keys, ratings):
    alframe(f"select rows.csv --study study --budget 5 --bounds {flags}")
    page = visit("study/to_label.html")
    assert page.locator("#item .title").all_inner_texts() == ["prompt", "response"]
    for key in keys:
        page.keyboard.press({"\b": "Backspace"}.get(key, key))
    Study("study").record(save(page))
    assert [*map(float, recorded())] == ratings


def test_label_studio_has_a_key_for_each_rating(alframe):
    alframe("select rows.csv --study study --budget 2 --bounds 1 3 --describe 3 faultless")
    assert [tag.get("value") for tag in config().iter("Header")] == ["prompt", "response"]
    assert [(tag.get("value"), tag.get("hotkey")) for tag in config().iter("Choice")] == [
        (point, point) for point in "123"
    ]
    Study("study").record(export(lambda data: {"choices": ["3"]}))
    assert recorded() == ["3.0", "3.0"]


def test_a_rating_out_of_bounds_is_refused_with_its_line(alframe):
    alframe("select rows.csv --study study --bounds 1 5")
    Path("back.csv").write_text("id,label\n0,5\n1,\n2,6\n3,0.5\n")
    said = alframe.refuses("record study back.csv")
    assert "line 4: the label '6' is outside the bounds, 1 to 5 (1 more at line 5)" in said
    assert not recorded()


def test_per_cent_is_no_fraction_of_one_on_a_longer_scale(alframe):
    alframe("select rows.csv --study study --bounds 0 100")
    with pytest.raises(InputError, match="'80%' as a plain number from 0 to 100"):
        Study("study").record({0: "80%"})


def test_sets_are_ticked_on_the_page_and_no_tick_vanishes(alframe, visit, save):
    alframe(TAGS)
    page = visit("study/to_label.html")
    page.keyboard.type("321" + "2\n" + "\n4" + "2")
    page.reload()
    assert page.inner_text("#status") == "dog not entered"
    saved = save(page)
    page.click("#back")
    page.keyboard.press("2")
    assert page.inner_text("#status") == "dog, (none) not entered"
    Study("study").record(saved)
    assert recorded() == ["cat|sea lion", "(none)", "dog"]


@pytest.mark.parametrize(
    "cells",
    [
        ["Sea lion | cat", "none", "dog"],
        ["cat, sea lion", "(none)", "dog;"],
        [["cat", "sea lion"], [], ["dog"]],
        [[1, 0, 1], [0, 0, 0], [0, 1, 0]],
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_sets_as_people_and_programs_write_them(alframe, cells, suffix):
    alframe(TAGS)
    frame, path = pd.DataFrame({"id": range(3), "label": cells}), f"back.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{suffix}")(path, index=False)
    Study("study").record(path)
    assert recorded() == ["cat|sea lion", "(none)", "dog"]


def test_sets_from_python_and_label_studio(alframe):
    alframe(TAGS)
    assert config().find("Choices").get("choice") == "multiple"
    Study("study").record(export(lambda data: {"choices": ["dog", "cat"]}))
    assert recorded() == ["cat|dog"] * 3
    Study("study").record({0: torch.tensor([0.0, 0, 1]), 1: set(), 2: [np.str_("dog")]}, correct=True)
    assert recorded()[3:] == ["sea lion", "(none)", "dog"]
    for label in ("cat|(none)", "cat|fox", "1 0"):
        with pytest.raises(InputError, match="is not a set of the classes"):
            Study("study").record({0: label})


@pytest.mark.parametrize(
    ("metric", "keys", "labels"),
    [
        ("ratio", "3/10\n2 of 7\n5\n 8\n", ["3 of 10", "2 of 7", "5 of 8"]),
        ("entity_f1", "3 0\n, 1\n", ["3 0 1"]),
    ],
)
def test_counts_are_typed_on_the_page(alframe, visit, save, metric, keys, labels):
    alframe(f"select rows.csv --study study --budget 5 --metric {metric}")
    page = visit("study/to_label.html")
    assert page.inner_text("#fault").endswith(labels[0])
    page.keyboard.type(keys)
    Study("study").record(save(page))
    assert recorded() == labels


@pytest.mark.parametrize(
    ("metric", "cell"),
    [("ratio", "10-Mar"), ("ratio", "3,10"), ("ratio", "-1 of 2"), ("entity_f1", "3/1/2002")],
)
def test_counts_that_a_spreadsheet_took_for_a_date_or_a_number_are_refused(alframe, metric, cell):
    alframe(f"select rows.csv --study study --metric {metric}")
    with pytest.raises(InputError, match="which a spreadsheet does not take for a date"):
        Study("study").record({0: cell})
