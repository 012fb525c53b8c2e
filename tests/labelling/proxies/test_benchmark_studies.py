import json
from pathlib import Path

import numpy as np
import pytest

from alframe import Pool, Study, evaluate
from alframe.tables.harness import read_log

START = "select logs --study s --score acc --budget 30"


def chosen():
    return json.loads(Path("s/samples.json").read_text())


def edit(pattern, change):
    (path,) = Path().glob(pattern)
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    path.write_text("".join(json.dumps(line) + "\n" for line in change(lines) or lines))


def test_three_commands_give_a_new_models_score(alframe, lm_eval, logs):
    said = alframe(START)
    assert "--tasks capital_cities,sums --samples s/samples.json --log_samples" in said
    assert all(places == sorted(places) for places in chosen().values())
    assert sorted(path.name for path in Path("s").iterdir()) == ["samples.json", "study.sqlite"]
    new = lm_eval("s/logs/new", 0.6, chosen())
    assert "Recorded 30 new labels" in alframe("record s s/logs")
    found = json.loads(alframe("estimate s --json --by task"))

    ids = sorted(new, key=lambda name: name.partition("/")[0])
    pool, right = (
        Pool(proxies=[[model[name] for model in logs] for name in ids]),
        np.array([*map(new.get, ids)]),
    )
    expected = evaluate(pool, lambda rows: right[rows], 30, metric="mean", bounds=(0, 1), seed=0)
    assert (found["value"], found["high"]) == pytest.approx((expected.value, expected.high))
    assert set(found["groups"]) == {"sums", "capital_cities"}
    opening = f"The score of the model “new” on “capital_cities” and “sums” is about {expected.value:.0%}"
    assert opening in Path("s/report.html").read_text(encoding="utf-8")


def test_a_top_up_asks_only_for_new_documents_and_ends_at_the_full_score(alframe, lm_eval, logs):
    alframe(START)
    lm_eval("new", 0.6, chosen())
    alframe("record s new")
    alframe("select --study s --budget 120")
    assert sum(map(len, chosen().values())) == 90
    new = lm_eval("new", 0.6, chosen(), time="2025-02-02T00-00-00")
    assert "90 new labels, 30 already on record" in alframe("record s new")
    assert Study("s").estimate().result.value == pytest.approx(np.mean([*new.values()]))


def test_a_whole_run_gives_only_what_was_asked_and_another_folder_is_refused(alframe, lm_eval, logs):
    alframe(START)
    assert "Left out 90 documents" in alframe("record s logs/model-0")
    assert Study("s").labels == {name: str(logs[0][name]) for name in Study("s").labels}
    lm_eval("again", -1)
    assert "other logs have 'model-0'" in alframe("record s again", 2)
    assert "several models" in alframe("record s logs", 2)


def test_a_model_that_lacks_a_task_is_a_gap(alframe, logs):
    next(Path("logs/model-3").glob("*sums*")).unlink()
    assert "from 9 models" in alframe(START)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda lines: [lines[at].update(doc_hash="x") for at in (40, 5)] and None,
            "line 6: document 5 of sums",
        ),
        (lambda lines: lines[:10], "lacks document 10 of sums"),
        (lambda lines: lines + lines[:1], "line 71: document 0 is also on line 1"),
        (lambda lines: lines[2].update(acc=float("inf")), "line 3: the acc of sums/2 is infinite"),
        (lambda lines: [*lines, [1]], "line 71: not a document"),
    ],
)
def test_earlier_logs_that_differ_are_refused_at_the_first_difference(alframe, logs, change, message):
    edit("logs/model-4/*sums*", change)
    said = alframe(START, 2)
    assert "model-4" in said and message in said
    assert not Path("s").exists()


def test_answers_to_other_documents_are_refused(alframe, lm_eval, logs):
    alframe(START)
    lm_eval("new", 0, chosen())
    edit("new/*sums*", lambda lines: lines[1].update(doc_hash="x"))
    assert f"line 2: the document 'sums/{chosen()['sums'][1]}' is not" in alframe("record s new", 2)
    assert not Study("s").labels


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "has the scores 'acc', 'acc_norm': choose one, as in --score acc"),
        ("--score f1", "figure for 'f1' is not the mean"),
        ("--score bleu", "lacks the score 'bleu'"),
        ("--metric accuracy", "say --score"),
        ("--score acc --labeller ann", "has no labellers"),
    ],
)
def test_what_a_benchmark_cannot_do_is_refused(alframe, logs, flags, message):
    assert message in alframe(f"select logs --study s {flags}", 2)


def test_a_run_without_log_samples_is_told_so(alframe, logs):
    alframe(START)
    Path("s/logs/new").mkdir(parents=True)
    assert "as lm_eval writes with --log_samples" in alframe("record s s/logs", 2)


def test_a_filter_is_chosen_with_its_metric(tmp_path):
    path = tmp_path / "samples_gsm8k_2025-01-01T00-00-00.jsonl"
    lines = [
        {"doc_id": 0, "filter": name, "exact_match": score} for name, score in (("strict", 0), ("loose", 1))
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    assert read_log(path, ["exact_match,loose"]).documents["gsm8k/0"].score.total == 1


def test_a_log_from_before_doc_hash_matches_a_later_one(alframe, logs):
    edit("logs/model-4/*sums*", lambda lines: [line.pop("doc_hash") for line in lines] and None)
    alframe(START)
