"""What a user says about the columns of a predictions file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from alframe.errors import InputError
from alframe.tables.names import meaning
from alframe.tables.table import Layout
from alframe.wording import quoted

PREDICTION = ("prediction", "predictions", "predicted")
SCORES = "(prob|logit|helper_prob)_.+"


@dataclass(frozen=True)
class Columns:
    """The column flags. What is left out is found by its usual name. A dotted name reaches into a record.

    Attributes:
        prob_columns: one a class, which takes its name; or one for the second of two classes.
        confidence_column: the probability that the predicted class is right.
        classes: names for classes that the file only numbers, in order or as a model's `id2label`.
        multilabel: whether a row may have any number of classes.
        proxies: the columns of cheap scores, such as a judge's.
        proxy_scales: by proxy, its scores for the lowest and the highest rating, as (1, 10) or (1, 0); or
            its words, from the lowest up.
        proxy_failures: by proxy, the marks that stand for a failed call, such as -1.
        scores: in logs of lm-evaluation-harness, which to read, as "metric" or "metric,filter".
    """

    id_column: str | None = None
    prediction_column: str | None = None
    prob_columns: Sequence[str] = ()
    confidence_column: str | None = None
    classes: Any = ()
    multilabel: bool = False
    proxies: Sequence[str] = ()
    scores: Sequence[str] = ()
    proxy_scales: Any = ()
    proxy_failures: Any = ()

    def __post_init__(self) -> None:
        for key in ("id_column", "prediction_column", "confidence_column"):
            if getattr(self, key) is not None:  # a DataFrame's columns may be numbered
                object.__setattr__(self, key, str(getattr(self, key)))
        if isinstance(self.classes, Mapping):
            from alframe.data.names import as_classes  # only now, since recording labels needs no torch

            object.__setattr__(self, "classes", as_classes(self.classes))
        for key in ("prob_columns", "classes"):
            given = () if getattr(self, key) is None else getattr(self, key)
            names = [str(name).strip() for name in (given.split(",") if isinstance(given, str) else given)]
            if not all(names) or len(set(names)) < len(names):
                raise InputError(
                    f"{flag(key)} takes distinct names with commas between, not {quoted(str(given))}"
                )
            object.__setattr__(self, key, tuple(names))
        for key in ("proxies", "scores"):
            given = getattr(self, key) or ()
            object.__setattr__(self, key, (given,) if isinstance(given, str) else tuple(map(str, given)))
        for key in ("proxy_scales", "proxy_failures"):
            object.__setattr__(self, key, _by_name(getattr(self, key) or ()))
        for name, points in self.proxy_scales.items():
            if len({*map(meaning, points)}) < max(2, len(points)):
                raise InputError(f"the scale of {quoted(name)} needs distinct points, as in {name}=1,10")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """From those of `options` that are column flags, and are given."""
        return cls(
            **{key.name: options[key.name] for key in fields(cls) if options.get(key.name) is not None}
        )

    @property
    def named(self) -> tuple[str, ...]:
        """Every column that the file must have."""
        singles = (self.id_column, self.prediction_column, self.confidence_column)
        return (*filter(None, singles), *self.prob_columns, *self.proxies)

    def layout(self, scored: bool = True) -> Layout:
        usual = "|".join([*PREDICTION, SCORES, *(() if scored else ("ids?",))])
        return Layout(
            tuple(map(re.escape, self.named)) or (usual,),
            "id, and prediction or one prob_<class> for each class",
            numeric="|".join([SCORES, *map(re.escape, self.prob_columns)]),
            named=self.named,
            loose=True,
        )


def _by_name(given: Any) -> dict[str, tuple[str, ...]]:
    """From a dict, or from flags such as judge=1,10."""
    found: dict[str, tuple[str, ...]] = {}
    flags = (str(one).partition("=")[::2] for one in ([given] if isinstance(given, str) else given))
    for name, values in given.items() if isinstance(given, Mapping) else flags:
        values = values.split(",") if isinstance(values, str) else np.ravel(np.array(values, object))
        found[str(name)] = found.get(str(name), ()) + tuple(str(value).strip() for value in values)
        if not all(found[str(name)]):
            raise InputError(
                f"give a proxy's name with its values, as in judge=1,10, not {quoted(str(name))} alone"
            )
    return found


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")
