"""Figures for results. They leave pyplot's global state alone, and load Matplotlib only when drawn."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from alframe.report.sentences import is_difference, mark_of
from alframe.wording import percent, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

COLOUR = "#1f5fa8"
MOST_LINES = 120
MOST_NAMES = 20  # in a legend, or with a count in each cell of a matrix
NAME_WIDTH = 32
SQUARE = 3.6  # inches: at a phone's width, text keeps its size


def plot_intervals(results: Mapping[str, Any], path: str | Path | None) -> "Figure":
    """One line a `Result`; of very many, those with the most labels."""
    figure, (axes,), kept = _lined({name: result.labels for name, result in results.items()}, 1)
    _draw_intervals(axes, [results[name] for name in kept])
    first = results[kept[0]]
    if math.isfinite(mark := mark_of(first)):
        axes.axvline(mark, color="black", linewidth=0.8)
    subject = first.metric + " in points" * (first.is_share and is_difference(first))
    axes.set_xlabel(_caption(subject, first.level, len(results) - len(kept)), parse_math=False)
    return _saved(figure, path)


def plot_panels(
    panels: Mapping[str, Mapping[Any, Any]], labels: Mapping[Any, int], path: str | Path | None
) -> "Figure":
    """Several metrics side by side, each with a `Result` for every name in `labels`."""
    figure, row, kept = _lined(labels, len(panels))
    for axes, (title, results) in zip(row, panels.items(), strict=True):
        _draw_intervals(axes, [results[name] for name in kept])
        axes.set_title(title, fontsize="medium")
    figure.supxlabel(
        _caption("each class", results[kept[0]].level, len(labels) - len(kept)), fontsize="medium"
    )
    return _saved(figure, path)


def plot_widths(
    budgets: Sequence[int], widths: Sequence[float], points: bool, title: str, path: str | Path | None
) -> "Figure":
    figure, (axes,) = _canvas(6.4, 3.6)
    axes.plot(budgets, widths, "o-", color=COLOUR)
    axes.set(
        xscale="log", xlabel="labels", ylabel="width of the interval" + ", in points" * points, ylim=(0, None)
    )
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    _number_ticks(axes.yaxis, share=False)
    axes.set_title(title, parse_math=False, fontsize="medium")
    return _saved(figure, path)


def plot_curves(
    title: str,
    names: tuple[str, str],
    curves: Mapping[Any, pd.DataFrame],
    diagonal: bool,
    path: str | Path | None,
) -> "Figure":
    """Shares against shares. Curves with a `low` and a `high` are points, and a lone one has error bars."""
    figure, (axes,) = _canvas(SQUARE, SQUARE + 0.2)
    for points, colour in zip(curves.values(), _colours(len(curves)), strict=False):
        x, y = (points[name] for name in names)
        steps = "default" if diagonal else "steps-post"
        axes.plot(x, y, "o-" if "low" in points else "-", color=colour, drawstyle=steps, markersize=4)
        if "low" in points and len(curves) == 1:
            axes.vlines(x, points["low"], points["high"], color=colour, alpha=0.35, linewidth=3)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    _annotate(figure, axes, dict(zip(curves, axes.lines, strict=True)), names)
    if diagonal:
        axes.axline((0, 0), slope=1, color="grey", linewidth=1, linestyle=":")
    axes.set_title(
        _wrapped(f"{title}: {next(iter(curves))}" if len(curves) == 1 else title),
        parse_math=False,
        fontsize="medium",
    )
    return _saved(figure, path)


def plot_matrix(counts: pd.DataFrame, shades: np.ndarray, path: str | Path | None) -> "Figure":
    """Counts in cells, which `shades` colour from red at -1 to blue at 1."""
    few = len(counts) <= MOST_NAMES
    down, across = ([_wrapped(name) for name in names] for names in counts.axes)
    margin = 0.9 + 0.08 * min(NAME_WIDTH, max(map(len, down + across))) if few else 0
    size = [margin + max(2.4, 0.55 * len(names)) if few else 7 for names in (across, down)]
    figure, (axes,) = _canvas(size[0], size[1])
    axes.imshow(shades, cmap="RdBu", vmin=-2, vmax=2, aspect="auto")
    axes.grid(False)
    axes.set(xlabel=counts.columns.name, ylabel=counts.index.name)
    if few:
        axes.set_xticks(range(len(across)), across, rotation=90, parse_math=False)
        axes.set_yticks(range(len(down)), down, parse_math=False)
        for (row, column), count in np.ndenumerate(counts.to_numpy().round()):
            text = "?" if math.isnan(count) else plain(count)
            axes.text(
                column, row, text, ha="center", va="center", color="black" if count else "grey", fontsize=9
            )
    return _saved(figure, path)


def _lined(labels: Mapping[Any, int], panels: int) -> tuple["Figure", Sequence["Axes"], list[Any]]:
    """Axes with a named line for each of the keys that are kept, given their numbers of labels."""
    most = set(sorted(labels, key=lambda name: -labels[name])[:MOST_LINES])
    kept = [name for name in labels if name in most]
    names = [_wrapped(f"{name} ({labels[name]:,})") for name in kept]
    height = 1.1 + len(names) * (0.3 + 0.17 * max(name.count("\n") for name in names))
    figure, row = _canvas(4.4 + 2 * panels, height, panels)
    row[0].set_yticks(range(len(names)), names, parse_math=False)
    row[0].set_ylim(len(names) - 0.5, -0.5)
    return figure, row, kept


def _draw_intervals(axes: "Axes", results: Sequence[Any]) -> None:
    for line, result in enumerate(results):
        if math.isnan(result.value):
            why = "undefined" if result.undefined else "too few labels" if result.labels else "no labels"
            axes.text(0.01, line, why, transform=axes.get_yaxis_transform(), va="center", color="grey")
        else:
            axes.plot([result.low, result.high], [line, line], color=COLOUR, linewidth=2)
            axes.plot(result.value, line, "o", color=COLOUR)
    _number_ticks(axes.xaxis, results[0].is_share, "" if is_difference(results[0]) else "%")


def _caption(subject: str, level: float, left_out: int) -> str:
    rest = f"; {left_out} more not shown" if left_out else ""
    return f"{subject}, with {percent(level)} interval\n(labels in brackets{rest})"


def _colours(count: int) -> Iterable[Any]:
    from matplotlib import colormaps

    return [COLOUR] if count == 1 else cycle(colormaps["tab10" if count <= 10 else "tab20"].colors)  # type: ignore[attr-defined]


def _annotate(figure: "Figure", axes: "Axes", lines: Mapping[Any, Any], names: tuple[str, str]) -> None:
    """Name the axes, and each name's line in a legend underneath, for which the figure grows."""
    for axis, name in zip((axes.xaxis, axes.yaxis), names, strict=True):
        axis.set_label_text(_wrapped(name), parse_math=False)
        _number_ticks(axis, share=True)
    if 1 < len(lines) <= MOST_NAMES:
        texts = list(map(_wrapped, lines))
        columns = max(1, min(4, 36 // (6 + max(map(len, texts)))))
        legend = figure.legend(
            list(lines.values()),
            texts,
            loc="outside lower center",
            ncols=columns,
            frameon=False,
            handlelength=1,
            columnspacing=1,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        rows = math.ceil(sum(1 + text.count("\n") for text in texts) / columns)
        figure.set_figheight(figure.get_figheight() + 0.15 + 0.22 * rows)


def _number_ticks(axis: "Axis", share: bool, unit: str = "%") -> None:
    """Ticks without exponents, and fewer where that makes them long."""
    from matplotlib.ticker import MaxNLocator

    short = 0.05 < max(map(abs, axis.get_view_interval())) < 1e4
    axis.set_major_locator(MaxNLocator(5 if short else 3, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda number, _: plain(100 * number, 8) + unit if share else plain(number, 8))


def _wrapped(name: Any) -> str:
    return textwrap.fill(str(name), NAME_WIDTH)


def _canvas(width: float, height: float, panels: int = 1) -> tuple["Figure", Sequence["Axes"]]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), layout="constrained")
    for axes in figure.subplots(1, panels, sharey=True, squeeze=False)[0]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.25)
    return figure, figure.axes


def _saved(figure: "Figure", path: str | Path | None) -> "Figure":
    if path is not None:
        figure.savefig(path, dpi=130)
    return figure
