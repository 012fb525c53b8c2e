"""How each automatic judge stands beside the ratings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from alframe.evaluation import Differences, Result
from alframe.labelling.plan import Plan
from alframe.surrogates.proxies import on_scale


@dataclass(frozen=True, eq=False)
class Judge:
    """One proxy of a study of a mean. Figures from ratings are weighted to stand for the pool.

    Attributes:
        mean: of its own scores over the pool. Like `bias` and `mae`, None unless it is on the ratings' scale.
        bias: that mean minus the corrected one, with its interval in `bias_low` and `bias_high`.
        span: its least and greatest score.
        correlation: Pearson's, with the ratings; NaN if either is constant.
        mae: its mean distance from the ratings.
        ids, scores, ratings: of the labelled rows that it scored.
        expected: those scores on the ratings' scale: as they are, or else by a fitted line.
    """

    name: str
    span: tuple[float, float]
    correlation: float
    ids: list[str]
    scores: np.ndarray
    expected: np.ndarray
    ratings: np.ndarray
    mean: float | None = None
    bias: float | None = None
    bias_low: float | None = None
    bias_high: float | None = None
    mae: float | None = None

    @classmethod
    def of(
        cls, name: str, column: np.ndarray, ids: Sequence[str], result: Result, bounds: tuple[float, float]
    ) -> Self:
        """From its score of every row, and the ids of the result's rows."""
        scores = column[result.indices.numpy()]
        scored = np.flatnonzero(~np.isnan(scores))
        scores, ratings = scores[scored], np.asarray(result.answers, dtype=float)[scored]
        weights = np.asarray(result.weights)[scored]
        correlation, expected, own = math.nan, ratings, {}
        if len(scores) and np.ptp(scores) and np.ptp(ratings):
            (variance, covariance), (_, spread) = np.cov(scores, ratings, aweights=weights)
            correlation = float(covariance / math.sqrt(variance * spread))
            centred = scores - np.average(scores, weights=weights)
            expected = np.average(ratings, weights=weights) + covariance / variance * centred
        if len(scores) and on_scale(column, bounds):
            expected, mean = scores, float(np.nanmean(column))
            own = {
                "mean": mean,
                "bias": mean - result.value,
                "bias_low": mean - result.high,
                "bias_high": mean - result.low,
                "mae": float(np.average(abs(scores - ratings), weights=weights)),
            }
        span = float(np.fmin.reduce(column)), float(np.fmax.reduce(column))
        return cls(
            name, span, correlation, [ids[at] for at in scored.tolist()], scores, expected, ratings, **own
        )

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
            return f"{self.name}: {agreement}; it runs from {span}, so may have another scale."
        return (
            f"{self.name}: {agreement}; its own mean, {self.mean:.4g}, is off by {self.bias:+.3g} "
            f"({self.bias_low:+.3g} to {self.bias_high:+.3g})."
        )


def judges_of(plan: Plan, result: Result | Differences) -> tuple[Judge, ...]:
    """The proxies of a study of a mean, the most telling first. A reversed judge tells as much as any."""
    if not (
        plan.settings.proxies
        and isinstance(result, Result)
        and plan.metric.name == result.metric == "mean"
        and result.labels
    ):
        return ()
    ids = plan.shared.ids.take(result.indices.numpy()).to_pylist()
    columns = zip(plan.settings.proxies, plan.shared.outputs["proxies"].T, strict=True)
    judges = [Judge.of(name, column, ids, result, plan.metric.bounds) for name, column in columns]
    return tuple(sorted(judges, key=lambda judge: -np.nan_to_num(abs(judge.correlation))))
