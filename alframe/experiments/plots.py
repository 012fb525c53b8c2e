"""Plots of error, drawn without pyplot so that they need no display and touch no global state."""

import math
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from alframe.experiments.summary import ROUNDING, at_budget, changes_method, error_name

BASELINE_COLOUR = "0.45"
COLOURS = [f"C{place}" for place in range(10) if place != 7]  # C7 is grey too
CROWDED = 5  # more lines than this leave no room for a legend among them


def plot_summary(summary: pd.DataFrame, keys: Sequence[str], path: Path) -> None:
    """Error against the first swept key that is a number, or else against labels.

    Each method has a line, and each setting of the other keys a panel.
    """
    numeric = [key for key in keys if pd.api.types.is_numeric_dtype(summary[key]) and summary[key].any()]
    x = numeric[0] if numeric else "labels"
    rows = at_budget(summary, keys) if numeric else summary
    variants = [key for key in keys if key != x and changes_method(key)]
    settings = [key for key in keys if key != x and key not in variants]
    if rows.groupby("strategy").estimator.nunique().max() > 1:
        variants.append("estimator")
    rows = rows.assign(line=_names(rows, variants, rows.strategy), panel=_names(rows, settings))
    colours = dict(zip(rows.line[~rows.baseline].unique(), cycle(COLOURS)))
    count = rows.panel.nunique()
    across = math.ceil(math.sqrt(count)) if count > 3 else count
    down = math.ceil(count / across)
    width = 4.5 if rows.line.nunique() <= CROWDED else 6.5
    figure = Figure(figsize=(1 + width * across, 0.3 + 3.7 * down), layout="constrained")
    for place, (title, panel) in enumerate(rows.groupby("panel", sort=False), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(str(title), fontsize="medium", parse_math=False)
        draw_errors(axes, panel, x, colours)
    figure.savefig(path, dpi=110)


def draw_errors(axes: Axes, rows: pd.DataFrame, x: str, colours: dict[str, str]) -> None:
    """Mean error against column `x` with 95% error bars or bands, for each name in column `line`.

    Under a stopping rule, it is the labels spent that tell methods apart, so those are drawn instead.
    """
    name = error_name(rows)
    if "spent" in rows and rows.spent.notna().any():
        rows, name = rows.assign(error=rows.spent, error_bar=rows.spent_bar), "mean labels spent"
    for line, curve in rows.sort_values(x, kind="stable").groupby("line", sort=False):
        colour = colours.get(str(line), BASELINE_COLOUR)
        if curve[x].isna().all():
            axes.axhline(curve.error.iloc[0], color=colour, label=line)
        elif x == "labels":
            axes.plot(curve[x], curve.error, "o-", ms=3, color=colour, label=line)
            ends = (curve.error - curve.error_bar, curve.error + curve.error_bar)
            axes.fill_between(curve[x], *ends, color=colour, alpha=0.15, linewidth=0)
        else:
            axes.errorbar(curve[x], curve.error, curve.error_bar, fmt="o-", ms=4, color=colour, label=line)
    if "limit" in rows and rows.limit.notna().any():
        axes.plot(rows.groupby(x).limit.mean(), "k--", linewidth=1, label="Cramér-Rao limit")
    if rows.error.max() > ROUNDING:
        _log_errors(axes, rows.error.dropna())
    ticks = sorted(rows[x].dropna().unique())
    if ticks[0] > 0 and ticks[-1] >= 5 * ticks[0]:
        axes.set_xscale("log")
    if len(ticks) <= 10:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
    axes.set(xlabel=x, ylabel=name)
    axes.grid(alpha=0.3)
    if rows.line.nunique() > CROWDED:
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.legend(fontsize="small")


def _log_errors(axes: Axes, errors: pd.Series) -> None:
    axes.set_yscale("log")
    # An error of zero, or a band that reaches zero, would flatten the rest.
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, errors[errors > ROUNDING].min() / 2), min(high, errors.max() * 2))
    low, high = axes.get_ylim()
    if high < 50 * low:  # too few powers of ten to read from
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5) if high > 4 * low else "all"))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())


def _names(rows: pd.DataFrame, keys: Sequence[str], first: pd.Series | None = None) -> list[str]:
    names = []
    for index, row in rows.iterrows():
        parts = [f"{key}={row[key]}" for key in keys if pd.notna(row[key])]
        names.append(", ".join(parts if first is None else [first[index], *parts]))
    return names
