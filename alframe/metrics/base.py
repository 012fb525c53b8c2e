"""What a metric is: a formula on weighted rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch import Tensor

from alframe.data import Kind, LabelSpace, Pool, Quantities
from alframe.data.pool import unequal_predictions
from alframe.data.sample import Labels, take
from alframe.errors import InputError
from alframe.progress import progress

UNBOUNDED = (-math.inf, math.inf)


class Metric(ABC):
    """A number that the true labels of the whole pool would settle.

    Write `name` and `value`. Where it pays to look at each row only once, write `statistics` and `reduce` in
    place of `value`. The metric must not change when all weights are scaled alike.

    Attributes:
        bounds: the least and the greatest that it can be.
        regression: whether its labels are quantities, whatever the pool predicts.
        label_bounds: the least and the greatest of those.
        label_kind: the name of the `Kind` of structured label that it scores, if any.
        multilabel: whether it can score a multi-label pool.
        greater_is_better: None if that is unknown.
        smooth: whether it is torch throughout, with a gradient in the weights, and takes labels and weights
            with a leading replicate axis. Its interval is then quicker, and its draw better.
        linear: whether it is a mean of one number a row.
        predictable: how far a model's confidence says which rows will move it, from 0 to 1. The draw is
            that much more even.
        scores_model: whether it reads the pool's predictions. A mean of ratings does not.
        models: for a difference, the pools that it compares.
    """

    name: str
    bounds: tuple[float, float] = UNBOUNDED
    regression: bool = False
    label_bounds: tuple[float, float] = UNBOUNDED
    label_kind: str | None = None
    multilabel: bool = False
    greater_is_better: bool | None = None
    smooth: bool = False
    linear: bool = False
    predictable: float = 1.0
    scores_model: bool = True
    models: Sequence[Pool] = ()

    def value(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor | float:
        """The metric on (n,) `rows`, given their labels' codes and float64 weights; NaN if undefined."""
        if type(self).reduce is Metric.reduce:
            raise InputError(f"{type(self).__name__} needs a method `value`, or `statistics` and `reduce`")
        return self.reduce(self.statistics(pool, rows, labels), weights)

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Any:
        """All that `reduce` needs of (n,) `rows` with these labels, in any form."""
        return pool, rows, labels

    def reduce(self, statistics: Any, weights: Tensor) -> Tensor:
        """(...) the metric under each of (..., n) `weights`. A row of weight 0 must not count."""
        pool, rows, labels = statistics
        if self.smooth:
            expanded = labels.expand(*weights.shape, *labels.shape[1:])
            return torch.as_tensor(self.value(pool, rows, expanded, weights))
        values = []
        for one in progress(weights.reshape(-1, len(rows)), self.name, leave=False):
            kept = one > 0
            values.append(float(self.value(pool, rows[kept], take(labels, kept), one[kept])))
        return weights.new_tensor(values).reshape(weights.shape[:-1])

    @property
    def is_share(self) -> bool:
        """Whether it reads best as a percentage."""
        return self.bounds in ((0, 1), (-1, 1))

    def space(self, pool: Pool) -> LabelSpace:
        """What a label is."""
        return Quantities(self.label_bounds) if self.regression else pool.space

    def positive(self, pool: Pool) -> int | None:
        """The code of the one class that it scores against the rest, if it does."""
        return None

    def within(self, rows: Tensor) -> Self:
        """The same metric for `pool.subset(rows)`. It differs only if it holds something for each row."""
        return self

    def check(self, pool: Pool) -> None:
        """Raise `InputError` if this pool cannot be scored this way."""
        if isinstance(space := pool.space, Kind):
            if self.label_kind != space.kind:
                names = "".join(f"{metric.name!r}, " for metric in space.metrics)
                raise InputError(
                    f"{self.name} cannot score {space.kind}: use {names}or a Metric with that label_kind"
                )
        elif self.label_kind is not None:
            raise InputError(f"{self.name} needs a pool that was given kind={self.label_kind!r}")
        elif pool.predictions.is_floating_point() and not self.regression:
            raise InputError(
                f"{self.name} scores classes, but the predictions are quantities: "
                "use metric 'mae' or 'mse'; for a classifier's logits, pass logits= or outputs='logits'"
            )
        if self.regression and pool.classes is not None:
            raise InputError(f"{self.name} scores quantities, but the pool predicts classes")
        if pool.multilabel and not self.multilabel:
            raise InputError(
                f"{self.name} scores one class a row: for this pool use 'f1_micro' or 'f1_macro'"
            )

    def exact(self, pool: Pool, labels: Labels) -> float:
        """The value when every row is labelled."""
        weights = torch.ones(len(labels), dtype=torch.float64)
        return float(self.value(pool, torch.arange(len(labels)), labels, weights))

    def influence(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor:
        """(n,) a smooth metric's influence function: an error in its estimate is about a mean of these."""
        if isinstance(labels, Tensor) and not labels.is_floating_point():
            labels = labels.long()  # imagined ones may be narrower than codes are
        return self._by_autograd(pool, rows, labels, weights)

    def _by_autograd(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor:
        def formula(weights: Tensor) -> Tensor:
            # Autograd cannot keep what inference mode made.
            own = (
                one.clone() if isinstance(one, Tensor) and one.is_inference() else one
                for one in (rows, labels)
            )
            return self.reduce(self.statistics(pool, *own), weights)

        return gradient(formula, weights)[1] * weights.sum()

    def under_labellings(self, pool: Pool, rows: Tensor, labellings: Labels, weights: Tensor) -> Tensor:
        """(B, L) the metric under each of (B, n) `weights` and each of (L, n, ...) labels for the `rows`."""
        return torch.stack([self.reduce(self.statistics(pool, rows, one), weights) for one in labellings], 1)


class OfMeans(Metric):
    """A function of the means of a few statistics of each row, such as a ratio."""

    smooth = True

    @abstractmethod
    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        """(n, k) numbers for each of `rows`, given its label."""

    @abstractmethod
    def combine(self, *means: Tensor) -> Tensor:
        """The metric, from the k means, in elementwise torch."""

    def reduce(self, statistics: Tensor, weights: Tensor) -> Tensor:
        totals = weights @ statistics.double().reshape(len(statistics), -1)
        return self.combine(*(totals / weights.sum(-1, keepdim=True)).unbind(-1))


class Loss(OfMeans):
    """The mean of one number a row."""

    linear = True

    @abstractmethod
    def losses(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        """(n,) float64 loss of each of `rows`, given its label."""

    def statistics(self, pool: Pool, rows: Tensor, labels: Labels) -> Tensor:
        return self.losses(pool, rows, labels)

    def combine(self, *means: Tensor) -> Tensor:
        return means[0]

    def influence(self, pool: Pool, rows: Tensor, labels: Labels, weights: Tensor) -> Tensor:
        losses = self.statistics(pool, rows, labels).double()
        return (losses - weights @ losses / weights.sum()).nan_to_num_(0, 0, 0)

    def distance(self, first: Pool, second: Pool) -> Tensor:
        """(N,) about how far apart two models' losses can be. Zero only where they must be equal."""
        if isinstance(first.space, Kind):
            return unequal_predictions(first, second).double()
        if not first.classifies or self.regression:
            return (first.predictions.double() - second.predictions).abs()
        if first.class_scores is None and second.class_scores is None:
            return differ(first.predictions, second.predictions)
        return (first.require_probs(self.name).double() - second.require_probs(self.name)).abs().sum(1).sqrt()


class OfClasses(Metric):
    """A score of one class against the rest, or an average of such scores over the classes.

    Args:
        kind: the score's name.
        positive: the class's name. By default the second of two, or of two numbers the greater.
        average: how the classes are averaged instead.
    """

    bounds = (0.0, 1.0)
    multilabel = greater_is_better = smooth = True

    def __init__(self, kind: str, positive: str | None = None, average: str | None = None) -> None:
        self.kind, self.average, self._positive = kind, average, positive
        self.name = kind + (f"_{average}" if average else "" if positive is None else f":{positive}")

    def positive(self, pool: Pool) -> int | None:
        if self.average:
            return None
        found = pool.space.positive(self._positive, pool.predictions)
        if found is None and self._positive is not None:
            raise InputError(f"{self.name}: {self._positive!r} is not one of the classes")
        if found is None and len(pool.classes or ()) == 1:
            raise InputError(
                f"{self.kind} needs two classes, and only one is predicted: name all the classes"
            )
        if found is None:
            first = pool.classes[0] if pool.classes else 2
            raise InputError(f"use '{self.kind}_macro', or name the positive class: '{self.kind}:{first}'")
        return found

    def check(self, pool: Pool) -> None:
        super().check(pool)
        self.positive(pool)


def gradient(function: Callable[[Tensor], Tensor], point: Tensor) -> tuple[Tensor, Tensor]:
    """A function's value and its gradient, which is 0 where it is undefined; in any of torch's modes."""
    with torch.inference_mode(False), torch.enable_grad():
        value = function(free := point.clone().requires_grad_())
        return value.detach(), torch.autograd.grad(value, free)[0].nan_to_num(0, 0, 0)


def totals(weights: Tensor, codes: Tensor, count: int, places: Tensor | slice = slice(None)) -> Tensor:
    """(..., count) the sum of the (..., n) `weights` for each code. `codes` are those of some `places`."""
    if weights.stride(-1) == 1:
        chosen = weights[..., places] if isinstance(places, slice) else weights.index_select(-1, places)
        found = weights.new_zeros(*weights.shape[:-1], count)
        return found.scatter_add_(-1, codes.long().expand_as(chosen), chosen)
    by_row = weights.movedim(-1, 0)  # replicates are stored by row, and whole rows add quickest
    return by_row.new_zeros(count, *by_row.shape[1:]).index_add_(0, codes, by_row[places]).movedim(0, -1)


def members(pool: Pool, labels: Tensor, code: int) -> Tensor:
    """Which labels, or predictions, are of one class."""
    return labels[..., code] == 1 if pool.multilabel else labels == code


def differ(labels: Tensor, others: Tensor) -> Tensor:
    """(n,) 1 where two labels differ in any way, and 0 elsewhere."""
    unequal = labels != others
    return (unequal.any(1) if unequal.ndim > 1 else unequal).double()


def share(part: Tensor, whole: Tensor, undefined: float = math.nan) -> Tensor:
    """`part / whole`, with no NaN in the gradient where the whole is zero."""
    return (part / whole.where(whole > 0, 1)).where(whole > 0, undefined)
