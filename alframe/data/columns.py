"""From what people pass to `Pool`, to checked tensors that are the pool's own."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from alframe.data.alignment import check_order, is_default
from alframe.errors import InputError
from alframe.models.batches import common_length
from alframe.tensors import as_array, as_floats, as_tensor, check_rows, float_type

SLACK = 1e-4  # how far arithmetic may carry a probability outside [0, 1]
SUM_TOLERANCE = 0.03  # half precision is off by 2**-8 of each entry; a few such steps fit in this
DENSE_COLUMNS = 1024  # wider sparse features are projected onto this many


def common_rows(columns: Mapping[str, Any]) -> tuple[int, pd.Index | None]:
    """The number of rows and any pandas index, on which all that is given must agree."""
    lengths, indexes = {}, {}
    for name, column in columns.items():
        if column is not None:
            try:
                lengths[name] = column.shape[0] if sparse.issparse(column) else len(column)
            except TypeError as error:
                raise InputError(f"{name} must hold one entry a row, not {type(column).__name__}") from error
        if isinstance(column, pd.Series | pd.DataFrame):
            indexes[name] = column.index
    if not (size := common_length(lengths)):
        raise InputError("the pool is empty")
    for (name, index), (other, second) in combinations(indexes.items(), 2):
        check_order(index, second, f"{name} and {other}")
    if not indexes and isinstance(given := columns.get("ids"), pd.Index):
        indexes["ids"] = given
    return size, min(indexes.values(), key=is_default, default=None)


def logits(values: Any, multilabel: bool) -> Tensor:
    """(N, C) floats. A lone column is that of the second of two classes."""
    table = _table(as_tensor(values, "logits"), "logits")
    table = torch.from_numpy(table.to(float_type(table)).numpy().copy())  # NumPy copies faster
    return (
        torch.cat([torch.zeros_like(table), table], dim=1)
        if table.shape[1] == 1 and not multilabel
        else table
    )


def probabilities(values: Any, name: str, multilabel: bool) -> Tensor:
    table = _table(as_floats(values, name), name)
    least, most = table.aminmax()
    if least < -SLACK or most > 1 + SLACK:
        inside = (table >= -SLACK) & (table <= 1 + SLACK)
        check_rows(inside, name, "lies outside [0, 1]; pass logits as logits=")
    table = torch.from_numpy(table.numpy().clip(0, 1))  # NumPy fills a new array faster
    if multilabel:
        return table
    if table.shape[1] == 1:
        return torch.cat([1 - table, table], dim=1)
    excess = table.sum(1) - 1
    if (excess.abs() > SUM_TOLERANCE).any():
        # Rounding moves each entry by half a step at most, and a zero can only have been rounded down.
        half_step = max(0.5 / scale * _is_rounded(table, scale) for scale in (100, 1000, 10_000))
        entries = torch.where(excess > 0, table.count_nonzero(1), table.shape[1])
        check_rows(
            (excess.abs() <= (half_step * entries + SLACK).clamp(SUM_TOLERANCE, 0.99)),
            name,
            "does not sum to 1; pass logits as logits=, or multilabel=True if a row may have several classes",
        )
    return table


def column(values: Any, name: str, most: float, fault: str) -> Tensor:
    numbers = as_floats(values, name).cpu().double()
    if numbers.numel() != len(numbers):
        raise InputError(f"{name} must hold one number a row, not shape {tuple(numbers.shape)}")
    check_rows((numbers >= -SLACK) & (numbers <= most + SLACK), name, fault)
    return numbers.flatten().clamp(0, most)


def features(values: Any) -> Tensor:
    """(N, d) floats. A memory-mapped array is used in place, and all else is copied."""
    if sparse.issparse(values):
        from sklearn.random_projection import SparseRandomProjection  # slow to import

        projection = SparseRandomProjection(DENSE_COLUMNS, dense_output=True, random_state=0)
        values = values.astype(np.float32)
        values = values.toarray() if values.shape[1] <= DENSE_COLUMNS else projection.fit_transform(values)
    elif isinstance(values, Tensor) and values.layout != torch.strided:
        values = values.to_dense()
    table = as_floats(values, "features")
    return (table if isinstance(values, np.memmap) else table.clone()).reshape(len(table), -1)


def proxies(values: Any) -> Tensor:
    """(N, k) floats, with NaN for each that is missing."""
    if isinstance(values, pd.Series | pd.DataFrame):
        values = values.to_numpy(object, na_value=np.nan)
    table = _table(as_tensor(values, "proxies"), "proxies")
    table = torch.from_numpy(table.to(float_type(table)).numpy().copy())
    if not table.nansum().isfinite():  # which needs no mask the size of the input
        check_rows(~table.isinf(), "proxies", "is infinite; a missing score is NaN")
    return table


def clusters(values: Any) -> Tensor:
    """(N,) int64 codes, equal for the rows of one cluster."""
    names = as_array(values)
    if names.ndim != 1:
        raise InputError(f"clusters must hold one name a row, not shape {names.shape}")
    codes = torch.from_numpy(pd.factorize(names)[0])
    check_rows(codes >= 0, "clusters", "is missing")
    return codes


def ids(values: Any) -> pd.Index:
    index = pd.Index(as_array(values) if isinstance(values, Tensor) else values, copy=True)
    check_rows(torch.from_numpy(~index.duplicated()), "ids", "repeats an earlier id")
    return index


def _table(values: Tensor, name: str) -> Tensor:
    if values.ndim > 2 or not values.numel():
        raise InputError(f"{name} must have shape (rows, columns), not {tuple(values.shape)}")
    return values.cpu().reshape(len(values), -1)


def _is_rounded(table: Tensor, scale: int) -> bool:
    return bool(((table * scale - (table * scale).round()).abs() < 2e-3).all())
