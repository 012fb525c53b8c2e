"""From a model's outputs to what a label is, and the predictions as its codes."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.data import columns
from alframe.data.kind import Kind
from alframe.data.labels import Classes, ClassSets, LabelSpace, Quantities
from alframe.data.names import Names, column_order
from alframe.errors import InputError
from alframe.models.batches import checked, count_rows, is_stream
from alframe.models.rows import take_rows
from alframe.models.structured import run_rows
from alframe.tensors import as_array, as_floats, check_rows

STRUCTURED = "for boxes, masks, tags or a ranking, say which with kind="


def by_class(table: Tensor, given: Any, names: Names | None, what: str) -> tuple[Tensor, Names]:
    """The table's columns in the order of the classes, and those classes."""
    names = range(table.shape[1]) if names is None else names
    if table.shape[1] != len(names):
        raise InputError(f"{what} has {table.shape[1]} columns for {len(names)} classes")
    return table[:, column_order(given, names, what)], names


def run_kind(kind: Kind, model: Any, data: Any, **options: Any) -> dict[str, Any]:
    """The arguments of a pool of structured predictions. Only the kind's summary outlives each batch."""
    numbered = not is_stream(data := checked(data)) and count_rows(data) is not None

    def again(row: int) -> Any:
        rerun = run_rows(model, take_rows(data, [row]), kind.read_row, **options | {"layer": None})
        return rerun["predictions"][0]

    def keep(row: int, output: Any) -> Any:
        code = kind.read_row(row, output)
        return kind.summary(code, partial(again, row)) if numbered else code

    return run_rows(model, data, keep, **options) | {"kind": kind}


def read_sets(given: Any, names: Names | None) -> tuple[LabelSpace, Tensor]:
    table, names = by_class(columns.probabilities(given, "predictions", True), given, names, "predictions")
    check_rows((table == 0) | (table == 1), "predictions", "is not all zeros and ones; see probs=")
    return ClassSets(names), table.long()


def read_values(
    given: Any, names: Names | None, confidence: Any, uncertainty: Any
) -> tuple[LabelSpace, Tensor]:
    """Classes or quantities. Of plain numbers, a `confidence` or an `uncertainty` says which."""
    try:
        values = as_array(given)
    except ValueError:
        raise InputError(f"the rows of predictions differ in size; {STRUCTURED}") from None
    if values.size != len(values) or isinstance(values.flat[0], Mapping | list | np.ndarray):
        what = f"shape {values.shape}" if values.ndim > 1 else f"a {type(values.flat[0]).__name__}"
        raise InputError(
            f"predictions must hold one value a row, not {what}; see multilabel=True, or {STRUCTURED}"
        )
    values = (
        pd.Series(values.ravel()).infer_objects().to_numpy() if values.dtype == object else values.ravel()
    )
    check_rows(torch.from_numpy(~pd.isna(values)), "predictions", "is NaN or missing")
    if names is not None or values.dtype.kind not in "biuf":
        rows, distinct = pd.factorize(values)
        space = Classes(names or tuple(sorted(distinct.tolist(), key=str)), declared=names is not None)
        codes = space.encode(distinct)[rows]
        check_rows(~codes.isnan(), "predictions", f"is not {space}")
        return space, codes.long()
    numbers = as_floats(values, "predictions").to(torch.float64, copy=True)
    if uncertainty is not None or (values.dtype.kind == "f" and confidence is None):
        return Quantities(), numbers
    check_rows(numbers == numbers.round(), "predictions", "is not a class; regression takes uncertainty")
    return Classes(least=min(0, int(numbers.min()))), numbers.long()
