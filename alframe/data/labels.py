"""What a label is: a class, a quantity, a set of classes, or some counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Sized
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.data.names import Names, as_number, column_order, misnumbered, places
from alframe.data.sample import Labels
from alframe.errors import InputError, RowError
from alframe.stats.tails import beyond
from alframe.tensors import as_array
from alframe.wording import listed

TRIED_CLASSES = 11  # besides the prediction, as a row's extremes; it bounds the cost of trying them


class LabelSpace(ABC):
    """What a label is. It turns labels as people give them into *codes*, which metrics read, and back.

    A code may be any object.

    Attributes:
        bounded: whether no label can be worse or better than its `extremes`, so that a gate may rest on them.
        assumes: in words, what the extremes take for granted, if anything.
    """

    bounded = True
    assumes = ""

    @abstractmethod
    def code(self, label: Any) -> Any:
        """The code of one label. It raises `InputError` for a bad one, with words that follow "the label"."""

    @abstractmethod
    def extremes(self, predictions: Labels) -> list[Labels]:
        """A few blocks of codes, which hold each row's best and worst. The first equals the predictions."""

    @abstractmethod
    def __str__(self) -> str:
        """What a label must be, to follow "is not"."""

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one code, if it is a vector."""
        return ()

    @property
    def finite(self) -> bool:
        """Whether there is a worst label, for a gate and for pending rows, even if it is not `bounded`."""
        return self.bounded

    def codes(self, labels: Any, count: int) -> list[Any]:
        """The code of each of an oracle's `count` labels, or in its place the `InputError` that it raises."""
        if isinstance(labels, str | Mapping) or not isinstance(labels, Sized) or len(labels) != count:
            raise InputError(f"expected a list of {count} labels, one for each row asked; a label is {self}")
        return [self._code_or_error(label) for label in labels]  # type: ignore[attr-defined]

    def stack(self, codes: Sequence[Any]) -> Labels:
        """Codes as one block."""
        return np.fromiter(codes, object, len(codes))

    def checked(self, labels: Any, count: int, name: str) -> Labels:
        """The block of codes for `count` labels, or a `RowError` for the first bad one."""
        for row, code in enumerate(codes := self.codes(labels, count)):
            if isinstance(code, InputError):
                raise RowError(name, row, f"has a bad label: {code}")
        return self.stack(codes)

    def same(self, code: Any, other: Any) -> bool:
        return bool(code == other)

    def decode(self, codes: Labels) -> np.ndarray:
        return np.array(codes)

    def limited(self, predictions: Labels | None, rows: Tensor, labels: Labels, quantile: float) -> Self:
        """The space to take extremes from, given the `labels` of some `rows`.

        If it is not `bounded`, they are a `quantile` of what may lie beyond those labels.
        `predictions` are the whole pool's, if the labels are to be set against them. A quantile of 1 is as
        far as a label could ever be.
        """
        return self

    def name(self, code: int) -> Any:
        """What a class is called."""
        return code

    def positive(self, name: str | None, predictions: Labels) -> int | None:
        """The code of the class called `name`, or by default of the positive one of two; None if none is."""
        return None

    def _code_or_error(self, label: Any) -> Any:
        try:
            return self.code(label)
        except InputError as error:
            return error


class Numbers(LabelSpace):
    """Labels whose codes are numbers or vectors, so that a block of them is a tensor."""

    dtype: ClassVar[torch.dtype] = torch.float64

    @abstractmethod
    def encode(self, labels: np.ndarray) -> Tensor:
        """Float64 codes in the shape of `labels`, with NaN for each entry that is not valid."""

    def code(self, label: Any) -> Any:
        if isinstance(found := self.codes([label], 1)[0], InputError):
            raise found
        return found

    def codes(self, labels: Any, count: int) -> list[Any]:
        given = self.arranged(labels, (count,))
        codes = self.encode(given)
        found = codes.tolist()
        for place in codes.isnan().reshape(count, math.prod(self.shape)).any(1).nonzero()[:, 0].tolist():
            found[place] = InputError(f"{given[place : place + 1].tolist()[0]!r} is not {self}")
        return found

    def checked(self, labels: Any, count: int, name: str) -> Tensor:
        codes = self.encode(self.arranged(labels, (count,)))
        return super().checked(labels, count, name) if codes.isnan().any() else codes.to(self.dtype)

    def stack(self, codes: Sequence[Any]) -> Tensor:
        return torch.tensor(codes, dtype=torch.float64).reshape(-1, *self.shape).to(self.dtype)

    def decode(self, codes: Tensor) -> np.ndarray:
        return codes.to(self.dtype).numpy().copy()

    def arranged(self, labels: Any, shape: tuple[int, ...]) -> np.ndarray:
        """An oracle's answer as an array of `shape` labels."""
        try:
            # NumPy takes a one-element tensor for a plain index, so `labels[rows]` may give a bare label.
            given = np.atleast_1d(as_array(labels))
        except ValueError as error:
            raise InputError(f"the labels differ in length, and each must be {self}") from error
        full = (*shape, *self.shape)
        if labels is None or given.shape not in (full, (*full, 1), self.shape if shape == (1,) else full):
            got = "None" if labels is None else f"shape {given.shape}"
            raise InputError(
                f"expected {shape[-1]} labels, one for each row or point asked, but got {got}; "
                f"a label is {self}"
            )
        return given.reshape(full)


