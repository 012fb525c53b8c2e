"""Brings rows together by id, and classes by name."""

import warnings
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.classes import are_numbers, in_order, widened
from alframe.tables.predictions import Predictions
from alframe.tables.roles import ID
from alframe.tables.table import listed, looks_numeric, quoted


def rows_of(wanted: pa.Array, ids: pa.Array) -> np.ndarray:
    """The row in `ids` of each of `wanted`, or -1.

    >>> rows_of(pa.array(["b", "x"]), pa.array(["a", "b"])).tolist()
    [1, -1]
    """
    return np.asarray(pc.index_in(wanted.cast(ids.type), ids).fill_null(-1), dtype=np.int64)


def aligned(models: Mapping[str, Predictions]) -> dict[str, Predictions]:
    """The models on the first one's rows, with the classes and the other columns of them all."""
    leader, first = next(iter(models.items()))
    classes, columns, placed = first.classes, dict(first.columns), {}
    for name, model in models.items():
        check_alike(leader, first, name, model)
        if not model.ids.equals(first.ids):
            for has, lacks in ((leader, name), (name, leader)):
                _check_named(has, models[has], lacks, models[lacks])
                if len(extra := models[has].ids.filter(rows_of(models[has].ids, models[lacks].ids) < 0)):
                    raise InputError(
                        f"models must predict the same rows, but {lacks} lacks {len(extra):,} of the ids "
                        f"in {has}, such as {quoted(extra[0].as_py())}"
                    )
            model = model.take(rows_of(first.ids, model.ids))
        _check_order(leader, first, name, model)
        placed[name], classes = model, classes and widened(classes, model.classes or ())
        columns |= {key: cells for key, cells in model.columns.items() if key not in columns}
    if classes and classes != first.classes:
        classes = tuple(in_order(classes))
    return {name: replace(model.with_classes(classes), columns=columns) for name, model in placed.items()}


def _check_named(has: str, named: Predictions, lacks: str, other: Predictions) -> None:
    """A shuffled frame's index looks like row numbers, but need not be those of a file that has none."""
    if not (named.roles and other.roles) or named.roles.id is None or other.roles.id is not None:
        return
    if named.roles.id.lower() not in ID or (rows_of(named.ids, other.ids) < 0).all():
        raise InputError(
            f"{has} names its rows and {lacks} does not: give both a column of ids, "
            "or neither if their rows are in one order"
        )


def _check_order(leader: str, first: Predictions, name: str, model: Predictions) -> None:
    """The same texts under other ids show that the ids only count rows, and that one file was shuffled."""
    for column, ours in first.columns.items():
        if ours.equals(theirs := model.columns.get(column, ours)) or looks_numeric(ours[:100]).all():
            continue
        if len(ours.unique()) > max(2, len(ours) / 2) and ours.sort().equals(theirs.sort()):
            row = pc.index(pc.equal(ours, theirs), False).as_py()
            raise InputError(
                f"{leader} and {name} have their rows in different orders: the {column} of the id "
                f"{quoted(first.ids[row].as_py())} is {quoted(ours[row].as_py())} in one and "
                f"{quoted(theirs[row].as_py())} in the other; give each row one id in both, with --id-column"
            )


def check_alike(leader: str, first: Predictions, name: str, model: Predictions) -> None:
    if (model.classes is None) != (first.classes is None):
        raise InputError(f"of {leader} and {name}, one predicts classes and the other quantities")
    if model.multilabel != first.multilabel:
        raise InputError(f"of {leader} and {name}, only one is multi-label")
    ours, theirs = first.classes or (), model.classes or ()
    # A model that always gives one class may well give another than its rival does.
    unlike = are_numbers(ours) != are_numbers(theirs) or min(len(ours), len(theirs)) > 1
    union = len(widened(ours, theirs))
    differ = f"{leader} has the classes {listed(ours, 4)} and {name} has {listed(theirs, 4)}: name them alike"
    if unlike and union == len(ours) + len(theirs):
        raise InputError(f"{differ}, or say with --classes what the numbered ones are")
    # Columns list all of a model's classes. If each has one that the other lacks, it may have two names.
    whole = [len(one.classes or ()) for one in (first, model) if one.outputs.keys() & {"probs", "logits"}]
    if union > max(len(ours), len(theirs)) and 2 in whole:
        raise InputError(f"{differ}, or list all that there are with --classes")
    if union > max(len(ours), len(theirs)) and len(whole) == 2:
        warnings.warn(f"{differ} if they are the same. They are taken as {union} classes.", stacklevel=2)
