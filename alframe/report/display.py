"""Results as HTML, for notebooks and reports. Charts are made of text and boxes, so they fit any width."""

import base64
import io
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from alframe.report import figures, sentences
from alframe.report.glossary import measured, term
from alframe.report.verdict import negated, progress_of, remark, standing
from alframe.wording import counted, percent, plain

if TYPE_CHECKING:
    import jinja2
    from matplotlib.figure import Figure

# Text stays text, for the browser's fonts to draw.
SVG = {"svg.fonttype": "none", "svg.hashsalt": "alframe"}


@dataclass(frozen=True)
class Axis:
    """A scale from the first of its evenly spaced `ticks` to the last."""

    ticks: list[float]

    @classmethod
    def over(cls, results: Iterable[Any], mark: float | None) -> Self:
        """The scale that holds `mark`, and each result that has a value."""
        from matplotlib.ticker import MaxNLocator

        ends = [end for one in results if math.isfinite(one.value) for end in (one.low, one.value, one.high)]
        finite = [end for end in (*ends, mark) if end is not None and math.isfinite(end)] or [0.0]
        low, high = min(finite), max(finite)
        if low == high:
            low, high = min(low, 0), max(high, 0) or float(low == 0)
        short = 0.05 < max(-low, high) < 1000  # more ticks fit
        ticks = MaxNLocator(4 if short else 3, steps=[1, 2, 5, 10], min_n_ticks=1).tick_values(low, high)
        return cls([float(tick) for tick in ticks])

    def at(self, number: float) -> float:
        """How far along the number lies, in per cent."""
        share = (number - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(100 * min(max(share, 0), 1), 2)


def as_html(macro: str, shown: Any) -> str:
    """What a notebook shows, by one of the macros of templates/notebook.html."""
    return str(getattr(environment().get_template("notebook.html").module, macro)(shown))


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def embedded(draw: Callable[[], "Figure"]) -> str:
    """What `draw` draws, as the address of an image."""
    import matplotlib

    file = io.BytesIO()
    with matplotlib.rc_context(SVG), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw().savefig(file, format="svg", metadata={"Date": None, "Creator": None}, dpi=200)
    return data_uri("image/svg+xml", file.getvalue())


def direction(text: str) -> str:
    """That of most of its words. A browser goes by the first letter, which may be a mention's or a link's."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<!\S)(@\w+|https?:\S+)", "", text))
    reversed_words = sum(unicodedata.bidirectional(word[0]) in ("R", "AL") for word in words)
    return "rtl" if reversed_words and 2 * reversed_words >= len(words) else "ltr"


@cache
def environment(*packages: str) -> "jinja2.Environment":
    """The templates of `packages` and of this one. Every value that they are given stays text."""
    import jinja2

    found = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters.update(
        counted=counted, percent=percent, plain=plain, term=term, measured=measured, sentence=_sentence
    )
    found.filters.update(
        number=figures.number, span=figures.span, worth=sentences.worth, scope=sentences.scope
    )
    found.globals.update(figures=figures, direction=direction, negated=negated)
    found.tests["finite"] = math.isfinite
    found.globals.update(
        Axis=Axis,
        data_uri=data_uri,
        embedded=embedded,
        progress_of=progress_of,
        remark=remark,
        standing=standing,
    )
    return found


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