@dataclass(frozen=True)
class Classes(Numbers):
    """One class a row. Its code is its place in `names`, or without names the whole number itself.

    Attributes:
        declared: whether the names were given. If not they are those predicted, in no meaningful order.
        least: without names, the least class. A label below it, such as -1, marks a missing one.
        no_numbers: why a number is no label here, if the data numbers the classes otherwise.
    """

    names: Names | None = None
    declared: bool = True
    least: int = 0
    no_numbers: str = field(default="", compare=False)
    dtype = torch.int64

    def encode(self, labels: np.ndarray) -> Tensor:
        if self.no_numbers and not any(isinstance(label, str) for label in labels.ravel().tolist()):
            raise InputError(self.no_numbers)
        if self.names is None or isinstance(self.names, range):
            codes = _numbers(labels)
            beyond = math.inf if self.names is None else len(self.names)
            return codes.where((codes == codes.round()) & (codes >= self.least) & (codes < beyond), math.nan)
        flat = labels.ravel().tolist()
        try:
            distinct = [label for label in set(flat) if not pd.isna(label)]
        except TypeError as error:
            raise InputError(f"a class must be a number or text: {error}") from error
        found: dict[Any, Any] = dict(zip(distinct, places(self.names, distinct), strict=True))
        if self._counts_by_place:
            numbers = (label for label in distinct if found[label] is None and not isinstance(label, str))
            found |= {label: as_number(label) for label in numbers if label in range(len(self.names))}
        return torch.from_numpy(np.array([found.get(label) for label in flat], float).reshape(labels.shape))

    def decode(self, codes: Tensor) -> np.ndarray:
        indices = super().decode(codes)
        return indices if self.names is None else pd.Index(self.names).to_numpy()[indices]

    def extremes(self, predictions: Tensor) -> list[Tensor]:
        """The prediction, and every other class; of many classes, each row tries a different few."""
        count = max(2, len(self.names or ()))
        tried = min(count - 1, TRIED_CLASSES)
        steps = 1 + (np.arange(tried)[:, None] + tried * np.arange(len(predictions))) % (count - 1)
        others = self.least + (predictions.numpy() - self.least + steps) % count
        return [predictions, *torch.from_numpy(others).unbind()]

    def limited(self, predictions: Tensor | None, rows: Tensor, labels: Tensor, quantile: float) -> Self:
        """Without names, the classes are the whole numbers up to the greatest that was met."""
        if self.names is not None:
            return self
        met = labels if predictions is None else torch.cat([predictions, labels])
        return replace(self, names=range(int(met.max()) + 1 - self.least))

    def name(self, code: int) -> Any:
        return code if self.names is None else self.names[code]

    def positive(self, name: str | None, predictions: Tensor) -> int | None:
        """Of two numbers or truth values the positive one is the greater, and of other names the second."""
        if self.names is None and name is None:
            return 1 if predictions.max() <= 1 else None
        if self.names is None:
            return int(as_number(name)) if as_number(name).is_integer() else None
        if name is not None:
            return places(self.names, [name])[0]
        if len(self.names) != 2:
            return None
        first, second = (as_number({"true": 1, "false": 0}.get(str(n).lower(), n)) for n in self.names)
        return 0 if first > second else 1

    def __str__(self) -> str:
        if self.names is None:
            return f"one of the classes, a whole number from {self.least} up (for others, pass classes=)"
        advice = "" if self.declared else ", which are those predicted: pass classes= to name all, in order"
        return f"one of the classes ({listed(self.names)}){advice}"

    @property
    def _counts_by_place(self) -> bool:
        """Whether a number as a label can only mean a place among the names."""
        names = self.names or ()
        if len(names) == 2 and str(names[0]).casefold() in ("true", "yes"):  # a 1 would rather mean this one
            return False
        return self.declared and all(math.isnan(as_number(n)) for n in names) and not misnumbered(names)


