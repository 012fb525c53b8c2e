"""Kernels and herding straight from their definitions, in NumPy's float64."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class BruteForce:
    def __init__(self, features, bandwidth, kernel="rbf", degree=3):
        x = np.asarray(features, dtype=np.float64)
        self.matrix = {
            "rbf": lambda: np.exp(-cdist(x, x, "sqeuclidean") / (2 * bandwidth**2)),
            "laplacian": lambda: np.exp(-cdist(x, x) / bandwidth),
            "linear": lambda: x @ x.T,
            "polynomial": lambda: (1 + x @ x.T / bandwidth**2) ** degree,
        }[kernel]()
        self.mean = self.matrix.mean(1)

    def herd(self, k):
        picks = []
        for t in range(k):
            score = self.mean - self.matrix[picks].sum(0) / (t + 1)
            score[picks] = -np.inf
            picks.append(int(score.argmax()))
        return picks

    def mmd(self, rows):
        gap = np.bincount(np.asarray(rows), minlength=len(self.mean)) / len(rows) - 1 / len(self.mean)
        return np.sqrt(gap @ self.matrix @ gap)


class Operations(TorchDispatchMode):
    """Records the name of each torch operation, and the largest tensor that any of them returns."""

    def __init__(self):
        super().__init__()
        self.names, self.largest, self.products, self.allocated = [], 0, 0, 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.names.append(function.overloadpacket.__name__)
        sizes = [leaf.numel() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]
        self.largest = max([self.largest, *sizes])
        if not function.is_view and sizes:
            self.allocated = max(self.allocated, *sizes)
        self.products += sizes[0] if self.names[-1] == "mm" else 0
        return result


@pytest.fixture
def brute_force():
    return BruteForce


@pytest.fixture
def operations():
    return Operations


@pytest.fixture
def cube():
    def draw(rows, columns, seed=0, dtype=torch.float32):
        return torch.rand(rows, columns, generator=torch.Generator().manual_seed(seed), dtype=dtype)

    return draw
