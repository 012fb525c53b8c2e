"""Experiments that score a decision."""

import numpy as np
import pandas as pd

from alframe.cli import main


def test_a_sweep_plots_regret_against_labels(tmp_path, capsys):
    labels = np.arange(40) % 2
    said = np.stack(
        [np.where(np.isin(range(40), wrong), 1 - labels, labels) for wrong in (range(10), range(10, 12))], 1
    )
    np.savez(tmp_path / "models.npz", predictions=said, labels=labels)
    flags = f"problem.paths={tmp_path}/models.npz budget=40 checkpoints=[1] replicates=4"
    flags += f" hydra.sweep.dir={tmp_path}/out"
    assert main(["-m", "experiment=choose", "strategy=contenders,model_picker", *flags.split()]) == 0
    assert "mean regret" in capsys.readouterr().out and (tmp_path / "out/plot.png").exists()
    results = pd.read_csv(tmp_path / "out/0/results.csv")
    assert set(results.error[results.labels == 1].round(9)) <= {0, 0.2}
    summary = pd.read_csv(tmp_path / "out/summary.csv").query("labels == 40").set_index("strategy")
    assert summary.error.to_dict() == {"contenders": 0, "model_picker": 0, "random": 0}
    assert summary.held["contenders"] == 1


def test_a_thresholds_regret_ends_at_zero(tmp_path):
    scores = np.linspace(0.99, 0.01, 40)
    np.savez(tmp_path / "model.npz", probs=np.c_[1 - scores, scores], labels=(scores > 0.4).astype(int))
    flags = f"problem.paths={tmp_path}/model.npz budget=40 checkpoints=[4] replicates=2"
    flags += f" hydra.run.dir={tmp_path}/out"
    assert main(["experiment=threshold", "problem.requirement='precision>=0.9'", *flags.split()]) == 0
    errors = pd.read_csv(tmp_path / "out/summary.csv").query("strategy == 'crossing'").error.tolist()
    assert errors[0] > 0.8 and errors[1] == 0


def test_files_in_another_order_are_matched_by_id_and_refused_without(run):
    labels = np.arange(40) // 20
    good = pd.DataFrame({"id": [f"r{row}" for row in range(40)], "prediction": labels, "label": labels})
    poor = good.assign(prediction=np.where(np.arange(40) < 10, 1, labels))[::-1]
    jobs = []
    for columns in (good.columns, good.columns.drop("id")):
        good[columns].to_csv("good.csv", index=False)
        poor[columns].to_csv("poor.csv", index=False)
        keys = "problem.paths=[poor.csv,good.csv] budget=40 checkpoints=1 replicates=1"
        jobs.append(run(f"experiment=choose {keys}", f"out{len(columns)}"))
    assert set(jobs[0].results().error) == {0}
    assert (jobs[1].status, "differ in their labels" in jobs[1].err) == (2, True)
