"""What the evaluation benchmarks share: pools from npz files, repeated runs, and their scores."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tqdm import trange

import alframe
from alframe.metrics import Loss, get_metric


@dataclass
class Case:
    """A pool with all its labels, from an npz of `labels` and any arguments of `Pool`."""

    path: Path

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        return {name.replace("predicted", "predictions"): array for name, array in np.load(self.path).items()}

    @cached_property
    def pool(self) -> alframe.Pool:
        outputs = {
            name: self.arrays.get(name) for name in ("probs", "predictions", "confidence", "uncertainty")
        }
        return alframe.Pool(**outputs, multilabel=self.arrays["labels"].ndim > 1)

    @cached_property
    def labels(self) -> torch.Tensor:
        labels = torch.from_numpy(self.arrays["labels"])
        return labels.long() if self.pool.classifies else labels.double()

    @cached_property
    def errors(self) -> np.ndarray:
        return (self.pool.predictions != self.labels).double().numpy()

    def oracle(self, rows: torch.Tensor) -> torch.Tensor:
        return self.labels[rows]

    def truth(self, metric: str) -> float:
        return get_metric(metric).exact(self.pool, self.labels)

    def losses(self, metric: str) -> np.ndarray | None:
        loss = get_metric(metric)
        rows = torch.arange(len(self.pool))
        return loss.losses(self.pool, rows, self.labels).numpy() if isinstance(loss, Loss) else None


@dataclass
class Runs:
    """The value, low and high of many runs, beside the truth."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    truth: float

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.value - self.truth) ** 2)))

    @property
    def coverage(self) -> float:
        return float(np.mean((self.low - 1e-12 <= self.truth) & (self.truth <= self.high + 1e-12)))

    @property
    def width(self) -> float:
        return float(np.mean(self.high - self.low))

    def efficiency(self, losses: np.ndarray, budget: int) -> float:
        """The exact variance of a random sample's mean, over the mean squared error of these runs."""
        return float(losses.var(ddof=1) * (1 / budget - 1 / len(losses)) / self.rmse**2)


def repeat(
    run: Callable[[int], Iterable[Any]], truths: Sequence[float], repeats: int, name: str
) -> list[Runs]:
    """Scores each of the results that `run(seed)` gives against its truth."""
    seeds = trange(repeats, desc=name, leave=False, disable=None)
    table = np.array([[(one.value, one.low, one.high) for one in run(seed)] for seed in seeds])
    columns = zip(table.transpose(1, 2, 0), truths, strict=True)
    return [Runs(value, low, high, truth) for (value, low, high), truth in columns]


def print_row(*cells: Any, header: bool = False) -> None:
    """One line of a Markdown table."""
    texts = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells]
    print("| " + " | ".join(texts) + " |" + header * ("\n|" + "---|" * len(cells)), flush=True)
