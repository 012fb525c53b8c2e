"""The report: one HTML page that needs no other file."""

import base64
import io
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alframe import __version__
from alframe.evaluation import Result
from alframe.evaluation.plots import COLOUR
from alframe.evaluation.result import STOPS
from alframe.labelling.files import render, write_whole
from alframe.labelling.mistakes import Mistakes
from alframe.labelling.settings import FIXED, Settings

if TYPE_CHECKING:
    from alframe.labelling.findings import Findings

MOST_BARS = 12
# Text stays text, for the browser's fonts to draw, and a class such as "$5 to $9" is not mathematics.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "alframe", "text.parse_math": False}


def write_report(path: Path, findings: "Findings", name: str, settings: Settings, mistakes: Mistakes) -> None:
    result, groups = findings.result, findings.groups
    results = (
        {"": result}
        if isinstance(result, Result)
        else {result.title(key): one for key, one in result.items()}
    )
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        plots = {
            "result": _embedded(result.plot()) if findings.labels else None,
            "groups": _embedded(groups.plot()) if groups and findings.labels else None,
            "mistakes": _embedded(_plot_mistakes(mistakes)) if mistakes.count else None,
        }
    page = render(
        "report.html",
        name=name,
        findings=findings,
        results=results,
        mistakes=mistakes,
        plots=plots,
        stops=STOPS,
        settings={key: value for key in (*FIXED, "budget") if (value := getattr(settings, key)) is not None},
        version=__version__,
    )
    write_whole(path, page)


def _plot_mistakes(mistakes: Mistakes) -> Figure:
    common = [] if mistakes.regression else mistakes.confusions().most_common(MOST_BARS)
    figure = Figure(figsize=(6.4, 0.9 + 0.28 * len(common) if common else 4.2), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    several = len(mistakes.predictions) > 1
    if mistakes.regression:
        for name, predictions in mistakes.predictions.items():
            axes.plot(
                mistakes.labels, predictions, ".", alpha=0.6, color=None if several else COLOUR, label=name
            )
        axes.axline((mistakes.labels[0],) * 2, slope=1, color="grey", linewidth=1)
        axes.set(xlabel="label", ylabel="prediction")
        if several:
            axes.legend(frameon=False)
    else:
        names = [
            f"{f'{model[:20]}: ' * several}{label[:20]} taken for {said[:20]}"
            for (model, label, said), _ in common
        ]
        axes.barh(range(len(common)), [count for _, count in common], color=COLOUR, tick_label=names)
        axes.invert_yaxis()
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("errors among the labelled rows")
    return figure


def _embedded(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
