"""A tag for each token, which mark entities. The scores are seqeval's, in its default mode."""

import re
from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from torch import Tensor

from alframe.data.kind import Kind
from alframe.data.sample import Labels
from alframe.errors import InputError
from alframe.metrics.by_row import RowRatio
from alframe.metrics.confusion import PRECISION_WEIGHT

Tagged = tuple[str, ...]
TAG = re.compile("O|[BIES](-.+)?")


def entities(tags: Tagged) -> set[tuple[str, int, int]]:
    """The type, first token and last token of each. An I that continues nothing starts one, as in CoNLL."""
    found: list[tuple[str, int, int]] = []
    for place, tag in enumerate(tags):
        if tag != "O":
            before = tags[place - 1] if place else "O"
            continues = tag[0] in "IE" and before[0] in "BI" and before[2:] == tag[2:]
            found.append((tag[2:], found.pop()[1] if continues else place, place))
    return set(found)


def hits(precision_weight: float, prediction: Tagged, label: Tagged) -> tuple[float, float]:
    predicted, true = entities(prediction), entities(label)
    return len(predicted & true), precision_weight * len(predicted) + (1 - precision_weight) * len(true)


class Tags(Kind):
    """A list of tags a row, such as B-PER, I-PER and O; or of their numbers, if `classes` names the tags."""

    kind = "tags"
    metrics = tuple(
        RowRatio(f"entity_{name}", "tags", partial(hits, PRECISION_WEIGHT[name]))
        for name in ("f1", "precision", "recall")
    )

    def code(self, label: Any) -> Tagged:
        label = label.tolist() if isinstance(label, np.ndarray | Tensor) else label
        if isinstance(label, str) or not isinstance(label, Sequence):
            raise InputError(f"is {label!r:.60}, which is not a list of tags")
        names = self.classes or {}
        tags = tuple(
            tag if type(tag) is str else str(names.get(int(tag), tag) if isinstance(tag, Integral) else tag)
            for tag in label
        )
        for tag in dict.fromkeys(tags):
            if not TAG.fullmatch(tag):
                raise InputError(
                    f"has {tag!r}, which is no tag like B-PER or O; classes= names numbered tags"
                )
            if names and tag != "O" and {tag, tag[2:]}.isdisjoint(names.values()):
                raise InputError(f"has the tag {tag!r}, which is not among the classes")
        return tags

    def check(self, label: Tagged, prediction: Tagged) -> None:
        if len(label) != len(prediction):
            raise InputError(f"has {len(label)} tags, and the prediction has {len(prediction)}")

    def metric(self, name: str) -> Any:
        return super().metric("entity_" + name.removeprefix("entity_"))

    def amount(self, code: Tagged) -> int:
        return len(entities(code))

    def examples(self, prediction: Tagged) -> list[Tagged]:
        return [prediction, ("S-\0",) * max(1, self.amount(self.largest or ()))]

    def sizes(self, predictions: Labels) -> np.ndarray:
        """Mistakes add up as a count does, among the entities found and those that any tokens may hide."""
        found, tokens = np.array([(self.amount(tags), len(tags)) for tags in predictions]).T
        return np.sqrt(found + tokens * (found.mean() + 1) / (tokens.mean() + 1) / 4)
