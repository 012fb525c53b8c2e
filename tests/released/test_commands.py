"""Command lines written against version 0.1.0. They use every flag and config key, and must keep working."""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hydra import compose, initialize_config_module
from hydra.utils import get_object
from matplotlib.figure import Figure
from omegaconf import OmegaConf

from alframe import Study

COMMON = "budget replicates seed level checkpoints batch_size device data_dir cache_dir"
# Each choice of each config group, with the arguments that it sets.
CHOICES = {
    "experiment=cube": "case dim size alpha device",
    "experiment=digits": "train_size size metric device",
    "experiment=mnist": "dataset train_size size metric device data_dir cache_dir",
    "experiment=mnist_learning": "dataset size components classifier data_dir cache_dir device",
    "experiment=pool": "path helper metric device",
    "experiment=sphere": "dim norm size seed device",
    "strategy=balanced_herding": "",
    "strategy=boundary_refit": "batch_size initial",
    "strategy=boundary_sgd": "convexity cone",
    "strategy=herding": "kernel bandwidth degree whiten exact",
    "strategy=importance": "power",
    "strategy=prediction_powered": "",
    "strategy=proportional": "allocation strata",
    "strategy=random": "",
    "strategy=stratified": "allocation strata",
    "strategy=uncertainty": "measure batch_size initial",
    "estimator=difference": "",
    "estimator=held_out": "",
    "estimator=horvitz_thompson": "",
    "estimator=lure": "",
    "estimator=mean": "",
    "estimator=quadrature": "kernel bandwidth degree whiten ridge",
    "estimator=sequence": "control",
    "estimator=sphere_error": "",
    "oracle=function": "function",
    "oracle=logistic": "",
    "oracle=stored": "",
}


@pytest.fixture(autouse=True)
def pets(scratch, classifier, monkeypatch):
    """pets.csv and rival.csv, two models' predictions. Plots are laid out, but not drawn."""
    monkeypatch.setattr(Figure, "savefig", lambda self, path, **_: isinstance(path, Path) and path.touch())
    monkeypatch.setattr(sys, "path", list(sys.path))
    threads = torch.get_num_threads()
    for seed, name in enumerate(["rival", "pets"]):
        probs, labels = classifier(60, 2, seed, sharpness=1.0)
        columns = {"prob_cat": probs[:, 0], "prob_dog": probs[:, 1], "site": ["town", "farm"] * 30}
        frame = pd.DataFrame({"id": range(60), **columns, "label": np.array(["cat", "dog"])[labels]})
        frame.to_csv(f"{name}.csv", index=False)
    yield
    torch.set_num_threads(threads)


def label(study, answer):
    Path("labels.csv").write_text("id,label\n" + "".join(f"{name},{answer}\n" for name in study))


def test_a_study_takes_every_flag(command):
    command(
        "select pets.csv --study s --budget 20 --show site --images . --add-class fox --metric accuracy "
        "--level 0.9 --seed 2 --spread site --strategy balanced_herding --estimator horvitz_thompson"
    )
    files = {"to_label.csv", "to_label.html", "label_studio_tasks.json", "label_studio_config.xml"}
    assert files <= {path.name for path in Path("s").iterdir()}
    label(Study("s").pending, "cat")
    command("record s labels.csv")
    label(Study("s").labels, "fox")
    command("record s labels.csv labels.csv --correct")
    found = json.loads(command("estimate s --json --metric error --level 0.8 --by predicted"))
    assert (found["metric"], found["level"], found["labels"], found["pending"]) == ("error", 0.8, 20, 0)
    assert found["low"] <= found["value"] <= found["high"] and found["value"] > 0.8
    assert found["groups"].keys() >= {"cat", "dog"}


@pytest.mark.parametrize(
    "flags",
    ["--precision 0.1 --batch-size 7", "--threshold 0.5 --batch-size 7", "rival.csv --budget 7"],
)
def test_a_study_may_stop_early_or_compare(flags, command):
    command(f"select pets.csv {flags} --study s")
    assert len(Study("s").pending) == 7


def test_a_forecast_takes_every_flag(command):
    flags = "--budget 10 --budget 30 --metric accuracy --level 0.9 --expected 0.7 --plot widths.png --json"
    found = json.loads(command(f"forecast pets.csv {flags}"))
    assert found["budgets"] == [10, 30] and found["widths"][0] > found["widths"][1]
    assert command("--version").startswith("alframe ")


@pytest.mark.parametrize("number", range(sum(choice.startswith("strategy") for choice in CHOICES)))
def test_each_config_has_its_keys_and_names_a_class(number):
    """One choice of each group at a time, since composing is slow."""
    groups = {"experiment": "problem", "strategy": "strategy", "estimator": "estimator", "oracle": "oracle"}
    members = [[choice for choice in CHOICES if choice.startswith(group)] for group in groups]
    chosen = [choices[number % len(choices)] for choices in members]
    with initialize_config_module("alframe.conf", version_base=None):
        config = OmegaConf.to_container(compose("config", chosen))
    assert config.keys() >= set(COMMON.split())
    for choice, key in zip(chosen, groups.values(), strict=True):
        assert config[key].keys() >= set(CHOICES[choice].split()), choice
        assert callable(get_object(config[key]["_target_"]))


@pytest.mark.parametrize("launcher", ["joblib", "slurm"])
def test_each_launcher_is_there(launcher):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.replace('slurm', 'submitit')}_launcher")
    with initialize_config_module("alframe.conf", version_base=None):
        config = compose("config", [f"launcher={launcher}"], return_hydra_config=True)
    assert launcher in config.hydra.launcher._target_.lower()


def test_an_experiment_takes_the_common_keys_and_keeps_its_columns(command):
    command(
        "experiment=pool problem.path=pets.csv problem.helper=rival.csv metric=accuracy strategy=stratified "
        "strategy.strata=3 estimator=difference oracle=stored budget=20 replicates=2 seed=1 level=0.9 "
        "checkpoints=2 batch_size=10 device=cpu data_dir=data cache_dir=cache hydra.run.dir=out"
    )
    results = pd.read_csv("out/results.csv")
    columns = "strategy estimator replicate labels baseline estimate truth error low high random_mse"
    assert set(results) >= set(columns.split())
    assert set(results["labels"]) == {10, 20}
    assert {"summary.csv", "job.json", "plot.png"} <= {path.name for path in Path("out").iterdir()}
