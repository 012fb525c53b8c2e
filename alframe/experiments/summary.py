"""From one row a replicate to means with 95% error bars."""

import textwrap
from collections.abc import Sequence

import numpy as np
import pandas as pd

from alframe.experiments.config import METHOD_GROUPS
from alframe.experiments.crossing import labels_to_match
from alframe.stats.intervals import t_score

ROUNDING = 1e-12  # An error below this is zero, as when every row is labelled.
SHOWN = (
    "spent",
    "stopped",
    "truth",
    "error",
    "limit",
    "bias",
    "efficiency",
    "coverage",
    "width",
    "needs",
    "slope",
)
MEANINGS = {
    "undefined": "replicates that gave no estimate",
    "limit": "the Cramér-Rao limit",
    "spent": "the labels bought",
    "stopped": "the share of runs that met the stopping rule",
    "efficiency": "how many random labels one label is worth",
    "needs": "the labels at which the mean error first falls to random sampling's last, if it does",
    "slope": "of log error against log labels",
}


def changes_method(key: str) -> bool:
    return key.partition(".")[0] in METHOD_GROUPS


def summarise(results: pd.DataFrame, keys: Sequence[str] = ()) -> pd.DataFrame:
    """One row for each method and number of labels, from `results` of one problem. `keys` tell methods apart.

    A column named `X_bar` is half the width of the 95% interval of `X`.
    """
    curve = [*keys, "strategy", "estimator", "baseline"]
    tables, baseline = [], results[results.baseline]
    for _, runs in results.groupby(curve, sort=False, dropna=False):
        points = [
            {**rows.iloc[0][[*curve, "labels"]], **_figures(rows)} for _, rows in runs.groupby("labels")
        ]
        table = pd.DataFrame(points)
        table["slope"] = np.nan if "spent" in table else _slope(table)
        if "efficiency" in table and runs.random_mse.isna().all() and not table.baseline[0]:
            table[["efficiency", "efficiency_bar"]] = [
                _measured_efficiency(rows, baseline[baseline.labels == labels])
                for labels, rows in runs.groupby("labels")
            ]
        if "rmse" not in table and len(table) > 1 and not table.baseline[0]:
            table[["needs", "needs_bar"]] = labels_to_match(runs, baseline)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def _figures(rows: pd.DataFrame) -> dict[str, float]:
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
    if "limit" in rows:
        figures["limit"] = rows.limit.mean()
    if "random_mse" in rows:  # so the truth is what the estimate and its interval aim at
        squares, signed = rows.error**2, rows.estimate - rows.truth
        figures |= {"bias": signed.mean(), "bias_bar": _bar(signed), "rmse": squares.mean() ** 0.5}
        if "spent" not in rows:  # runs that stop at different times have no one size to compare at
            mse, spread = _mse(rows)
            efficiency = rows.random_mse.mean() / mse
            figures |= {"efficiency": efficiency, "efficiency_bar": efficiency * spread}
        if rows.low.notna().any():
            slack = ROUNDING * rows.truth.abs()
            figures["coverage"] = rows.truth.between(rows.low - slack, rows.high + slack).mean()
            figures["width"] = (rows.high - rows.low).mean()
    return figures


def _mse(rows: pd.DataFrame) -> tuple[float, float]:
    """The mean squared error, and its error bar as a share of it; NaN where every run is exact."""
    squares = rows.error**2
    mse = squares.mean() if rows.error.max() > ROUNDING else np.nan
    return mse, _bar(squares) / mse


def _measured_efficiency(rows: pd.DataFrame, baseline: pd.DataFrame) -> tuple[float, float]:
    """With its error bar, for a metric whose error under random sampling has no closed form."""
    (ours, spread), (theirs, their_spread) = _mse(rows), _mse(baseline)
    return theirs / ours, theirs / ours * np.hypot(spread, their_spread)


def _bar(values: pd.Series) -> float:
    return t_score(0.95, values.count() - 1) * values.sem() if values.count() > 1 else np.nan


def error_name(summary: pd.DataFrame) -> str:
    """What column `error` measures: an estimate's miss, or a learnt classifier's mistakes."""
    if "rmse" in summary and summary.rmse.notna().any():
        return "mean absolute error"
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


def format_table(summary: pd.DataFrame, keys: Sequence[str] = ()) -> str:
    """The figures at the full budget, without the columns that do not apply."""
    rows = at_budget(summary, keys)
    table = rows[[*keys, "strategy", "estimator", "labels"]].astype(object).fillna("-")
    if rows.undefined.any():
        table["undefined"] = rows.undefined.astype(str) + "/" + rows.replicates.astype(str)
    for name in SHOWN:
        if name in rows and rows[name].notna().any():
            bars = rows.get(f"{name}_bar", np.full(len(rows), np.nan))
            table[name] = [format_value(value, bar) for value, bar in zip(rows[name], bars, strict=True)]
    return f"{table.to_string(index=False)}\n\n{_legend(table, rows)}"


def _legend(table: pd.DataFrame, rows: pd.DataFrame) -> str:
    counts = " or ".join(str(count) for count in rows.replicates.unique())
    known = {"error": error_name(rows), **MEANINGS}
    meanings = [f"{name}: {meaning}" for name, meaning in known.items() if name in table]
    return textwrap.fill(f"Means of {counts} replicates ± 95% error bars. {'; '.join(meanings)}.", 110)


def format_value(value: float, bar: float) -> str:
    """To two digits of the error bar, where there is one."""
    if np.isnan(value):
        return "-"
    if not 1e-9 < bar < 1e6:
        return f"{value:.3g}"
    decimals = max(0, 1 - int(np.floor(np.log10(bar))))
    return f"{value:.{decimals}f} ± {bar:.{decimals}f}"
