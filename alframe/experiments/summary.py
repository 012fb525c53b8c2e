"""From one row a replicate to means with 95% error bars."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from alframe.experiments.labels_needed import labels_to_match
from alframe.stats.intervals import t_score

ROUNDING = 1e-12  # An error below this is zero, as when every row is labelled.


def summarise(results: pd.DataFrame, keys: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each method and number of labels, from `results` of one problem. `keys` tell methods apart.

    A column named `X_bar` is half the width of the 95% interval of `X`.
    """
    curve = [*keys, "strategy", "estimator", "baseline"]
    tables, baseline = [], results[results.baseline]
    for _, runs in results.groupby(curve, sort=False, dropna=False):
        table = pd.DataFrame(
            {**rows.iloc[0][[*curve, "labels"]], **_figures(rows, baseline[baseline.labels == labels])}
            for labels, rows in runs.groupby("labels")
        )
        table["slope"] = np.nan if "spent" in table else _slope(table)
        if "rmse" not in table and len(table) > 1 and not table.baseline[0]:
            table[["needs", "needs_bar"]] = labels_to_match(runs, baseline)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _figures(rows: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, float]:
    figures = {
        "replicates": len(rows),
        "undefined": rows.estimate.isna().sum(),
        "truth": rows.truth.mean(),
        "estimate": rows.estimate.mean(),
        "error": rows.error.mean(),
        "error_bar": _bar(rows.error),
    }
    if "spent" in rows:
        figures |= {"spent": rows.spent.mean(), "spent_bar": _bar(rows.spent)}
        figures["stopped"] = (rows.stopped != "budget").mean()
    if "decides" in rows:  # so the error is a regret, and the interval's end its bound
        held = (rows.error <= rows.high + ROUNDING).where(rows.high.notna())
        figures |= {"bound": rows.high.mean(), "held": held.astype(float).mean()}
    if "limit" in rows:
        figures["limit"] = rows.limit.mean()
    if "random_mse" in rows:  # so the truth is what the estimate and its interval aim at
        squares, signed = rows.error**2, rows.estimate - rows.truth
        figures |= {"bias": signed.mean(), "bias_bar": _bar(signed), "rmse": squares.mean() ** 0.5}
        if "spent" not in rows:  # runs that stop at different times have no one size to compare at
            figures["efficiency"], figures["efficiency_bar"] = _efficiency(rows, baseline)
        if rows.low.notna().any():
            figures["coverage"] = covered(rows).mean()
            figures["width"] = (rows.high - rows.low).mean()
    return figures


def covered(rows: pd.DataFrame) -> pd.Series:
    """Whether each interval holds the truth."""
    slack = ROUNDING * rows.truth.abs()
    return rows.truth.between(rows.low - slack, rows.high + slack)


def _mse(rows: pd.DataFrame) -> tuple[float, float]:
    """The mean squared error, and its error bar as a share of it; NaN where every run is exact."""
    squares = rows.error**2
    mse = squares.mean() if rows.error.max() > ROUNDING else np.nan
    return mse, _bar(squares) / mse


def _efficiency(rows: pd.DataFrame, baseline: pd.DataFrame) -> tuple[float, float]:
    """With its error bar. The baseline measures random sampling's error where that has no closed form."""
    measured = rows.random_mse.isna().all() and not rows.baseline.any()
    (ours, bar), (theirs, their_bar) = _mse(rows), _mse(baseline) if measured else (rows.random_mse.mean(), 0)
    return theirs / ours, theirs / ours * np.hypot(bar, their_bar)


def _bar(values: pd.Series) -> float:
    return t_score(0.95, values.count() - 1) * values.sem() if values.count() > 1 else np.nan


def error_name(summary: pd.DataFrame) -> str:
    """What column `error` measures: an estimate's miss, a decision's regret, or a classifier's mistakes."""
    if "rmse" in summary and summary.rmse.notna().any():
        return "mean absolute error"
    if "bound" in summary:
        return "mean regret"
    return "mean excess error" if summary.truth.any() else "mean test error"


def _slope(curve: pd.DataFrame) -> float:
    """Of log error against log labels, over the last tenfold rise in labels."""
    points = curve[(curve.error > ROUNDING) & (10 * curve.labels >= curve.labels.max())]
    if len(points) < 2:
        return np.nan
    return np.polyfit(np.log(points.labels), np.log(points.error), 1)[0].round(9) + 0.0


def at_budget(summary: pd.DataFrame, keys: Sequence[str] = ()) -> pd.DataFrame:
    """The last point of each curve."""
    return summary.drop_duplicates([*keys, "strategy", "estimator", "baseline"], keep="last")
