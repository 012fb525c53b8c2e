"""Results as HTML, for notebooks and reports. Charts are made of text and boxes, so they fit any width."""

import base64
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from alframe.report import figures, sentences
from alframe.report.glossary import measured, term
from alframe.report.verdict import negated, progress_of, remark, standing
from alframe.wording import counted, percent, plain

if TYPE_CHECKING:
    import jinja2


@dataclass(frozen=True)
class Axis:
    """A scale from the first of its evenly spaced `ticks` to the last."""

    ticks: list[float]

    @classmethod
    def over(cls, results: Iterable[Any], mark: float | None) -> Self:
        """The scale that holds `mark`, and each result that has a value."""
        ends = [end for one in results if math.isfinite(one.value) for end in (one.low, one.value, one.high)]
        return cls.around([end for end in (*ends, mark) if end is not None and math.isfinite(end)] or [0.0])

    @classmethod
    def around(cls, numbers: Any) -> Self:
        """The scale that holds all `numbers`, in steps of 1, 2 or 5 times a power of ten."""
        low, high = float(np.min(numbers)), float(np.max(numbers))
        if low == high:
            low, high = min(low, 0), max(high, 0) or float(low == 0)
        least = (high - low) / (4 if 0.05 < max(-low, high) < 1000 else 3)  # more fit if they are short
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(factor * unit for factor in (1, 2, 5, 10) if factor >= round(least / unit, 9))
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return cls([step * place for place in range(first, last + 1)])

    def at(self, numbers: Any) -> Any:
        """How far along each number lies, in per cent."""
        return np.interp(numbers, (self.ticks[0], self.ticks[-1]), (0, 100)).round(1)

    def points(self, xs: Any, ys: Any) -> Counter[tuple[float, float]]:
        """Where points lie if both axes are this one, in order, and how many lie there."""
        return Counter(zip(self.at(xs).tolist(), self.at(ys).tolist(), strict=True))


def as_html(macro: str, shown: Any) -> str:
    """What a notebook shows, by one of the macros of templates/notebook.html."""
    return str(getattr(environment().get_template("notebook.html").module, macro)(shown))


def data_uri(kind: str, data: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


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
        number=sentences.number, span=sentences.span, worth=sentences.worth, scope=sentences.scope
    )
    found.globals.update(figures=figures, direction=direction, negated=negated)
    found.tests["finite"] = math.isfinite
    found.globals.update(
        Axis=Axis,
        data_uri=data_uri,
        progress_of=progress_of,
        remark=remark,
        standing=standing,
    )
    return found


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
