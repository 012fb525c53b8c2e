"""Brings rows together by id, and classes by name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.classes import are_numbers, sort_classes, widened
from alframe.tables.predictions import Predictions
from alframe.tables.table import as_text
from alframe.wording import listed, quoted


def rows_of(wanted: pa.Array, ids: pa.Array) -> np.ndarray:
    """The row in `ids` of each of `wanted`, or -1.

    >>> rows_of(pa.array(["b", "x"]), pa.array(["a", "b"])).tolist()
    [1, -1]
    """
    return np.asarray(pc.index_in(wanted.cast(ids.type), ids).fill_null(-1), dtype=np.int64)


def aligned(models: Mapping[str, Predictions]) -> dict[str, Predictions]:
    """The models on the first one's rows, with the classes and the other columns of them all."""
    (leader, first), *rivals = models.items()
    classes, columns, placed = first.classes, dict(first.columns), {leader: first}
    for name, rival in rivals:
        model, places = matched(name, rival, leader, first)
        if (places < 0).any() or len(places) != len(first.ids):
            has, lacks = (name, leader) if (places < 0).any() else (leader, name)
            extra = (
                model.ids.filter(places < 0)
                if has == name
                else first.ids.filter(rows_of(first.ids, model.ids) < 0)
            )
            raise InputError(
                f"models must predict the same rows, but {lacks} lacks {len(extra):,} of the ids "
                f"in {has}, such as {quoted(extra[0].as_py())}"
            )
        placed[name] = model if model.ids.equals(first.ids) else model.take(places.argsort())
        classes = classes and widened(classes, model.classes or ())
        columns = {**columns, **placed[name].columns, **columns}
    if classes and classes != first.classes:
        classes = tuple(sort_classes(classes))
    return {name: replace(model.with_classes(classes), columns=columns) for name, model in placed.items()}


def matched(name: str, new: Predictions, leader: str, old: Predictions) -> tuple[Predictions, np.ndarray]:
    """`new` under the ids that its rows have in `old`, and each row's place there, or -1."""
    from alframe.data.alignment import RowKeys  # only now, since recording labels needs no torch
    from alframe.data.names import check_spellings

    _check_alike(leader, old, name, new)
    both, unnamed = f"{name} and {leader}", [_is_numbered(one) for one in (new, old)]
    # A stored study no longer knows whether its file had ids. If not, they count from 0.
    by_id = not unnamed[0] and not (unnamed[1] and (old.roles or (rows_of(new.ids, old.ids) < 0).all()))
    ours, theirs = (
        RowKeys(len(one.ids), pd.Index(one.ids.to_pandas()) if by_id else None, None, one.columns)
        for one in (new, old)
    )
    places, by = ours.places_in(theirs, both)
    if by == "place" and not new.ids.equals(old.ids):
        has, lacks = (leader, name) if unnamed[0] else (name, leader)
        raise InputError(
            f"{has} names its rows and {lacks} has no ids: give both a column of ids, with --id-column, "
            "or neither if their rows are in one order"
        )
    if by == "column":
        added = as_text([f"{name} {row}" for row in range(len(places))]) if (places < 0).any() else None
        ids = old.ids.take(places.clip(min=0))
        new = replace(new, ids=ids if added is None else pc.if_else(places >= 0, ids, added))
    if not by_id:
        how = "their place" if by == "place" else "a column that they share"
        new = replace(
            new, remarks=(*new.remarks, f"The rows of {both} are matched by {how}, for want of ids.")
        )
    if new.classes and old.classes and not new.multilabel and _each_has_more(new.classes, old.classes):
        predicted = (np.array(one.classes)[one.pool.predictions.numpy()] for one in (old, new))
        check_spellings(next(predicted)[places[places >= 0]], next(predicted)[places >= 0], both)
    return new, places


def _is_numbered(model: Predictions) -> bool:
    return model.roles.id is None if model.roles else model.ids.equals(as_text(np.arange(len(model.ids))))


def _each_has_more(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    return len(widened(ours, theirs)) > max(len(ours), len(theirs))


def _check_alike(leader: str, first: Predictions, name: str, model: Predictions) -> None:
    if (model.classes is None) != (first.classes is None):
        raise InputError(f"of {leader} and {name}, one predicts classes and the other quantities")
    if model.multilabel != first.multilabel:
        raise InputError(f"of {leader} and {name}, only one is multi-label")
    ours, theirs = first.classes or (), model.classes or ()
    # A model that always gives one class may well give another than its rival does.
    unlike = are_numbers(ours) != are_numbers(theirs) or min(len(ours), len(theirs)) > 1
    own, other = widened(theirs, ours)[len(theirs) :], widened(ours, theirs)[len(ours) :]
    differ = f"{leader} has the classes {listed(own, 4)} where {name} has {listed(other, 4)}: name them alike"
    if unlike and len(other) == len(theirs):
        raise InputError(f"{differ}, or say with --classes what the numbered ones are")
    # Columns list all of a model's classes. If each has one that the other lacks, it may have two names.
    if (
        own
        and other
        and any(one.multilabel or one.outputs.keys() & {"probs", "logits"} for one in (first, model))
    ):
        raise InputError(f"{differ}, or list all that there are with --classes")
