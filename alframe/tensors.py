"""From users' tensors, arrays, lists and pandas objects to checked tensors."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from numbers import Real
from typing import Any, ParamSpec, TypeVar

import numpy as np
import torch
from torch import Tensor

from alframe.errors import InputError, RowError

P = ParamSpec("P")
T = TypeVar("T")


def on_cpu(function: Callable[P, T]) -> Callable[P, T]:
    """Has `function` make its tensors on the CPU, whatever `torch.set_default_device` says."""

    @wraps(function)
    def wrapped(*args: P.args, **kwargs: P.kwargs) -> T:
        if torch.empty(0).is_cpu:  # the context slows every torch call; get_default_device can raise in 2.6
            return function(*args, **kwargs)
        with torch.device("cpu"):
            return function(*args, **kwargs)

    return wrapped


def as_array(values: Any) -> np.ndarray:
    """`values` as a NumPy array, which may hold text."""
    if isinstance(values, Tensor):
        values = values.detach().cpu()
        return (values.float() if values.dtype == torch.bfloat16 else values).numpy()
    array = np.asarray(values)
    # Beside text in a list, NumPy would turn a NaN into the text "nan".
    return np.array(values, dtype=object) if array.dtype.kind == "U" and isinstance(values, list) else array


def as_tensor(values: Any, name: str, in_place: bool = False) -> Tensor:
    """`values` as a tensor of numbers. It may share the caller's memory, so never write to it.

    A read-only or strided array is copied, unless it is memory-mapped or wanted `in_place`.
    """
    if isinstance(values, Tensor):
        return values.detach()
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biuf" or not array.dtype.isnative:
            array = array.astype(np.float64)
        if (in_place or isinstance(values, np.memmap)) and _torch_can_stride(array):
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # that it is read-only
                return torch.from_numpy(array)
        return torch.from_numpy(np.require(array, requirements=["C", "W"]))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers: {error}") from error


def _torch_can_stride(array: np.ndarray) -> bool:
    return all(stride >= 0 and not stride % array.itemsize for stride in array.strides)


def float_type(values: Tensor) -> torch.dtype:
    """The narrower of float32 and float64 that holds `values`."""
    return torch.float32 if values.dtype == torch.float32 or values.element_size() <= 2 else torch.float64


def as_floats(values: Any, name: str) -> Tensor:
    """`values` as a finite float32 or float64 tensor."""
    tensor = as_tensor(values, name)
    tensor = tensor.to(float_type(tensor))
    check_finite(tensor, name)
    return tensor


def check_positive(value: Any, name: str) -> float:
    """`value` as a float, if it is one finite number above zero."""
    number = value.item() if isinstance(value, Tensor) and value.numel() == 1 else value
    if isinstance(number, bool) or not isinstance(number, Real) or not 0 < float(number) < math.inf:
        raise InputError(f"{name} must be a positive number, not {value!r}")
    return float(number)


def check_finite(values: Tensor, name: str) -> None:
    """Refuse NaN and infinity, naming the first row that holds one."""
    # The sum is finite only if every entry is, and needs no mask the size of the input.
    if not values.sum().isfinite():
        check_rows(values.isfinite(), name, "is NaN or infinite")


def check_rows(good: Tensor, name: str, fault: str) -> None:
    """Raise unless `good` is true throughout, naming the first row where it is not."""
    if not good.all():
        row = int(torch.atleast_1d(~good).nonzero()[0, 0])
        raise RowError(name, row, fault)


def empty(shape: Sequence[int]) -> Tensor:
    """For large float64 results. NumPy asks for huge pages, where torch's small ones are slow to fill."""
    return torch.from_numpy(np.empty(shape))


def gather(table: Any, rows: Tensor | slice) -> Any:
    """`table[rows]`. On the CPU, NumPy gathers several times faster than torch."""
    if isinstance(table, Tensor) and isinstance(rows, Tensor) and table.is_cpu and rows.dtype == torch.int64:
        return torch.from_numpy(np.asarray(table.numpy().take(rows.numpy(), 0)))
    return table[rows]


def row_blocks(width: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Aligned blocks of rows, few enough that a temporary of `width` columns stays in cache."""
    return zip(*(tensor.split(max(1, 2**19 // max(width, 1))) for tensor in tensors), strict=True)


def products_with(table: Tensor, row: Tensor) -> Tensor:
    """Each row's inner product with the one whose (1,) index is `row`."""
    return torch.mv(table, table[row][0], out=table.new_empty(len(table)))  # `out` escapes autocast
