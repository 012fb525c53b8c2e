"""The report's figures."""

import base64
import io

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from alframe.evaluation.plots import COLOUR
from alframe.labelling.report.mistakes import Mistakes

MOST_BARS = 12
# Text stays text, for the browser's fonts to draw, and a class such as "$5 to $9" is not mathematics.
STYLE = {"svg.fonttype": "none", "svg.hashsalt": "alframe", "text.parse_math": False}


def plot_mistakes(mistakes: Mistakes) -> Figure:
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


def embedded(figure: Figure) -> str:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"
