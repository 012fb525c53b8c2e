"""`experiment=learning` and `experiment=model`, as a user with a network and a Dataset meets them."""

import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.metrics import f1_score

from alframe.experiments.labels_needed import labels_to_match

MINE = """
import torch
from torch import nn
from torch.utils.data import IterableDataset, TensorDataset
from alframe import Query, QueryStrategy
from alframe.learners import TorchLearner

fits, asked = [], []

class Net(nn.Sequential):
    def __init__(self, width=8, classes=3):
        hidden = (nn.Linear(4, width), nn.ReLU(), nn.Dropout(0.1))
        super().__init__(nn.Flatten(), *hidden, nn.Linear(width, classes))

def data(seed=0, names=None):
    images = torch.randn(90, 1, 2, 2, generator=torch.Generator().manual_seed(seed))
    labels = images.flatten(1)[:, :3].argmax(1)
    return TensorDataset(images, labels) if names is None else [(x, names[y]) for x, y in zip(images, labels)]

def tags():
    return TensorDataset(images := data().tensors[0], (images.flatten(1)[:, :3] > 0).long())

def folder(classes):
    (items := data()).class_to_idx = {name: place for place, name in enumerate(classes)}
    return items

def rotated():
    images, labels = data().tensors
    (items := TensorDataset(images, (labels + 1) % 3)).class_to_idx = {"c": 0, "a": 1, "b": 2}
    return items

def named():
    return [{"pixels": image, "label": label, "name": "x"} for image, label in data()]

def pixels(model, batch):
    return model(batch["pixels"])

def softmax_net():
    return nn.Sequential(Net(), nn.Softmax(1))

class Shuffled(IterableDataset):
    def __iter__(self):
        return (data()[row] for row in torch.randperm(90))

class Watched(TorchLearner):
    def __init__(self, module):
        super().__init__(module, epochs=1)

    def fit(self, inputs, labels, classes, generator):
        fits.append((len(labels), float(self.module[1].weight.detach().sum())))
        return super().fit(inputs, labels, classes, generator)

class InOrder(QueryStrategy):
    def select(self, task, history, count, generator):
        asked.append(len(history))
        return Query(len(history) + torch.arange(count))
"""
OWN = "model._target_=mine.Net test._target_=mine.data"
LEARN = (
    f"experiment=learning {OWN} train._target_=mine.data +train.seed=1 budget=30 batch_size=10 replicates=2"
)
QUICK = f"{LEARN} learner.epochs=2 checkpoints=1"


@pytest.fixture(autouse=True)
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)


@pytest.mark.parametrize(
    "command", ["experiment=learning batch_size=50 learner.epochs=10", "experiment=model"]
)
def test_both_run_on_bundled_data(run, command):
    results = run(f"{command} replicates=1 checkpoints=1").results()
    assert results.strategy.nunique() == 2
    assert results.estimate.max() < 0.5, "chance is 0.9"


def test_a_sweep_of_strategies_computes_its_baseline_once(run):
    sweep = run(
        f"-m {LEARN} learner._target_=mine.Watched checkpoints=[15] strategy=bald,random,badge,k_center"
    )
    assert list(sweep.summary().strategy.unique()) == ["bald", "badge", "k_center", "random"]
    sizes = [labels for labels, _ in sys.modules["mine"].fits]
    assert sizes == [10, 20, 15, 30] * 2 + [15, 30] * 2 + [10, 20, 15, 30] * 4


def test_the_seed_fixes_each_replicates_initial_weights_for_strategy_and_baseline_alike(run):
    starts = []
    for seed in (0, 0, 1):
        torch.rand(1)
        run(f"{LEARN} learner._target_=mine.Watched checkpoints=1 seed={seed}")
        starts.append([weights for labels, weights in sys.modules["mine"].fits if labels == 30][-4:])
    assert starts[0] == starts[1]
    assert starts[0][:2] == starts[0][2:]
    assert len({*starts[0], *starts[2]}) == 4


def test_an_adaptive_run_goes_once_through_its_checkpoints_and_no_batch_is_cut(run):
    command = f"{QUICK} strategy=mine.InOrder replicates=1"
    long = run(f"{command} checkpoints=[5,15]").results()
    assert sys.modules["mine"].asked == [0, 10, 20]
    short = run(f"{command} budget=15").results()
    assert long.query("labels == 15").estimate.tolist() == short.estimate.tolist()


