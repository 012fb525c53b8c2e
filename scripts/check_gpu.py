"""Checks a GPU against the CPU, with timings: herding, `from_model`, each learner and strategy, and a sweep.

    python scripts/check_gpu.py [DEVICE]

DEVICE is cuda by default. This script has been run with `cpu` alone, and never on a GPU. MPS lacks the
float64 that kernel herding and logistic regression need, so those checks are expected to fail there.
"""

import io
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

import alframe
from alframe import strategies
from alframe.cli import main
from alframe.estimators import HeldOut
from alframe.experiments.bundled import SmallCNN, digits_test, digits_train, trained_cnn
from alframe.experiments.problems.base import check_device
from alframe.learners import Learner, LogisticLearner, SklearnLearner, TorchLearner
from alframe.oracles import StoredLabels
from alframe.randomness import make_generator, seeded

TRAIN, TEST = digits_train(), digits_test()
FEATURES = torch.rand(20_000, 64, generator=make_generator(0))
# Dropout draws other masks on a GPU, and a near tie changes every later pick, so learning agrees roughly.
ROUNDING, LEARNING, REPLICATES = 2e-3, 0.05, 3


def herding(device: str) -> float:
    features = FEATURES.to(device)
    return alframe.mmd(features, alframe.herd(features, 200))


def from_model(model: nn.Module, device: str) -> Tensor:
    pool = alframe.Pool.from_model(model, TEST, layer="7", device=device)
    assert pool.require_features().device.type == torch.device(device).type or device == "mps"
    return torch.cat([pool.require_probs("the check"), pool.require_features().cpu()], dim=1)


def test_set(model: nn.Module, device: str) -> float:
    return alframe.herd(TEST, 500, model=model, layer="7", device=device).score(model, device=device).value


def fitted(learner: Callable[[str], Learner], device: str) -> Tensor:
    images, labels = TRAIN[:200]
    classifier = learner(device).fit(images.flatten(1).to(device), labels, 10, make_generator(0))
    return classifier.probabilities(TEST.tensors[0].flatten(1).to(device))


def linear(device: str) -> Learner:
    with seeded(0):
        return TorchLearner(nn.Linear(64, 10).to(device), 20)


def curve(strategy: Callable[[Learner], alframe.QueryStrategy], device: str) -> float:
    """The mean test error at 150 labels."""
    with seeded(0):
        learner = TorchLearner(SmallCNN().to(device), 20)
    pool = alframe.Pool(inputs=TRAIN, features=TRAIN.tensors[0].to(device), classes=range(10))
    loops = (
        alframe.Loop(alframe.Task(pool), strategy(learner), HeldOut(learner, TEST), seed)
        for seed in range(REPLICATES)
    )
    return float(np.mean([loop.run(StoredLabels(TRAIN.tensors[1]), 150).value for loop in loops]))


def sweep(device: str) -> float:
    keys = "-m experiment=learning strategy=badge,k_center budget=150 batch_size=70 learner.epochs=10"
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(io.StringIO()):
        assert not main([*keys.split(), "checkpoints=1", f"device={device}", f"hydra.sweep.dir={folder}"])
        return pd.read_csv(f"{folder}/0/results.csv").estimate.mean()


def checks() -> dict[str, tuple[Callable[[str], Tensor | float], float]]:
    model = trained_cnn()
    learners = {
        "TorchLearner": linear,
        "LogisticLearner": lambda _: LogisticLearner(1e-3),
        "SklearnLearner": lambda _: SklearnLearner(LogisticRegression()),
    }
    kinds = ("Uncertainty", "Bald", "Badge", "KCenter", "UncertaintyHerding")
    picking = {name: partial(getattr(strategies, name), batch_size=70) for name in kinds}
    picking |= {name: lambda _, name=name: getattr(strategies, name)() for name in ("Herding", "MaxHerding")}
    return {
        "herd": (herding, ROUNDING),
        "Pool.from_model": (partial(from_model, model), ROUNDING),
        "a herded test set": (partial(test_set, model), LEARNING),
        **{name: (partial(fitted, learner), ROUNDING) for name, learner in learners.items()},
        **{name: (partial(curve, strategy), LEARNING) for name, strategy in picking.items()},
        "a sweep": (sweep, LEARNING),
    }


def timed(check: Callable[[str], Tensor | float], device: str) -> tuple[Tensor, float]:
    """Each result reaches the CPU, so the device has finished."""
    start = time.perf_counter()
    return torch.as_tensor(check(device)).cpu(), time.perf_counter() - start


if __name__ == "__main__":
    device, failures = sys.argv[1] if len(sys.argv) > 1 else "cuda", 0
    try:
        check_device(device)
    except alframe.InputError as error:
        sys.exit(str(error))
    torch.backends.cudnn.allow_tf32 = False  # which keeps three digits
    fitted(linear, device)  # the first call loads the device's libraries
    print(f"{'':22}{'cpu, s':>9}{device + ', s':>9}{'difference':>12}{'allowed':>9}")
    for name, (check, allowed) in checks().items():
        try:
            (expected, before), (found, after) = timed(check, "cpu"), timed(check, device)
            gap = float((found - expected).abs().max())
            line = f"{before:9.2f}{after:9.2f}{gap:12.1e}{allowed:9}"
        except Exception as error:  # so that one run shows every fault
            gap, line = float("nan"), f"{error!r:.200}"
        failures += not gap <= allowed
        print(f"{name:22}{line}{'' if gap <= allowed else '  FAILS'}", flush=True)
    sys.exit(failures)
