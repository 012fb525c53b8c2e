"""A user's own per-row loss."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from alframe.data import Classes, Kind, Pool
from alframe.data.names import as_number
from alframe.data.sample import take
from alframe.errors import InputError, check_bounds, choose
from alframe.metrics.adapters import refuse_logit_loss
from alframe.metrics.base import UNBOUNDED, Loss
from alframe.tensors import as_tensor
from alframe.wording import listed


class LossFunction(Loss):
    """The mean of `function(outputs, labels)`, which returns one loss a row.

    `outputs` are the rows' probabilities, or their predictions if the pool has none. It is also called with
    labels that the rows might have had, to see what being right or wrong would cost.

    Args:
        bounds: on the loss. Finite ones allow guaranteed intervals.
        classes: whether it gets a class as its "index" or as its "value". That must be said only where the
            classes are numbers other than their indices, such as 1 to 5, and the loss depends on it.
    """

    multilabel, greater_is_better = True, False

    def __init__(
        self,
        function: Callable[[Tensor, Tensor], Any],
        bounds: tuple[float, float] = UNBOUNDED,
        classes: str | None = None,
    ) -> None:
        self.function, self.bounds, self.classes = function, check_bounds(bounds), classes
        self._by_value = classes is not None and choose({"index": False, "value": True}, classes, "classes")
        self.name = getattr(function, "__name__", type(function).__name__).replace("<lambda>", "loss")

    def check(self, pool: Pool) -> None:
        """Trials show a misshapen or an ambiguous function before a label is spent."""
        if pool.class_scores is not None:
            refuse_logit_loss(self.function)
        if self._by_value and _values(pool) is None:
            raise InputError("classes='value' needs a pool whose classes are numbers")
        rows = torch.arange(min(3, len(pool)))
        said = take(pool.predictions, rows)
        self.statistics(pool, rows, pool.space.extremes(said)[0] if isinstance(pool.space, Kind) else said)
        if self.classes is None and self._depends_on_reading(pool):
            raise InputError(
                f"the classes are {listed(pool.classes or ())}, and {self.name} could want these or their "
                "indices 0, 1, ...: pass metric=LossFunction(function, classes='value') or classes='index'"
            )

    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        losses = self._call(pool, rows, labels, self._by_value)
        bad = ~losses.isfinite() | (losses < self.bounds[0]) | (losses > self.bounds[1])
        if bad.any():
            row, loss = int(rows[bad][0]), float(losses[bad][0])
            fault = f"outside {self.bounds}" if math.isfinite(loss) else "not finite"
            raise InputError(f"{self.name}: the loss of row {row} is {loss}, which is {fault}")
        return losses

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        return self.reduce(self.losses(pool, rows, labels), weights)

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        """These labels may be imagined, so a loss that a true one must not have is passed over."""
        return self._call(pool, rows, labels, self._by_value).nan_to_num(0, 0, 0).clamp(*self.bounds)

    def _depends_on_reading(self, pool: Pool) -> bool:
        if (values := _values(pool)) is None or (values == torch.arange(len(values))).all():
            return False
        labels = torch.arange(len(values)).repeat(8)
        rows = torch.linspace(0, len(pool) - 1, len(labels), dtype=torch.float64).long()
        by_index = self._call(pool, rows, labels, by_value=False)
        try:
            return not torch.allclose(by_index, self._call(pool, rows, labels, by_value=True), equal_nan=True)
        except (IndexError, RuntimeError):  # it looks a label up in a table, so it wants indices
            return False

    def _call(self, pool: Pool, rows: Tensor, labels: Tensor, by_value: bool) -> Tensor:
        plain = pool.class_scores is None
        outputs = take(pool.predictions, rows) if plain else pool.require_probs(self.name, rows)
        if by_value and (values := _values(pool)) is not None:
            outputs, labels = values[outputs] if plain else outputs, values[labels]
        losses = (
            as_tensor(self.function(outputs, take(labels, torch.arange(len(labels)))), self.name)
            .cpu()
            .double()
        )
        if losses.shape != rows.shape:
            raise InputError(f"{self.name} must return one loss a row, not shape {tuple(losses.shape)}")
        return losses


def _values(pool: Pool) -> Tensor | None:
    """The classes as numbers, if they all are."""
    if not isinstance(pool.space, Classes) or pool.classes is None:
        return None
    values = torch.tensor([as_number(name) for name in pool.classes], dtype=torch.float64)
    if not values.isfinite().all():
        return None
    return values.long() if (values == values.round()).all() else values
