"""What a label is: a class, a quantity, a set of classes, or some counts."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.data.names import Names, as_number, column_order, listed, misnumbered, places
from alframe.errors import InputError
from alframe.tensors import as_array


class LabelSpace(ABC):
    """Turns labels as people give them into *codes*, the numbers that metrics read, and back."""

    dtype: ClassVar[torch.dtype] = torch.float64

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one label."""
        return ()

    @abstractmethod
    def encode(self, labels: np.ndarray) -> Tensor:
        """Float64 codes in the shape of `labels`, with NaN for each entry that is not valid."""

    @abstractmethod
    def __str__(self) -> str:
        """What a label must be, to follow "is not"."""

    def decode(self, codes: Tensor) -> np.ndarray:
        return codes.to(self.dtype).numpy().copy()

    def name(self, code: int) -> Any:
        """What a class is called."""
        return code

    def positive(self, name: str | None, predictions: Tensor) -> int | None:
        """The code of the class called `name`, or by default of the positive one of two; None if none is."""
        return None

    def corners(self, predictions: Tensor) -> Tensor | None:
        """(m, n, ...) labels among which are the best and the worst for each of n rows, if there are such."""
        return None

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
class Classes(LabelSpace):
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

    def corners(self, predictions: Tensor) -> Tensor:
        if self.names is None:
            return predictions + torch.arange(2)[:, None]
        return torch.arange(len(self.names))[:, None].expand(-1, len(predictions))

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
class Quantities(LabelSpace):
    """One number a row."""

    bounds: tuple[float, float] = (-math.inf, math.inf)

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where((codes >= self.bounds[0]) & (codes <= self.bounds[1]), math.nan)

    def corners(self, predictions: Tensor) -> Tensor | None:
        ends = torch.tensor(self.bounds, dtype=torch.float64)
        return ends[:, None].expand(-1, len(predictions)) if ends.isfinite().all() else None

    def __str__(self) -> str:
        least, most = self.bounds
        return "a finite number" if least == -math.inf == -most else f"a number from {least:g} to {most:g}"


@dataclass(frozen=True)
class ClassSets(LabelSpace):
    """Any number of classes a row. The code has a 0 or a 1 for each of `names`."""

    names: Names
    dtype = torch.int64

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where((codes == 0) | (codes == 1), math.nan)

    def corners(self, predictions: Tensor) -> Tensor:
        return torch.stack([predictions, 1 - predictions, 0 * predictions, 0 * predictions + 1])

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
class Counts(LabelSpace):
    """A count of each of `names` a row, such as a sentence's errors and its words."""

    names: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    def encode(self, labels: np.ndarray) -> Tensor:
        codes = _numbers(labels)
        return codes.where(codes >= 0, math.nan)

    def __str__(self) -> str:
        return f"{len(self.names)} counts of at least 0 ({', '.join(self.names)})"


def _numbers(labels: np.ndarray) -> Tensor:
    """Float64 labels, with NaN for each that is no finite number."""
    if labels.dtype.kind not in "biuf":
        labels = np.vectorize(as_number, otypes=[float])(labels)
    return torch.from_numpy(labels.astype(np.float64)).nan_to_num_(math.nan, math.nan, math.nan)
