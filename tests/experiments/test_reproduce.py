import runpy
from pathlib import Path

import pandas as pd
import pytest
import torch

from alframe.core import Sphere
from alframe.stats.sphere import excess_error


@pytest.fixture(scope="module")
def script():
    pytest.importorskip("hydra_plugins.hydra_joblib_launcher")
    return runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "reproduce.py"))


def test_figures_come_from_sweeps_and_a_failed_one_spares_the_rest(script, run, tmp_path):
    figures = ["--only=herding_2", "--only=herding_1", "--only=sphere_1"]
    status = script["main"](
        ["--out=out", *figures, "replicates=2", "problem.size=200", "hydra.launcher.n_jobs=1"]
    )
    assert status == 2, "there are no MNIST files"
    assert {path.name for path in (tmp_path / "out").glob("*.png")} == {"herding_1.png", "sphere_1.png"}
    results = pd.read_csv("out/sweeps/regression_cubic/0/results.csv").query("labels == 100 and not baseline")
    tables = Path("out/tables.md").read_text(encoding="utf-8")
    (line,) = (line for line in tables.splitlines() if "herding, cubic" in line)
    assert float(line.split("|")[-3].split()[0]) == pytest.approx(results.error.mean(), rel=0.1)


def test_the_asymptotic_curve_agrees_with_a_sampled_fisher_information(script):
    points = Sphere(10).sample((200_000,), torch.Generator().manual_seed(0))
    chance = torch.sigmoid(20 * points[:, 0])
    information = (points.T * chance * (1 - chance)) @ points / len(points)
    angle = (information.inverse()[1:, 1:].trace() / 1000).sqrt() / 20
    assert script["asymptotic_excess"](10, 20, 1000) == pytest.approx(
        float(excess_error(angle, 10, 20)), rel=0.02
    )
