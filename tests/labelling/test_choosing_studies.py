"""Studies that end in a decision."""

import re
from pathlib import Path

import numpy as np
import pytest

from alframe import Pool, choose, choose_threshold

CLASSES = ["bird", "cat", "dog"]


def label_all(alframe, pets):
    """How many batches it takes."""
    for batch in range(1, 10):
        pets.answer()
        alframe("record study labels.csv")
        if "Stopped" in alframe("select --study study"):
            return batch


def headline():
    return re.search("<h1>(.*?)<span", Path("study/report.html").read_text("utf-8"), re.S)[1]


def test_a_study_chooses_the_model_that_choose_would(alframe, pets):
    pools = {}
    for part, name in enumerate("abc"):
        probs = np.where(np.arange(600)[:, None] % 5 == part, np.roll(pets.probs, 1, axis=1), pets.probs)
        pools[name] = Pool(probs=probs)
        pets.frame.assign(**{f"prob_{one}": probs[:, k] for k, one in enumerate(CLASSES)}).to_csv(
            f"{name}.csv", index=False
        )
    alframe("select a.csv b.csv c.csv --study study --budget 30 --choose best --seed 1")
    assert label_all(alframe, pets) == 3
    found, expected = (
        alframe.json("estimate study --by site"),
        choose(pools, lambda rows: pets.labels[rows], 30, seed=1),
    )
    assert (found["best"], found["contenders"]) == (expected.best, expected.contenders)
    assert found["regret"] == pytest.approx(expected.regret)
    assert headline().startswith(f"Pick “{expected.best}”")


def test_a_study_chooses_the_threshold_that_choose_threshold_would(alframe, pets):
    alframe("select pets.csv --study study --budget 120 --choose precision:cat>=0.8 --seed 1")
    assert alframe("estimate study").startswith("No threshold is proved")
    assert label_all(alframe, pets) == 2
    pool = Pool(probs=pets.probs, classes=CLASSES)
    expected = choose_threshold(pool, lambda rows: pets.labels[rows], 120, "precision:cat>=0.8", seed=1)
    assert alframe.json("estimate study")["threshold"] == pytest.approx(expected.threshold)
    assert headline().startswith("Accept the ")
    assert "serve only that" in alframe.refuses("estimate study --metric error")
    assert "serve only that" in alframe.refuses("select pets.csv --study next --from study")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--choose best", "two or more"),
        ("--choose precision", "in quotes"),
        ("--choose accuracy>=0.9 --metric error", "leave out metric"),
    ],
)
def test_a_choice_that_cannot_be_made_leaves_no_study(alframe, pets, flags, message):
    assert message in alframe.refuses(f"select pets.csv --study study {flags}")
    assert not Path("study").exists()
