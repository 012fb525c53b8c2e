"""How each automatic judge stands beside the ratings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from alframe.evaluation import Differences, ModelResult, Result
from alframe.labelling.plan import Plan
from alframe.surrogates.proxies import on_scale
from alframe.tables import Columns
from alframe.tables.scores import read_proxies, scale_ends
from alframe.tables.table import Table
from alframe.wording import command

MOST_OUTLIERS = 0.1  # scores beyond the bounds, for each one within them
MOST_SENTINELS = 3  # distinct values that may stand for a failed call


@dataclass(frozen=True, eq=False)
class Judge:
    """One proxy of a study of a mean. Figures from ratings are weighted to stand for the pool.

    Attributes:
        span: its least and greatest score.
        correlation: Pearson's, with the ratings; NaN if either is constant.
        ids, scores, ratings: of the labelled rows that it scored.
        expected: those scores on the ratings' scale: converted if its own is known, or else by a fitted line.
        scored: on how many of the pool's rows its figures rest, if not on all.
        mean: of its scores, on the ratings' scale. Like `bias` and `mae`, None unless its own is known.
        bias: that mean minus the mean rating of the same rows, with an interval, `bias_low` to `bias_high`.
        mae: its mean distance from the ratings.
    """

    name: str
    span: tuple[float, float]
    correlation: float
    ids: list[str]
    scores: np.ndarray
    expected: np.ndarray
    ratings: np.ndarray
    scored: int | None = None
    mean: float | None = None
    bias: float | None = None
    bias_low: float | None = None
    bias_high: float | None = None
    mae: float | None = None

    @classmethod
    def of(
        cls,
        name: str,
        column: np.ndarray,
        ids: Sequence[str],
        result: ModelResult,
        bounds: tuple[float, float],
        scale: Sequence[float] | None = None,
    ) -> Self:
        """From its score of every row, and the ids of the result's rows.

        Args:
            scale: its scores for the lowest and the highest rating, if they were declared.
        """
        column = column if scale else _without_sentinels(column, bounds)
        rated = column if scale is None else _converted(column, scale, bounds)
        has_score, rows = ~np.isnan(column), result.indices.numpy()
        kept = np.flatnonzero(has_score[rows])
        scores, ratings = column[rows[kept]], np.asarray(result.answers, dtype=float)[kept]
        weights = np.asarray(result.weights)[kept]
        correlation, expected = math.nan, ratings
        if len(scores) and np.ptp(scores) and np.ptp(ratings):
            (variance, covariance), (_, spread) = np.cov(scores, ratings, aweights=weights)
            correlation = float(covariance / math.sqrt(variance * spread))
            centred = scores - np.average(scores, weights=weights)
            expected = np.average(ratings, weights=weights) + covariance / variance * centred
        span = float(np.nanmin(column)), float(np.nanmax(column))
        scored = None if has_score.all() else int(has_score.sum())
        names = [ids[at] for at in kept.tolist()]
        judge = cls(name, span, correlation, names, scores, expected, ratings, scored)
        if not len(scores):
            return judge
        mae = float(np.average(abs(rated[rows[kept]] - ratings), weights=weights))
        # An undeclared judge may score failures where people score successes.
        reverses = mae > (bounds[1] - bounds[0]) / 2 if math.isnan(correlation) else correlation < 0
        fits = on_scale(column[~_outliers(column, bounds)], bounds)
        if not math.isfinite(mae) or (scale is None and (reverses or not fits)):
            return judge
        truth, mean = result if scored is None else result.by_group(has_score)[True], float(np.nanmean(rated))
        low, high = mean - truth.high, mean - truth.low
        judge = replace(judge, expected=rated[rows[kept]], mean=mean, mae=mae)
        return replace(judge, bias=mean - truth.value, bias_low=low, bias_high=high)

    def to_dict(self) -> dict[str, Any]:
        figures = ("mean", "bias", "bias_low", "bias_high", "correlation", "mae")
        found = {name: getattr(self, name) for name in figures}
        return {name: None if one is None or not math.isfinite(one) else one for name, one in found.items()}

    def __str__(self) -> str:
        agreement = f"correlation with the ratings {self.correlation:.2f}"
        if math.isnan(self.correlation):
            agreement = "no correlation yet, as its scores or the ratings do not vary"
        if self.bias is None:
            span = "{:.4g} to {:.4g}".format(*self.span)
            flag = command("--proxy-scale", f"{self.name}=LOW,HIGH")
            return (
                f"{self.name}: {agreement}; it runs from {span}, so may have another scale or direction, "
                f"which {flag} declares."
            )
        rows = "" if self.scored is None else f" on the {self.scored:,} rows that it scored"
        return (
            f"{self.name}: {agreement}; its own mean{rows}, {self.mean:.4g}, is off by {self.bias:+.3g} "
            f"({self.bias_low:+.3g} to {self.bias_high:+.3g})."
        )


def judges_of(plan: Plan, result: Result | Differences) -> tuple[Judge, ...]:
    """The proxies of a study of a mean, the most telling first. A reversed judge tells as much as any."""
    if not (
        plan.settings.proxies
        and isinstance(result, ModelResult)
        and plan.metric.name == result.metric == "mean"
        and result.labels
    ):
        return ()
    ids = plan.shared.ids.take(result.indices.numpy()).to_pylist()
    columns = zip(plan.settings.proxies, plan.shared.outputs["proxies"].T, strict=True)
    bounds, scales = plan.metric.bounds, plan.settings.proxy_scales
    judges = [Judge.of(name, column, ids, result, bounds, scales.get(name)) for name, column in columns]
    return tuple(sorted(judges, key=lambda judge: -np.nan_to_num(abs(judge.correlation))))


def with_declared(plan: Plan, columns: Columns) -> Plan:
    """A plan whose stored proxies have the scales and the marks of failure in `columns`."""
    (name, model), names = next(iter(plan.stored.items())), plan.settings.proxies
    scales = plan.settings.proxy_scales | scale_ends(names, columns)
    scores = {key: pa.array(model.outputs["proxies"][:, place]) for place, key in enumerate(names)}
    proxies = read_proxies(Table("the study", scores, np.arange(len(model.ids)), "row"), names, columns)
    model = replace(model, outputs={**model.outputs, "proxies": proxies})
    return replace(plan.with_settings(proxy_scales=scales), stored={**plan.stored, name: model})


def _converted(column: np.ndarray, scale: Sequence[float], bounds: tuple[float, float]) -> np.ndarray:
    """On the ratings' scale; infinite if that has no ends."""
    if not np.isfinite(bounds).all():
        return column + math.inf
    return bounds[0] + (column - scale[0]) * (bounds[1] - bounds[0]) / (scale[1] - scale[0])


def _outliers(column: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    """The scores beyond the bounds, if they are too few to show another scale."""
    outside = (column < bounds[0]) | (column > bounds[1])
    inside = column[~outside & ~np.isnan(column)]
    return outside & (
        outside.sum() <= MOST_OUTLIERS * len(inside) and bool(np.ptp(inside)) and on_scale(inside, bounds)
    )


def _without_sentinels(column: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    """Outliers of a few values are failed calls, as MT-Bench's -1 is. Those of many values are scores."""
    outliers = _outliers(column, bounds)
    few = len(np.unique(column[outliers])) <= MOST_SENTINELS
    return np.where(outliers & few, np.nan, column)
