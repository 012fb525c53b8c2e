"""What lm_eval's results_*.json says of a run, and the scores that are no plain means."""

import json
import math
from pathlib import Path

import pytest

from alframe import Study

FIRST, SECOND = "2026-03-01T10-00-00.000001", "2026-03-02T10-00-00.000002"
HITS = [float(place % 4 > 0) for place in range(20)]


def write(folder, scores=HITS, task="quiz", time=FIRST, metric="acc", line=lambda place: {}, **summary):
    Path(folder).mkdir(parents=True, exist_ok=True)
    lines = [
        {"doc_id": place, "doc": {"q": place}, "doc_hash": str(place), "filter": "none", metric: score}
        | line(place)
        for place, score in enumerate(scores)
    ]
    text = "".join(
        json.dumps({key: one for key, one in found.items() if one is not ...}) + "\n" for found in lines
    )
    with Path(folder, f"samples_{task}_{time}.jsonl").open("a") as file:
        file.write(text)
    if summary:
        summary = {key.replace("n_", "n-"): value for key, value in summary.items()}
        Path(folder, f"run_{time}.json").write_text(json.dumps(summary))


def census(alframe, flags=""):
    alframe(f"select logs --study s {flags}")
    alframe("record s new")
    return Study("s").estimate().result.value


@pytest.mark.parametrize(
    ("summary", "message"),
    [
        ({"n_samples": {"quiz": {"original": 400}}}, "has 20 of 400 documents"),
        ({"config": {"limit": 20.0}}, "was run with --limit 20"),
        ({"results": {"quiz": {"acc,none": 1.0}}}, "is not the mean"),
        (
            {"configs": {"quiz": {"metric_list": [{"metric": "acc", "aggregation": "median"}]}}},
            "is not the mean",
        ),
        ({"n_shot": {"quiz": 0}}, "run with 5 shots"),
    ],
)
def test_earlier_runs_that_do_not_give_the_tasks_score_are_refused(alframe, summary, message):
    write("logs/a", n_shot={"quiz": 5})
    write("logs/b", **summary)
    assert message in alframe("select logs --study s", 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_name": "org/small"}, "has the name 'org/small'"),
        ({"config": {"model_args": "pretrained=org/large,revision=step9"}}, "has the revision 'step9'"),
        ({"chat_template_sha": "abc"}, "has the chat template"),
        ({"n_shot": {"quiz": 0}}, "with 0 shots, but the earlier models had 5"),
    ],
)
def test_a_study_keeps_to_one_model_and_its_settings(alframe, change, message):
    run = {"model_name": "org/large", "config": {"model_args": {"pretrained": "org/large", "token": "hush"}}}
    write("logs/a", n_shot={"quiz": 5})
    alframe("select logs --study s --budget 10")
    write("new", **run)
    alframe("record s new")
    alframe("select --study s --budget 20")
    write("other", time=SECOND, **run | change)
    assert message in alframe("record s other", 2)
    write("moved", time=SECOND, **run)
    assert "Recorded 10 new labels" in alframe("record s moved")
    assert b"hush" not in Path("s/study.sqlite").read_bytes()


@pytest.mark.parametrize(
    ("metric", "scores", "reported", "expected"),
    [
        ("4096", [1.0, 0.0, 1.0, -1.0] * 5, None, 2 / 3),
        ("needle", [1.0, 0.0, 1.0, -1.0] * 5, 2 / 3, 2 / 3),
        ("tone", [1.0, 0.0, 1.0, -1.0] * 5, 1 / 4, 1 / 4),
        ("rouge", [0.5, math.nan, 1e-7, 1.0] * 5, 1.5 / 3, 1.5 / 3),
        ("rules", [[True], [True, False, False]] * 10, None, 2 / 4),
    ],
)
def test_every_document_gives_the_harnesss_own_figure(alframe, metric, scores, reported, expected):
    for folder in ("logs/a", "new"):
        write(folder, scores, metric=metric, results={"quiz": {f"{metric},none": reported}})
    assert census(alframe) == pytest.approx(expected)


def test_images_do_not_make_a_document_another(alframe):
    for run, folder in enumerate(("logs/a", "logs/b", "new")):
        image = "ab" * 32 if folder == "new" else f"<PIL.Image.Image image mode=RGB size=8x8 at 0x7F{run}>"
        write(
            folder, line=lambda place, image=image: {"doc": {"q": place, "image": image}, "doc_hash": image}
        )
    assert census(alframe) == 0.75


def test_a_log_that_names_no_filters_has_those_of_its_summary_in_turn(alframe):
    filters = {"quiz": {"filter_list": [{"name": "strict"}, {"name": "loose"}]}}
    for scores in ([0.0] * 20, HITS):
        write("logs/old", scores, line=lambda place: {"filter": ...}, configs=filters)
        write("new", scores, line=lambda place: {"filter": ...}, configs=filters)
    write("logs/recent", line=lambda place: {"filter": "loose"})
    assert census(alframe, "--score acc,loose") == 0.75


def test_a_log_without_a_time_keeps_its_tasks_whole_name(alframe):
    write("logs/a", task="arc", time="easy")
    assert "--tasks arc_easy " in alframe("select logs --study s")


def test_the_command_runs_a_group_as_a_group_and_other_tasks_with_their_shots(alframe):
    run = {"group_subtasks": {"suite": ["inner", "suite::rare"], "inner": ["sums", "maps"], "quiz": []}}
    run["n_shot"] = {"sums": 5, "maps": 2, "suite::rare": 0, "quiz": 3}
    run["n_samples"] = {task: {"original": 20} for task in run["n_shot"]}
    for task in ("sums", "suite::rare", "quiz"):
        write("logs/a", task=task, **run)
    said = alframe("select logs --study s --budget 15")
    assert "--tasks suite --samples" in said and "--tasks quiz --num_fewshot 3 --samples" in said
    one, several = (
        json.loads(Path("s", name).read_text()) for name in ("samples.json", "samples_8_gpus.json")
    )
    assert (len(one["maps"]), sum(map(len, one.values()))) == (1, 16)
    assert all(len(several[task]) >= 8 and {*several[task]} >= {*one[task]} for task in run["n_shot"])
    assert "s/samples_8_gpus.json" in said
