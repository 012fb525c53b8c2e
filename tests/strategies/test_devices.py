"""Picks stay on the embeddings' device. Meta tensors stand in for a GPU's: a read by the host raises."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

from alframe.learners import Classifier, LogisticLearner
from alframe.randomness import make_generator, seeded
from alframe.strategies import Badge, KCenter, UncertaintyHerding

EVERY = pytest.mark.parametrize("strategy", [Badge, KCenter, UncertaintyHerding])


class Linear(Classifier):
    def __init__(self):
        pass

    def probabilities(self, inputs):
        return torch.rand(len(inputs), 3, generator=make_generator(1)).double().softmax(1)


class Results(TorchFunctionMode):
    """Counts the tensors on the CPU and in float64 that torch returns, and notes the largest."""

    hosted = doubles = largest = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.hosted += result.is_cpu
            self.doubles += result.is_meta and result.dtype == torch.float64
            self.largest = max(self.largest, result.numel())
        return result


def pick(strategy, points, count):
    return strategy(LogisticLearner()).pick(Linear(), points[10:], points[:10], count, make_generator(0))


@EVERY
def test_a_pick_needs_no_host_no_float64_and_no_gram_matrix(strategy):
    hosted = []
    for count in (2, 7):
        with Results() as results:
            picks = pick(strategy, torch.empty(30_000, 8, device="meta"), count)
        assert picks.is_meta and picks.shape == (count,)
        assert not results.doubles and results.largest < 30_000**2 / 100
        hosted.append(results.hosted)
    assert hosted[0] == hosted[1]


@EVERY
def test_autocast_changes_no_pick(strategy):
    points = torch.randn(300, 8, generator=make_generator(0))
    with torch.autocast("cpu", torch.bfloat16):
        picks = pick(strategy, points, 40)
    assert torch.equal(picks, pick(strategy, points, 40))


@EVERY
def test_copies_of_one_row_are_each_picked_once(strategy):
    assert sorted(pick(strategy, torch.zeros(30, 2), 20).tolist()) == list(range(20))


def test_an_mps_generator_is_seeded_and_put_back(monkeypatch):
    states = ["the caller's"]
    monkeypatch.setattr(torch.mps, "get_rng_state", lambda device: states[-1])
    monkeypatch.setattr(torch.mps, "set_rng_state", lambda state, device: states.append(state))
    monkeypatch.setattr(torch.mps, "manual_seed", states.append)
    with seeded(7, torch.device("mps")):
        assert states[-1] == 7
    assert states[-1] == "the caller's"