def test_each_setting_changes_what_is_learnt_and_naming_the_labels_does_not(run):
    def errors(keys):
        strategy = "strategy=uncertainty" * ("strategy" not in keys)
        return run(f"{QUICK} {strategy} {keys}").results().query("labels == 30").estimate.tolist()

    plain = errors("")
    assert errors("+train.names=[a,b,c] +test.names=[a,b,c]") == plain
    assert errors("model._target_=mine.softmax_net") == plain
    same = errors("~train.seed")
    assert (
        errors("~train.seed train._target_=mine.folder +train.classes=abc test._target_=mine.rotated") == same
    )
    assert (
        errors("~train.seed train._target_=mine.named test._target_=mine.named problem.forward=mine.pixels")
        == same
    )
    for keys in (
        "optimizer._target_=torch.optim.SGD optimizer.lr=0.5 +optimizer.momentum=0.9",
        "learner.warm_start=true checkpoints=3",
        "+model.width=64",
        "problem.size=40",
        "strategy=herding",
        "model._target_=sklearn.svm.SVC",
    ):
        assert errors(keys) != plain, keys


def test_torchvisions_models_and_data_sets_work_by_target(run, tmp_path):
    for number in range(12):
        (folder := tmp_path / "images" / "ab"[number % 2]).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (16, 16), (255 * (number % 2), number, 0)).save(folder / f"{number}.png")
    folders = " ".join(
        f"{key}._target_=torchvision.datasets.ImageFolder +{key}.root=images" for key in ("train", "test")
    )
    job = run(
        f"experiment=learning {folders} model._target_=torchvision.models.shufflenet_v2_x0_5 "
        "+model.num_classes=2 strategy=badge budget=12 batch_size=2 "
        "replicates=1 checkpoints=1 learner.epochs=1 hydra.job.chdir=true"
    )
    assert (job.status, list(job.results().strategy)) == (0, ["badge", "random"])


@pytest.mark.parametrize(
    "keys",
    [
        "",
        "test._target_=mine.Shuffled problem.layer=2",
        "+test.names=[c,a,b] problem.classes=[c,a,b]",
        "test._target_=mine.rotated problem.classes=[a,b,c]",
        "test._target_=mine.named problem.forward=mine.pixels",
    ],
)
def test_a_trained_models_truth_is_its_error_on_the_whole_test_set(run, keys):
    own = {}
    exec(MINE, own)
    model, (images, labels) = own["Net"]().eval(), own["data"]().tensors
    torch.save(model.state_dict(), "net.pt")
    job = run(f"experiment=model {OWN} problem.weights=net.pt budget=20 replicates=2 checkpoints=1 {keys}")
    np.testing.assert_allclose(job.results().truth, (model(images).argmax(1) != labels).double().mean())


def test_a_multi_label_models_truth_is_scikit_learns(run):
    own = {}
    exec(MINE, own)
    model, (images, labels) = own["Net"]().eval(), own["tags"]().tensors
    torch.save(model.state_dict(), "net.pt")
    keys = "problem.weights=net.pt test._target_=mine.tags problem.multilabel=true metric=f1_micro"
    job = run(f"experiment=model {OWN} {keys} budget=20 replicates=1 checkpoints=1")
    np.testing.assert_allclose(job.results().truth, f1_score(labels, model(images) > 0, average="micro"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{QUICK} +model.classes=2", "gives 2 logits a row for 3 classes"),
        (f"{QUICK} +model.depth=2", "unexpected keyword argument 'depth'"),
        (
            "experiment=learning model._target_=mine.Net train._target_=mine.folder +train.classes=ab "
            "test._target_=mine.folder +test.classes=abc",
            "the data's 3 classes (a, b, c) are not",
        ),
        (f"{QUICK} problem.forward=mine.absent", "problem.forward must name a function"),
        (f"{QUICK} optimizer.lr=-1", "the optimizer cannot be made"),
        (f"{QUICK} train._target_=mine.Net ~train.seed", "train._target_ must make one Dataset"),
        (f"{QUICK} test._target_=mine.Shuffled", "give a map-style Dataset"),
        ("experiment=learning model._target_=mine.Net", "failed on (float32[2, 1, 8, 8])"),
        ("experiment=model test._target_=mine.data", "failed on (float32[90, 1, 2, 2])"),
        (f"experiment=model {OWN} problem.weights=mine.py", "mine.py"),
        (f"experiment=model {OWN} +test.names=[a,b,c]", "problem.classes"),
        (f"experiment=model {OWN} +model.classes=1", "problem.outputs"),
    ],
)
def test_a_mistake_is_one_line_that_names_its_cause(run, command, cause):
    job = run(command)
    assert (job.status, job.err.count("\n")) == (2, 1)
    assert cause in job.err


def test_the_labels_needed_follow_from_two_power_laws():
    def curves(scale):
        rows = [(n, scale * luck / n**0.5) for luck in (0.98, 1, 1.02) for n in (50, 100, 200, 500)]
        return pd.DataFrame(rows, columns=["labels", "error"])

    needs, bar = labels_to_match(curves(0.5), curves(1))
    assert needs == pytest.approx(500 * 0.5**2)
    assert bar == pytest.approx(1.96 * 2 * needs * np.std([0.98, 1, 1.02]) * (2 / 3) ** 0.5, rel=0.2)
    assert np.isnan(labels_to_match(curves(2), curves(1))).all()