@dataclass(frozen=True)
class Quantities(Numbers):
    """One number a row.

    Attributes:
        usual: the range beyond which a prediction is taken to be wild, and so no guide to its label.
        misses: how far below and above its prediction an extreme label lies, where `bounds` do not say.
    """

    bounds: tuple[float, float] = (-math.inf, math.inf)
    usual: tuple[float, float] = (-math.inf, math.inf)
    misses: tuple[float, float] = (math.inf, math.inf)

    @property
    def bounded(self) -> bool:  # type: ignore[override]
        return math.isfinite(self.bounds[1] - self.bounds[0])

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where((codes >= self.bounds[0]) & (codes <= self.bounds[1]), math.nan)

    def extremes(self, predictions: Tensor) -> list[Tensor]:
        said, (below, above) = predictions.double(), self.misses
        centres = said.clamp(*self.usual)
        return [labels.clamp(*self.bounds) for labels in (said, centres - below, centres + above)]

    def limited(self, predictions: Tensor | None, rows: Tensor, labels: Tensor, quantile: float) -> Self:
        """A declared end stays. A prediction misses by no more than the span of predictions and labels."""
        middle, (least, most) = float(labels.median()), self.bounds
        least = least if math.isfinite(least) else middle - beyond(middle - labels, quantile)
        most = most if math.isfinite(most) else middle + beyond(labels - middle, quantile)
        if predictions is None:
            return replace(self, bounds=(least, most))
        miss = beyond((labels - predictions[rows]).abs(), quantile)
        if quantile < 1:
            met = torch.cat([torch.stack(predictions.aminmax()).double(), labels])
            miss = min(miss, float(met.max() - met.min()))
        below, above = (miss if math.isinf(end) else math.inf for end in self.bounds)
        return replace(self, usual=(least, most), misses=(below, above))

    def __str__(self) -> str:
        least, most = self.bounds
        return "a finite number" if least == -math.inf == -most else f"a number from {least:g} to {most:g}"


@dataclass(frozen=True)
class ClassSets(Numbers):
    """Any number of classes a row. The code has a 0 or a 1 for each of `names`."""

    names: Names
    dtype = torch.int64

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where((codes == 0) | (codes == 1), math.nan)

    def extremes(self, predictions: Tensor) -> list[Tensor]:
        return [predictions, 1 - predictions, 0 * predictions, 0 * predictions + 1]

    def arranged(self, labels: Any, shape: tuple[int, ...]) -> np.ndarray:
        if isinstance(labels, pd.Series) and shape == (1,):  # one row of a table
            labels = labels.to_frame().T
        return super().arranged(labels, shape)[..., column_order(labels, self.names, "the table of labels")]

    def name(self, code: int) -> Any:
        return self.names[code]

    def positive(self, name: str | None, predictions: Tensor) -> int | None:
        return None if name is None else places(self.names, [name])[0]

    def __str__(self) -> str:
        return f"a row of {len(self.names)} zeros and ones, for the classes {listed(self.names)}"


@dataclass(frozen=True)
class Counts(Numbers):
    """A count of each of `names` a row, such as a sentence's errors and its words.

    Attributes:
        bounds: the least and the greatest of every count.
        box: those of each count apart, where the labels so far set them.
    """

    names: tuple[str, ...]
    bounds: tuple[float, float] = (0.0, math.inf)
    box: tuple[tuple[float, float], ...] = ()

    @property
    def bounded(self) -> bool:  # type: ignore[override]
        return math.isfinite(self.bounds[1])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where((codes >= self.bounds[0]) & (codes <= self.bounds[1]), math.nan)

    def extremes(self, predictions: Tensor) -> list[Tensor]:
        corners = torch.tensor([*product(*self.box or [self.bounds] * len(self.names))], dtype=torch.float64)
        return list(corners[:, None].expand(-1, len(predictions), -1))

    def limited(self, predictions: Tensor | None, rows: Tensor, labels: Tensor, quantile: float) -> Self:
        if self.bounded:
            return self
        # A count that never varied is taken to differ by at least one.
        steps = (one - one.median() if one.std(correction=0) else one.new_ones(1) for one in labels.T)
        most = [
            float(one.median()) + beyond(step, quantile) for one, step in zip(labels.T, steps, strict=True)
        ]
        return replace(self, box=tuple((self.bounds[0], end) for end in most))

    def __str__(self) -> str:
        least, most = self.bounds
        limits = f"from {least:g} to {most:g}" if self.bounded else f"of at least {least:g}"
        return f"{len(self.names)} counts {limits} ({', '.join(self.names)})"


def _numbers(labels: np.ndarray) -> Tensor:
    """Float64 labels, with NaN for each that is no finite number."""
    if labels.dtype.kind not in "biuf":
        labels = np.vectorize(as_number, otypes=[float])(labels)
    return torch.from_numpy(labels.astype(np.float64)).nan_to_num_(math.nan, math.nan, math.nan)
