"""What a metric is: a formula on weighted rows."""

import math
from abc import ABC, abstractmethod
from typing import Self

import torch
from torch import Tensor

from alframe.data import LabelSpace, Pool, Quantities
from alframe.errors import InputError
from alframe.surrogates import Surrogate
from alframe.surrogates.base import EventSurrogate as EventGuess  # noqa: F401 - a released name
from alframe.surrogates.base import Guess, with_floor  # noqa: F401 - released names
from alframe.surrogates.influence import by_influence, mistakes_of
from alframe.surrogates.losses import of_errors, of_quantities

UNBOUNDED = (-math.inf, math.inf)
ROUNDING = 1e-12  # what float64 sums may leave of terms that cancel, with room to spare


class Metric(ABC):
    """A number that the true labels of the whole pool would settle. Only `value` and `name` are needed.

    Attributes:
        bounds: the least and the greatest that it can be.
        regression: whether its labels are quantities, whatever the pool predicts.
        multilabel: whether it can score a multi-label pool.
        greater_is_better: None if that is unknown.
        smooth: whether `value` is torch throughout, with a gradient in the weights, and takes labels and
            weights with a leading replicate axis. Others get replicate weights, which is slower.
        linear: whether it is a mean of one number a row.
        plug_in: whether its value on a small sample is near its value on the pool. That fails if it adds up
            many small cells, such as classes or bins, and the estimate then leans on the surrogate.
        sees_misses: whether it falls when a row of the positive class is missed, as precision does not.
    """

    name: str
    bounds: tuple[float, float] = UNBOUNDED
    regression: bool = False
    multilabel: bool = False
    greater_is_better: bool | None = None
    smooth: bool = False
    linear: bool = False
    plug_in: bool = True
    sees_misses: bool = True

    @abstractmethod
    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor | float:
        """The metric on (n,) `rows`, given their labels' codes and float64 weights; NaN if undefined."""

    @property
    def is_share(self) -> bool:
        """Whether it reads best as a percentage."""
        return self.bounds in ((0, 1), (-1, 1))

    def space(self, pool: Pool) -> LabelSpace:
        """What a label is."""
        return Quantities() if self.regression else pool.space

    def positive(self, pool: Pool) -> int | None:
        """The code of the one class that it scores against the rest, if it does."""
        return None

    def decisive(self, pool: Pool, rows: Tensor) -> list[Tensor]:
        """(n, ...) labels for `rows` that may count otherwise than all the rest, besides the predictions."""
        positive = None if pool.multilabel else self.positive(pool)
        return [] if positive is None else [torch.full_like(rows, positive)]

    def accounted_for(self, rows: Tensor) -> bool:
        """Whether `rows` include all that can pull it hard, so that the others only set its scale."""
        return False

    def within(self, rows: Tensor) -> Self:
        """The same metric for `pool.subset(rows)`. It differs only if it holds something for each row."""
        return self

    def check(self, pool: Pool) -> None:
        """Raise `InputError` if this pool cannot be scored this way."""
        if pool.predictions.is_floating_point() and not self.regression:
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

    def exact(self, pool: Pool, labels: Tensor) -> float:
        """The value when every row is labelled."""
        weights = torch.ones(len(labels), dtype=torch.float64)
        return float(self.value(pool, torch.arange(len(labels)), labels, weights))

    def influence(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        """(n,) a smooth metric's influence function: an error in its estimate is about a mean of these."""
        with torch.inference_mode(False), torch.enable_grad():
            rows, labels, free = rows.clone(), labels.clone(), weights.clone().requires_grad_()
            value = torch.as_tensor(self.value(pool, rows, labels, free))
            influence = torch.autograd.grad(value, free)[0] * weights.sum()
        return 0 * influence if is_rounding(float(influence.abs().max()), value.item()) else influence

    def gaps(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor | None:
        """(..., m) signed terms, if `value` is the sum of their sizes. Noise alone then looks like a gap."""
        return None

    def blend(self, weighted: float, imputed: float) -> float:
        """The estimate for a classifier, from the value on the weighted sample and on imputed labels."""
        return weighted if self.plug_in else imputed

    def guess(self, pool: Pool) -> Surrogate:
        """Where labels will tell most. Override it only if you know more than the rows' influence says."""
        if not (pool.predicts and pool.classifies and self.space(pool) is pool.space):
            return of_quantities(pool)
        return by_influence(self.influence if self.smooth else None, mistakes_of(pool, self.positive(pool)))


class OfMeans(Metric):
    """A function of the means of a few statistics of each row, such as a ratio."""

    smooth = True

    @abstractmethod
    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        """(n, k) numbers for each of `rows`, given its label."""

    @abstractmethod
    def combine(self, *means: Tensor) -> Tensor:
        """The metric, from the k means, in elementwise torch."""

    def value(self, pool: Pool, rows: Tensor, labels: Tensor, weights: Tensor) -> Tensor:
        flat = self.statistics(
            pool, rows.expand(weights.shape).flatten(), labels.flatten(0, weights.ndim - 1)
        )
        totals = (flat.reshape(*weights.shape, -1) * weights[..., None]).sum(-2)
        return self.combine(*(totals / weights.sum(-1, keepdim=True)).unbind(-1))


class Loss(OfMeans):
    """The mean of one number a row."""

    linear = True

    @abstractmethod
    def losses(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        """(n,) float64 loss of each of `rows`, given its label."""

    def statistics(self, pool: Pool, rows: Tensor, labels: Tensor) -> Tensor:
        return self.losses(pool, rows, labels)

    def combine(self, *means: Tensor) -> Tensor:
        return means[0]

    def guess(self, pool: Pool) -> Surrogate:
        """Halfway between the usual loss's sizes and equal ones, since this loss may follow neither."""
        if not pool.predicts or (self.regression and pool.classifies):
            return of_quantities(pool)
        usual = of_errors(pool) if pool.classifies else of_quantities(pool)
        blocks = torch.arange(len(pool)).split(4096)
        control = torch.cat([self.if_right(pool, rows) for rows in blocks]).double().nan_to_num(0, 0, 0)
        return Surrogate(
            usual.score, (usual.loss_std + 1) / 2, (control + usual.mean).clamp(*self.bounds), control
        )

    def if_right(self, pool: Pool, rows: Tensor) -> Tensor:
        return self.losses(pool, rows, pool.predictions[rows])

    def distance(self, first: Pool, second: Pool) -> Tensor:
        """(N,) about how far apart two models' losses can be. Zero only where they must be equal."""
        if not first.classifies or self.regression:
            return (first.predictions.double() - second.predictions).abs()
        if first.probs is None and second.probs is None:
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
        self.plug_in = average in (None, "micro")
        self.sees_misses = kind != "precision"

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


def is_rounding(spread: float, value: float) -> bool:
    """Whether a `spread` about `value` is only rounding, which must not pass for a precise estimate."""
    return spread <= ROUNDING * max(1, abs(value))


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
