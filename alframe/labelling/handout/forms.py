"""What labellers are asked for, which both the page and Label Studio's config follow."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from alframe.labelling.preferences import SIDES
from alframe.labelling.settings import Settings
from alframe.labelling.vectors import asked_counts
from alframe.tables.sets import NO_CLASS

KEYS = "1234567890abcdefghijklmnopqrstuvwxyz"
NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")
MOST_POINTS = 21


@dataclass(frozen=True)
class Form:
    """One of some `options`, a set of them, a point of a scale or a side of a pair; or else typed numbers."""

    kind: Literal["class", "set", "scale", "pair", "number", "counts"]
    options: Sequence[str] = ()

    @classmethod
    def of(cls, settings: Settings) -> "Form":
        if settings.pair:
            return cls("pair", SIDES)
        if settings.multilabel:
            return cls("set", [*(settings.classes or ()), NO_CLASS])
        if settings.classes is not None:
            return cls("class", settings.classes)
        if settings.counts:
            return cls("counts")
        rated = settings.metric == "mean" or settings.step
        points = _points(settings.bounds, settings.step) if settings.bounds and rated else []
        return cls("scale", points) if points else cls("number")

    def keys(self) -> dict[str, list[str]]:
        """What can be typed for each option; nothing if they are too many, and have to be searched.

        A number is typed as itself, and no key looks like the name of another option.

        >>> Form("class", ["cat", "dog"]).keys(), Form("class", ["1", "12"]).keys()
        ({'cat': ['1'], 'dog': ['2']}, {'1': ['1'], '12': ['a', '12']})
        """
        if len(self.options) > len(KEYS):
            return {}
        owners = {name.lower(): name for name in self.options if name.lower() in set(KEYS)}
        keys = {name: [key] for key, name in owners.items()}
        spelt = [name for name in self.options if len(name) > 1 and NUMERAL.fullmatch(name)]
        spare = [key for key in KEYS if key not in owners and not (spelt and key.isdigit())]
        spare.sort(key=lambda key: bool(owners) and key.isdigit())
        others = [name for name in self.options if name not in keys and name not in spelt]
        if len(others) > len(spare):
            return {}
        others += spelt if self.kind != "scale" else []
        keys |= {name: [key] for name, key in zip(others, spare, strict=False)}
        return keys | {name: [*keys.get(name, []), name] for name in spelt}


def how_to_write(settings: Settings) -> str:
    """What goes in a sheet's label column, in words; nothing where a class or any number does."""
    form = Form.of(settings)
    if form.kind == "pair":
        return "left or right, for the better response, or tie"
    if form.kind == "set":
        classes = ", ".join(form.options[:-1])
        return f"each class that applies, with | between them, or {NO_CLASS}. The classes are {classes}"
    if settings.counts:
        return asked_counts(settings.counts)
    return "a number from {:g} to {:g}".format(*settings.bounds) if settings.bounds else ""


def _points(bounds: Sequence[float], step: float | None) -> list[str]:
    """The points of a scale, or none if they are too many for buttons."""
    low, high = bounds
    if step is None and (low % 1 or high % 1):
        return []
    steps = (high - low) / (step or 1)
    if not steps < MOST_POINTS - 0.5 or not math.isclose(steps, round(steps)):
        return []
    return [
        f"{round(low + (high - low) * point / round(steps), 10):.12g}" for point in range(round(steps) + 1)
    ]
