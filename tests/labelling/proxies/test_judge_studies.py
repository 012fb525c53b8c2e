import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alframe import Pool, Study, evaluate

START = "select scores.csv --study s --metric mean --proxy judge --proxy loss --bounds 1 5 --budget 60"


@pytest.fixture
def ratings(alframe):
    """scores.csv has a generous judge on the ratings' scale, and a reversed one with gaps."""
    quality, noise, other = np.random.default_rng(0).normal(size=(3, 300)).round(3)
    quality[::3] += 1.5
    table = pd.DataFrame({"id": range(300), "prompt": "Why?", "response": "Because."})
    table["system"] = np.where(table.id % 3, "old", "new")
    table["judge"] = (3.5 + quality + 0.4 * noise).round().clip(1, 5)
    table["loss"] = np.where(table.id % 7, (-40 * (quality + other)).round(), np.nan)
    table.to_csv("scores.csv", index=False)
    return (2.5 + quality).round().clip(1, 5)


def rate(ratings):
    Study("s").record({name: ratings[int(name)] for name in Study("s").pending})


def test_a_study_gives_what_evaluate_gives_and_ranks_the_systems(alframe, ratings):
    assert "The proxies are 'judge', 'loss'." in alframe(START)
    assert list(pd.read_csv("s/to_label.csv")) == ["id", "label", "prompt", "response", "alframe_study"]
    rate(ratings)
    alframe("select --study s --budget 90")
    rate(ratings)
    found = json.loads(alframe("estimate s --json --by system"))
    pool = Pool(proxies=pd.read_csv("scores.csv")[["judge", "loss"]])
    expected = evaluate(pool, lambda rows: ratings[rows], 90, metric="mean", bounds=(1, 5), seed=0)
    assert (found["value"], found["low"]) == pytest.approx((expected.value, expected.low))
    assert list(found["groups"]) == ["new", "old"]
    assert found["groups"]["new"]["low"] < ratings[::3].mean() < found["groups"]["new"]["high"]


def test_with_every_row_rated_a_judges_figures_are_the_pools(alframe, ratings):
    alframe(START.replace("60", "300"))
    rate(ratings)
    table, (judge, loss) = pd.read_csv("scores.csv"), Study("s").estimate().judges
    gaps = table.judge - ratings
    assert (judge.name, judge.bias, judge.mae) == (
        "judge",
        pytest.approx(gaps.mean()),
        pytest.approx(gaps.abs().mean()),
    )
    assert (loss.bias, loss.correlation) == (None, pytest.approx(table.loss.corr(pd.Series(ratings))))
    assert f"is off by {gaps.mean():+.3g}" in alframe("estimate s")


def test_verdicts_in_words_and_a_record_of_judges_are_read(alframe):
    verdicts = [True, False, None, "Yes", "no", 0.5]
    lines = [json.dumps({"id": row, "judges": {"a": one, "b": row}}) for row, one in enumerate(verdicts)]
    Path("scores.jsonl").write_text("\n".join(lines))
    alframe("select scores.jsonl --study s --proxy judges --bounds 0 1")
    rate([1, 0, 1, 1, 0, 0])
    found = json.loads(alframe("estimate s --json"))["judges"]
    assert (found["judges.a"]["mean"], found["judges.b"]["mean"]) == (0.5, None)


@pytest.mark.parametrize(
    ("cell", "flags", "message"),
    [
        ("3", "--bounds 1 5 --proxy jugde", "no column 'jugde' for a proxy: it has 'id', 'judge'"),
        ("good", "--bounds 1 5 --proxy judge", "line 3: judge 'good' is not a number"),
        ("inf", "--bounds 1 5 --proxy judge", "line 3: judge 'inf' is not finite"),
        ("3", "--bounds 1 5 --proxy blank", "the proxy 'blank' has no scores"),
        ("3", "--proxy judge", "say --metric mean --bounds"),
        ("3", "--bounds 1 5 --score judge", "a column of scores is a --proxy"),
    ],
)
def test_a_bad_proxy_is_refused_before_there_is_a_study(alframe, cell, flags, message):
    Path("scores.csv").write_text(f"id,judge,blank\na,1,\nb,{cell},\n")
    assert message in alframe(f"select scores.csv --study s {flags}", 2)
    assert not Path("s").exists()


def test_the_proxies_cannot_change(alframe, ratings):
    alframe(START)
    assert "not the predictions" in alframe(START.replace("--proxy loss", ""), 2)
    assert "set at the start" in alframe("select --study s --proxy loss", 2)


RATINGS = np.tile(np.arange(1.0, 11), 10)
KIND = np.minimum(RATINGS + 1, 10)  # too high by 1 on nine rows in ten


def judged(judge, ratings=RATINGS, bounds=(1, 10), **declared):
    frame = pd.DataFrame({"id": range(100), "judge": judge})
    Study("s").select(frame, 100, proxies="judge", bounds=bounds, **declared)
    rate(ratings)
    return Study("s").estimate().judges[0]


@pytest.mark.parametrize(
    ("judge", "declared", "bias"),
    [
        (np.where(RATINGS < 4, np.nan, RATINGS), {}, 0),
        (np.where(np.arange(100) < 2, -1, KIND), {}, 88 / 98),
        (np.where(RATINGS < 6, -1, KIND), {}, None),
        (np.where(RATINGS < 6, -1, KIND), {"proxy_failures": {"judge": -1}}, 4 / 5),
        (np.where(RATINGS < 6, "Error", KIND.astype(str)), {"proxy_failures": ["judge=ERROR"]}, 4 / 5),
        (11 - KIND, {}, None),
        (11 - KIND, {"proxy_scales": {"judge": (10, 1)}}, 0.9),
        ((KIND - 1) / 9, {"proxy_scales": "judge=0,1"}, 0.9),
        (np.where(RATINGS > 5, "Good", "poor"), {"proxy_scales": {"judge": ["poor", "fair", "good"]}}, 0),
    ],
)
def test_a_judges_bias_is_that_of_the_rows_that_it_scored_on_the_ratings_scale(
    alframe, judge, declared, bias
):
    found = judged(judge, **declared)
    assert (found.bias, found.bias_low, found.bias_high) == pytest.approx((bias,) * 3)


def test_a_score_outside_a_declared_scale_is_refused(alframe):
    Path("scores.csv").write_text("id,judge\na,1\nb,-1\nc,5\n")
    start = "select scores.csv --study s --proxy judge --bounds 0 1 --proxy-scale judge=1,5"
    assert "line 3: judge '-1' is outside its scale" in alframe(start, 2)
    assert "is no --proxy" in alframe(f"{start} --proxy-failure other=-1", 2)
    alframe(f"{start} --proxy-failure judge=-1")


def test_people_may_answer_in_verdicts_too(alframe):
    passes = RATINGS > 3
    found = judged(np.where(passes, "PASS", "FAIL"), np.where(passes, "TRUE", "no"), (0, 1))
    assert (found.mean, found.bias, found.correlation) == pytest.approx((0.7, 0, 1))


def test_a_scale_can_be_declared_after_the_ratings_are_in(alframe):
    assert judged(np.where(RATINGS < 6, -1, 11 - KIND)).bias is None
    found = json.loads(alframe("estimate s --json --proxy-scale judge=10,1 --proxy-failure judge=-1"))
    assert found["judges"]["judge"]["bias"] == pytest.approx(4 / 5)
