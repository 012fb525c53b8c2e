"""Plots of error, drawn without pyplot so that they need no display and touch no global state."""

import logging
import math
import textwrap
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from alframe.experiments.names import changes_method, method_names, setting_names
from alframe.experiments.summary import ROUNDING, at_budget, error_name

BASELINE_COLOUR = "0.45"
COLOURS = [f"C{place}" for place in range(10) if place != 7]  # C7 is grey too
CROWDED = 5  # more lines than this leave no room for a legend among them
PLAIN_TEXT: Any = {"text.parse_math": False}  # a user's name may hold dollar signs
STRIPS = {  # a column of each pool, the column that sums it up, and the axis's label
    "efficiency": ("efficiency", "random labels that one is worth\n(bar: geometric mean)"),
    "interval_worth": ("interval_worth", "the same, by the interval's width\n(bar: geometric mean)"),
    "coverage": ("worst_coverage", "coverage of the interval\n(bar: worst)"),
}


def save(figure: Figure, stem: Path) -> None:
    figure.savefig(stem.with_suffix(".png"), dpi=110)
    figure.set_layout_engine(None)  # the layout is half of the work, and is done
    logging.getLogger("fontTools").setLevel(logging.WARNING)  # or Hydra prints each glyph that it embeds
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


@rc_context(PLAIN_TEXT)
def plot_summary(summary: pd.DataFrame, keys: Sequence[str]) -> Figure:
    """Error against the first swept key that is a number, or else against labels.

    Each method has a line, and each setting of the other keys a panel.
    """
    numeric = [key for key in keys if pd.api.types.is_numeric_dtype(summary[key]) and summary[key].any()]
    x = numeric[0] if numeric else "labels"
    rows = at_budget(summary, keys) if numeric else summary
    others = [key for key in keys if key != x]
    rows = rows.assign(line=method_names(rows, others), panel=_panels(rows, others))
    colours = dict(zip(rows.line[~rows.baseline].unique(), cycle(COLOURS)))
    count = rows.panel.nunique()
    across = math.ceil(math.sqrt(count)) if count > 3 else count
    down = math.ceil(count / across)
    width = 4.5 if rows.line.nunique() <= CROWDED else 6.5
    figure = Figure(figsize=(1 + width * across, 0.3 + 3.7 * down), layout="constrained")
    for place, (title, panel) in enumerate(rows.groupby("panel", sort=False), start=1):
        axes = figure.add_subplot(down, across, place)
        axes.set_title(textwrap.fill(str(title), 45), fontsize="medium")
        draw_errors(axes, panel, x, colours)
    return figure


@rc_context(PLAIN_TEXT)
def plot_suite(
    summary: pd.DataFrame, by_pool: pd.DataFrame, keys: Sequence[str], levels: set[float]
) -> Figure:
    """For each setting: the two worths and the coverage at the full budget, and efficiency against labels."""
    summary, by_pool = (rows.assign(panel=_panels(rows, keys)) for rows in (summary, by_pool))
    colours = dict(zip(summary.method[~summary.baseline].unique(), cycle(COLOURS)))
    count, heights = summary.panel.nunique(), [1.4 + 0.35 * summary.method.nunique()]
    heights += [3] * (summary.labels.nunique() > 1)
    figure = Figure(figsize=(10, count * sum(heights)), layout="constrained")
    parts = figure.subfigures(count, squeeze=False).flat
    for part, (title, rows) in zip(parts, summary.groupby("panel", sort=False), strict=True):
        last = rows.query("labels == labels.max()").sort_values("efficiency").reset_index()
        pools = by_pool[(by_pool.panel == title) & (by_pool.labels == last.labels[0])]
        heading = f"{last.pools[0]} pools, {last.labels[0]} labels. Each dot is a pool."
        part.suptitle(f"{title}: {heading}" if title else heading, fontsize="medium")
        grid = part.add_gridspec(len(heights), len(STRIPS), height_ratios=heights)
        for column, (name, (mark, label)) in enumerate(STRIPS.items()):
            axes = part.add_subplot(grid[0, column])
            for place, row in last.iterrows():
                values = pools[name][pools.method == row.method]
                colour = colours.get(row.method, BASELINE_COLOUR)
                axes.plot(values, [place] * len(values), "o", color=colour, alpha=0.35, ms=5)
                axes.plot(row[mark], place, "|", color=colour, ms=16, mew=3)
            axes.set_yticks(last.index, [] if column else last.method)
            axes.set(xlabel=label, ylim=(-0.6, len(last) - 0.4))
            for expected in levels if name == "coverage" else [1]:
                axes.axvline(expected, color="black", linewidth=0.8)
            if name != "coverage":
                axes.set_xscale("log")
                _plain_ticks(axes.xaxis)
        if len(heights) > 1:
            axes = part.add_subplot(grid[1, :], xlabel="labels", ylabel="efficiency")
            for method, curve in rows.groupby("method", sort=False):
                colour = colours.get(method, BASELINE_COLOUR)
                axes.errorbar(curve.labels, curve.efficiency, curve.efficiency_bar, fmt="o-", color=colour)
            _tick_at(axes, rows.labels)
    return figure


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
    if "bound" in rows:  # a regret is often zero
        axes.set_ylim(bottom=-0.03 * axes.get_ylim()[1])
    elif rows.error.max() > ROUNDING:
        _log_errors(axes, rows.error.dropna())
    _tick_at(axes, rows[x])
    axes.set(xlabel=x, ylabel=name)
    axes.grid(alpha=0.3)
    if rows.line.nunique() > CROWDED:
        axes.legend(fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
    else:
        axes.legend(fontsize="small")


def _tick_at(axes: Axes, values: pd.Series) -> None:
    ticks = sorted(values.dropna().unique())
    if ticks[0] > 0 and ticks[-1] >= 5 * ticks[0]:
        axes.set_xscale("log")
        _plain_ticks(axes.xaxis)
    if len(ticks) <= 10:
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)


def _log_errors(axes: Axes, errors: pd.Series) -> None:
    axes.set_yscale("log")
    # An error of zero, or a band that reaches zero, would flatten the rest.
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, errors[errors > ROUNDING].min() / 2), min(high, errors.max() * 2))
    _plain_ticks(axes.yaxis)


def _plain_ticks(axis: Axis) -> None:
    """Of a logarithmic axis."""
    low, high = axis.get_view_interval()
    if high < 50 * low:  # too few powers of ten to read from
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 3, 5)) if high > 4 * low else MaxNLocator(5, steps=[1, 2, 5, 10])
        )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def _panels(rows: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    return setting_names(rows, [key for key in keys if not changes_method(key)])
