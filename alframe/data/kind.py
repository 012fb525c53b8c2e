"""The base of labels that are annotations, such as boxes or a transcript, and not classes or numbers."""

import copy
import hashlib
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence, Sized
from dataclasses import fields, is_dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.data.labels import LabelSpace
from alframe.data.names import as_classes, as_number, places
from alframe.data.sample import Labels
from alframe.errors import InputError, RowError, choose
from alframe.wording import listed


class Kind(LabelSpace):
    """A kind of structured label. Write `kind`, `metrics`, `code` and `examples`.

    A code is made of numbers, text, arrays, lists, dicts and dataclasses, and `code` takes it back unchanged.

    Args:
        classes: the numbers of the classes; their names, numbered from 0; or a dict from number to name.

    Attributes:
        kind: its name.
        metrics: those that it knows by name. The first is the default.
        largest: the code with the greatest `amount`, among the predictions and the labels so far.
        quantile: how bad the worst example is to be, from 0 to 1. It is 1 if the kind is `bounded`.
    """

    kind: ClassVar[str]
    metrics: ClassVar[Sequence[Any]] = ()
    classes: dict[int, Any] | None = None
    largest: Any = None
    quantile = 1.0
    finite = True
    assumes = "No unlabelled row is taken to be worse than all wrong, with as much missed as any row holds."

    def __init__(self, classes: Any = None) -> None:
        self.classes = None if classes is None else _by_number(classes)

    @abstractmethod
    def examples(self, prediction: Any) -> list[Any]:
        """The codes of a few labels: first one by which `prediction` is right, and then its worst."""

    def prediction(self, output: Any) -> Any:
        """The code of one row's prediction. By default it has the form of a label."""
        return self.code(output)

    def check(self, label: Any, prediction: Any) -> None:
        """Raise `InputError` if the two codes cannot be of one row."""

    def amount(self, code: Any) -> float:
        """How much there is to miss in a label or a prediction, such as its words."""
        return 0

    def sizes(self, predictions: Labels) -> np.ndarray:
        """(N,) in proportion to how far each row is likely to move a metric. They bias nothing."""
        return np.ones(len(predictions))

    def influences(self, predictions: Labels) -> np.ndarray:
        """(N,) a guess, on any scale, at which way each row moves a metric. The draw is balanced on it."""
        return np.zeros(len(predictions))

    def summary(self, prediction: Any, again: Callable[[], Any]) -> Any:
        """What a pool keeps of a prediction, where `again` runs the model on that row once more."""
        return prediction

    def metric(self, name: str) -> Any:
        """The `Metric` that it calls `name`, or None."""
        return next((metric for metric in self.metrics if metric.name == name), None)

    def read(self, outputs: Any) -> tuple["Kind", Labels]:
        """The kind, with what the `outputs` show of it, and their codes."""
        if isinstance(outputs, str | Mapping | pd.DataFrame):
            raise InputError(f"predictions must be a list with one entry a row, not {type(outputs).__name__}")
        return self, self.stack([self.read_row(row, output) for row, output in enumerate(outputs)])

    def read_row(self, row: int, output: Any) -> Any:
        try:
            return self.prediction(output)
        except InputError as error:
            raise RowError("predictions", row, str(error)) from None

    def codes(self, labels: Any, count: int) -> list[Any]:
        # NumPy takes a one-element tensor for a plain index, so `labels[rows]` may give a bare label.
        in_list = isinstance(labels, Sized) and not isinstance(labels, str | Mapping) and len(labels) == 1
        return super().codes([labels] if count == 1 and not in_list else labels, count)

    def extremes(self, predictions: Labels) -> list[Labels]:
        return [self.stack(codes) for codes in zip(*map(self.examples, predictions), strict=True)]

    def limited(self, predictions: Labels | None, rows: Tensor, labels: Labels, quantile: float) -> Self:
        (other := copy.copy(self)).quantile = quantile
        other.largest = max([*labels, *(() if predictions is None else predictions)], key=self.amount)
        return other

    def same(self, code: Any, other: Any) -> bool:
        return digest(code) == digest(other)

    def name(self, code: int) -> Any:
        return (self.classes or {}).get(code, code)

    def positive(self, name: str | None, predictions: Labels) -> int | None:
        """The number of the class that has this name, or this number."""
        if name is None:
            return None
        if self.classes and (place := places([*self.classes.values()], [name])[0]) is not None:
            return [*self.classes][place]
        if as_number(name).is_integer() and (self.classes is None or as_number(name) in self.classes):
            return int(as_number(name))
        raise InputError(f"{name!r} is not one of the classes: see Pool(classes=...)")

    def check_classes(self, numbers: np.ndarray) -> None:
        if self.classes is not None and (unknown := set(numbers.tolist()) - self.classes.keys()):
            raise InputError(f"has the class {min(unknown)}, which is none of {listed([*self.classes])}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Kind) and (self.kind, self.classes) == (other.kind, other.classes)

    def __str__(self) -> str:
        return f"of the kind {self.kind!r}"


def built_in_kinds() -> dict[str, type[Kind]]:
    from alframe.kinds import KINDS  # they hold their metrics, so they lie above the pool that names them

    return KINDS


def as_kind(kind: str | Kind, classes: Any = None) -> Kind:
    """A built-in kind by its name, or the user's own."""
    if not isinstance(kind, Kind):
        return choose(built_in_kinds(), kind, "kind")(classes)
    if classes is not None:
        (kind := copy.copy(kind)).classes = _by_number(classes)
    return kind


def digests(codes: Labels) -> Tensor:
    """(n,) whole numbers that are equal where the codes are."""
    return torch.tensor([int.from_bytes(digest(code), signed=True) for code in codes])


def digest(code: Any) -> bytes:
    if type(code) is str:
        return _text_digest(code)
    if is_dataclass(code):
        code = [getattr(code, field.name) for field in fields(code) if field.compare]
    if isinstance(code, list | tuple):
        return _hashed(b"".join(map(digest, code)))
    if isinstance(code, Mapping | set | frozenset):
        return _hashed(b"".join(sorted(map(digest, code.items() if isinstance(code, Mapping) else code))))
    return _hashed(
        np.asarray(code).tobytes() if isinstance(code, np.ndarray | Tensor) else repr(code).encode()
    )


@lru_cache(1 << 12)  # tags and documents' ids recur
def _text_digest(text: str) -> bytes:
    return _hashed(repr(text).encode())


def _hashed(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=8).digest()


def _by_number(classes: Any) -> dict[int, Any]:
    if isinstance(classes, Mapping) and all(as_number(key).is_integer() for key in classes):
        return {int(key): name for key, name in classes.items()}
    names = as_classes(classes)
    return {n: n for n in names} if all(isinstance(n, int) for n in names) else dict(enumerate(names))
