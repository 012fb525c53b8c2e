"""Figures for results. They leave pyplot's global state alone, and load Matplotlib only when drawn."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOUR = "#1f5fa8"
MOST_LINES = 120


def plot_intervals(results: Mapping[str, Any], path: str | Path | None) -> "Figure":
    """One line a `Result`; of very many, those with the most labels."""
    kept = set(sorted(results, key=lambda name: -results[name].labels)[:MOST_LINES])
    shown = {name: result for name, result in results.items() if name in kept}
    figure, axes = _canvas(1.1 + 0.3 * len(shown))
    for line, result in enumerate(shown.values()):
        if math.isnan(result.value):
            axes.text(
                0.01, line, "no labels", transform=axes.get_yaxis_transform(), va="center", color="grey"
            )
        else:
            axes.plot([result.low, result.high], [line, line], color=COLOUR, linewidth=2)
            axes.plot(result.value, line, "o", color=COLOUR)
    names = [f"{name[:40]} ({result.labels:,})" for name, result in shown.items()]
    axes.set_yticks(range(len(shown)), names, parse_math=False)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    first = next(iter(shown.values()))
    axes.locator_params(axis="x", nbins=6)
    if first._percent:
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if first.metric.endswith(" difference"):
        axes.axvline(0, color="black", linewidth=0.8)
    left_out = f"; {len(results) - len(shown)} more not shown" if len(shown) < len(results) else ""
    caption = f"{first.metric}, with {100 * first.level:.4g}% interval (labels in brackets{left_out})"
    axes.set_xlabel(caption, parse_math=False)
    return _saved(figure, path)


def plot_widths(
    budgets: Sequence[int], widths: Sequence[float], title: str, path: str | Path | None
) -> "Figure":
    figure, axes = _canvas(3.6)
    axes.plot(budgets, widths, "o-", color=COLOUR)
    axes.set(xscale="log", xlabel="labels", ylabel="width of the interval", ylim=(0, None))
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    axes.set_title(title, parse_math=False, fontsize="medium")
    return _saved(figure, path)


def _canvas(height: float) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    return figure, axes


def _saved(figure: "Figure", path: str | Path | None) -> "Figure":
    if path is not None:
        figure.savefig(path, dpi=130)
    return figure
