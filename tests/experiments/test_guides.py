"""The commands in the guides run on the files that the guides show."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import recall_score

from alframe.testing import check_strategy

ROOT = Path(__file__).parents[2]
PAGES = ("README.md", "docs/extending.md", "docs/learning.md")
TEXT = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
FILES = dict(re.findall(r"# file: (\w+)\.py\n(.*?)```", TEXT, re.DOTALL))
COMMANDS = re.findall(r"(?:^|`)alframe ([^`\n]*)", TEXT.replace("\\\n", ""), re.MULTILINE)
SMALL = "replicates=1 budget=20 checkpoints=1 batch_size=10"


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, text in FILES.items():
        (tmp_path / f"{name}.py").write_text(text)


@pytest.mark.parametrize("module", ["doubtful", "nets", "votes", "centroids", "drift", "unsure"])
def test_a_guides_command_sets_a_strategy_beside_random(run, module):
    (command,) = (line for line in COMMANDS if f"={module}." in line)
    job = run(
        f"{command.replace('replicates=20', '')} {SMALL} {'learner.epochs=1' * ('learning' in command)}"
    )
    assert job.status == 0, job.err
    assert job.summary().groupby("baseline").strategy.nunique().tolist() == [1, 1]


def test_a_users_metric_has_its_truth_an_interval_and_an_efficiency_measured_on_the_baseline(run):
    random = np.random.default_rng(0)
    probs = random.random(200)
    np.savez("pool.npz", probs=probs, labels=(labels := (random.random(200) < probs).astype(int)))
    job = run(
        "experiment=pool problem.path=pool.npz metric=costs.MissedZeros budget=40 replicates=3 checkpoints=1"
    )
    results = job.results()
    np.testing.assert_allclose(results.truth, 1 - recall_score(labels, probs > 0.5, pos_label=0))
    assert ((results.low < results.estimate) & (results.estimate < results.high)).all()
    ours, baseline = (results.error**2).groupby(results.baseline).mean()
    assert job.summary().efficiency[0] == pytest.approx(baseline / ours)


def test_a_key_that_a_users_problem_would_ignore_is_refused(run):
    job = run("problem._target_=drift.Overconfident device=cpu")
    assert (job.status, "device is set" in job.err) == (2, True)


def test_the_readmes_strategy_draws_as_it_says(tmp_path):
    check_strategy(runpy.run_path(str(tmp_path / "doubtful.py"))["Doubtful"]())
