"""From labels, classes and groups as people give them, to numbers."""

import math
from collections.abc import KeysView, Mapping, Sequence, ValuesView
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from alframe.errors import InputError
from alframe.metrics import Outputs
from alframe.tensors import as_array, check_rows

MOST_GROUPS = 1000


def as_numbers(labels: np.ndarray) -> Tensor:
    """Float64 labels, with NaN for each that is not a number."""
    if labels.dtype.kind not in "biuf":
        labels = np.vectorize(_number, otypes=[float])(labels)
    return torch.from_numpy(labels.astype(np.float64))


def class_indices(labels: np.ndarray, classes: Sequence[Any]) -> Tensor:
    """Each label's place in `classes` as float64, with NaN for each that is not there.

    3, 3.0 and "3" are one class. Where no class is named by a number, a number is a place.
    """
    places = {str(name): place for place, name in enumerate(classes)}
    values = {_number(name): place for place, name in enumerate(classes) if not math.isnan(_number(name))}
    ambiguous = len(values) < sum(not math.isnan(_number(name)) for name in classes)

    def find(label: Any) -> float:
        if label is None or (isinstance(label, Real) and math.isnan(label)):
            return math.nan
        if str(label) in places or ambiguous:
            return places.get(str(label), math.nan)
        if values or isinstance(label, str):
            return values.get(_number(label), math.nan)
        return _number(label) if _number(label) in range(len(classes)) else math.nan

    flat = labels.ravel().tolist()
    try:
        found = {label: find(label) for label in set(flat)}
    except TypeError as error:
        raise InputError(f"a class must be a number or text: {error}") from error
    return torch.tensor([found[label] for label in flat], dtype=torch.float64).reshape(labels.shape)


def as_classes(classes: Any) -> tuple[Any, ...]:
    """A checked tuple of class names, from a sequence or from a mapping of indices to names."""
    if isinstance(classes, Mapping):
        if set(classes) != set(range(len(classes))):
            raise InputError("a dict of classes must map 0, 1, ... to their names")
        classes = [classes[index] for index in range(len(classes))]
    elif isinstance(classes, KeysView | ValuesView):
        classes = list(classes)
    names = tuple(as_array(classes).ravel().tolist())
    if len(set(names)) < len(names):
        raise InputError(f"classes: {next(n for n in names if names.count(n) > 1)!r} appears twice")
    return names


def group_codes(groups: Any, outputs: Outputs) -> tuple[Tensor, list[Any]]:
    """Each row's group as an index, and the groups' names. `groups` is a column, or "predicted"."""
    if isinstance(groups, str):
        if groups != "predicted" or not outputs.classifies:
            raise InputError(
                f"groups must be one name a row, or 'predicted' for a classifier, not {groups!r}"
            )
        found, codes = outputs.predictions.unique(return_inverse=True)
        names = [index if outputs.classes is None else outputs.classes[index] for index in found.tolist()]
    else:
        column = as_array(groups)
        if column.shape != outputs.predictions.shape:
            raise InputError(
                f"groups has shape {column.shape}, for a pool of {len(outputs.predictions)} rows"
            )
        places, distinct = pd.factorize(column, sort=True)
        codes, names = torch.from_numpy(places), distinct.tolist()
        check_rows(codes >= 0, "groups", "is missing")
    if len(names) > MOST_GROUPS:
        raise InputError(f"there are {len(names):,} groups, and the limit is {MOST_GROUPS:,}")
    return codes, names


def _number(label: Any) -> float:
    try:
        return float(label)
    except (TypeError, ValueError):
        return math.nan
