"""Two responses side by side. Which is on the left is random, since people favour a side.

A study keeps the first column's score: 1 if it wins, 0.5 for a tie and 0 if it loses.
"""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from alframe.errors import InputError
from alframe.labelling.settings import Settings
from alframe.wording import quoted

LEFT, TIE, RIGHT = SIDES = ("left", "tie", "right")


def implied(fixed: Mapping[str, Any]) -> dict[str, Any]:
    """A new study's settings, with those that follow from a `pair`."""
    if (pair := fixed.get("pair")) is None:
        return dict(fixed)
    if isinstance(pair, str) or len({name.lower() for name in pair}) != 2 or len(pair) != 2:
        raise InputError("a pair is two different columns, each with a response")
    if {name.lower() for name in pair} & {*SIDES}:
        raise InputError(
            "rename the pair's columns: answers say left, tie or right, and the sides are random"
        )
    if fixed.get("metric", "mean") != "mean" or not np.array_equal(fixed.get("bounds", (0, 1)), (0, 1)):
        raise InputError("a pair gives the first column's win rate, so leave out the metric and bounds")
    return {**fixed, "pair": list(pair), "metric": "mean", "bounds": [0.0, 1.0]}


def in_words(pair: Sequence[str]) -> str:
    return f"The mean is the win rate of {' over '.join(map(quoted, pair))}; a tie counts half."


def is_swapped(settings: Settings, name: str) -> bool:
    """Whether this row shows the pair's first column on the right. Stored studies rely on this very hash."""
    return hashlib.sha256(f"{settings.sides_key or settings.key}:{name}".encode()).digest()[0] % 2 == 1


def scores(settings: Settings, name: str) -> dict[str, str]:
    """The label that each answer stands for on this row."""
    labels = ("0.0", "0.5", "1.0") if is_swapped(settings, name) else ("1.0", "0.5", "0.0")
    return dict(zip(SIDES, labels, strict=True))


def as_answered(settings: Settings, name: str, label: str) -> str:
    """A row's label as a labeller would give it."""
    if not settings.pair:
        return label
    return next((side for side, score in scores(settings, name).items() if score == label), label)
