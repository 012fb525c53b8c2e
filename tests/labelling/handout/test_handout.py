"""What a study shows its labellers and its owner, and the files that it must leave alone."""

from pathlib import Path

import pandas as pd
import pytest

from alframe import Study

TEAM = "--labeller ann --labeller bo --overlap 1"
PROMPTS, REPLIES = ([f"{word} {row}" for row in range(40)] for word in ("question", "reply"))


@pytest.mark.parametrize(
    "name",
    [
        "to_label.csv",
        "to_label.html",
        "label_studio_tasks.json",
        "label_studio_config.xml",
        "to_label_instructions.txt",
    ],
)
def test_a_file_of_the_users_own_is_never_replaced(alframe, pets, name):
    Path("study").mkdir()
    Path("study", name).write_text("id,label\nmine,\n")
    assert name in alframe.refuses("select pets.csv --study study --budget 5 --instructions Look.")
    assert Path("study", name).read_text() == "id,label\nmine,\n"
    Path("study", name).unlink()
    assert "5 pending" in alframe("select pets.csv --study study --budget 5")


def test_files_that_the_study_does_not_need_or_can_write_elsewhere_stay(alframe, pets):
    Path("study").mkdir()
    mine = [
        Path("study", name) for name in ("to_label_instructions.txt", "disagreements.html", "report.html")
    ]
    for path in mine:
        path.write_text("mine")
    alframe("select pets.csv --study study --budget 5")
    pets.answer()
    alframe("record study labels.csv")
    for _ in range(2):
        assert "report.1.html" in alframe("estimate study")
    assert [path.read_text() for path in mine] == ["mine"] * 3


def test_an_edited_config_stays_over_a_top_up_and_is_refused_once_it_is_out_of_date(alframe, pets):
    alframe("select pets.csv --study study --budget 5")
    (config := Path("study/label_studio_config.xml")).write_text("<View>mine</View>")
    alframe("select --study study --budget 9")
    assert config.name in alframe.refuses("select --study study --add-class fox")
    assert config.read_text() == "<View>mine</View>"


@pytest.mark.parametrize(
    ("columns", "shown"),
    [
        ({"source": ["ours", "theirs"] * 20, "response": REPLIES}, ["response"]),
        ({"prediction": ["PASS", "FAIL"] * 20, "response": REPLIES}, ["response"]),
        ({"output": [row / 40 for row in range(40)], "response": REPLIES}, ["response"]),
        ({"source": PROMPTS, "prediction": REPLIES}, ["source", "prediction"]),
        ({"answer": ["yes", "no"] * 20}, ["answer"]),
    ],
)
def test_raters_see_no_system_or_verdict_unasked_and_select_says_what_they_see(sheet, columns, shown):
    said = Study("study").select(pd.DataFrame({"prompt": PROMPTS, **columns}), 5, bounds=(1, 5)).understood
    assert list(sheet()[0])[2:-1] == ["prompt", *shown]
    assert f"Labellers see {', '.join(map(repr, ['prompt', *shown]))}." in said[-1]


def test_no_name_sends_the_terminal_an_escape(alframe, pets):
    study, escape = "a\x1b[2J", "\x1b]0;title\x07"
    pets.frame.assign(site=escape).to_csv("pets.csv", index=False)
    said = alframe(f"select pets.csv --study {study} --budget 5 --add-class {escape}")
    Study(study).record(dict.fromkeys(Study(study).pending, "cat"))
    said += str(Study(study).record({next(iter(Study(study).labels)): escape}, correct=True))
    said += alframe(f"estimate {study} --by site") + alframe.refuses(f"record {study} {escape}.csv")
    assert "\\x1b]0;title" in said and "\x1b" not in said
