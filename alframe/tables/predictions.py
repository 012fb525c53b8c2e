"""A model's predictions on named rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from alframe.errors import InputError
from alframe.tables.names import ClassNames
from alframe.tables.roles import Roles
from alframe.tables.table import Table, as_text, infer_type, nested
from alframe.wording import quoted

if TYPE_CHECKING:
    from alframe.data import Pool

INDEX = "pandas index"
BY_CLASS = {"probs": 0.0, "helper_probs": 0.0, "logits": -np.inf}  # with the entry of an impossible class


@dataclass(frozen=True, eq=False)
class Predictions:
    """All that a predictions file says, but for true labels.

    Attributes:
        ids: distinct text, one a row.
        outputs: arguments of `Pool`, with predicted classes as places in `classes`.
        classes: their names, or None in regression.
        columns: the other columns, as text.
        arrays: the other columns that hold a list a row.
        scales: for some proxies, the scores that stand for the lowest and the highest rating.
        roles, remarks: which of a file's columns these came from, and what to tell its owner about that.
        multilabel: whether a row may have any number of classes. Predictions are then a flag for each.
        scores: where the rows are a benchmark's documents, which score was read from each task's logs.
        runs, counted: there, each task's group, shots and size; and whether the score is a sum of marks
            over their number, since a document may have several or none.
    """

    ids: pa.Array
    outputs: Mapping[str, np.ndarray]
    classes: tuple[str, ...] | None
    columns: Mapping[str, pa.Array] = field(default_factory=dict)
    roles: Roles | None = None
    remarks: tuple[str, ...] = ()
    multilabel: bool = False
    scores: Mapping[str, str] = field(default_factory=dict)
    runs: Mapping[str, dict[str, Any]] = field(default_factory=dict)
    counted: bool = False
    scales: Mapping[str, list[float]] = field(default_factory=dict)
    arrays: Mapping[str, pa.Array] = field(default_factory=dict)

    @cached_property
    def pool(self) -> "Pool":
        from alframe.data import Classes, Pool  # only now, since recording labels needs no torch
        from alframe.data.extras import Extras

        outputs: dict[str, Any] = {**self.outputs, "ids": pd.RangeIndex(len(self.ids))}  # it may have no more
        if self.classes is None or self.multilabel:
            pool = Pool(**outputs, classes=self.classes, multilabel=self.multilabel)
        else:  # the predictions are places already
            pool = Pool(**outputs, classes=range(len(self.classes))).with_columns(space=Classes(self.classes))
        others = {**self.columns, **self.arrays}
        return pool.with_columns(
            extras=Extras({}, {name: partial(infer_type, others[name]) for name in others})
        )

    @property
    def proxy_names(self) -> list[str]:
        """The columns that they came from, or else numbers. A benchmark's earlier models need none."""
        if "proxies" not in self.outputs or self.scores:
            return []
        numbered = (f"proxy {place}" for place in range(self.outputs["proxies"].shape[1]))
        return list(self.roles.blocks["proxies"] if self.roles else numbered)

    @property
    def usual_bounds(self) -> tuple[float, float] | None:
        """0 and 1, on a benchmark where every earlier result lies between them."""
        shares = (
            self.scores and np.nanmin(results := self.outputs["proxies"]) >= 0 and np.nanmax(results) <= 1
        )
        return (0.0, 1.0) if shares else None

    @property
    def usual_metric(self) -> str:
        if self.scores:
            return "ratio" if self.counted else "mean"
        return "f1_micro" if self.multilabel else "mae" if self.classes is None else "error"

    @classmethod
    def from_pool(cls, pool: "Pool", regression: bool | None = None) -> "Predictions":
        if kind := getattr(pool.space, "kind", None):
            raise InputError(
                f"a study has no page for {kind}: label the rows of herd(pool, k) in your own tool"
            )
        names = ["probs" if pool.logits is None else "logits", "helper_probs", "confidence", "uncertainty"]
        names += ["features", "proxies", "clusters"]
        names += ["predictions"] * pool.predicts
        outputs = {name: held.cpu().numpy() for name in names if (held := getattr(pool, name)) is not None}
        classes = pool.classes
        if classes is None and regression and pool.predicts:
            outputs["predictions"] = outputs["predictions"].astype(np.float64)
        elif classes is None and pool.classifies:
            distinct, outputs["predictions"] = np.unique(outputs["predictions"], return_inverse=True)
            classes = distinct.tolist()
        ids = as_text(np.arange(len(pool)) if pool.ids is None else pool.ids.astype(str))
        check_ids(Table("the pool", {"id": ids}, np.arange(len(ids)), "row"), "id")
        named = None if classes is None else tuple(str(name).strip() for name in classes)
        extras = {name: np.asarray(values) for name, values in pool.extras.items()}
        if pool.ids is None and (index := pool.keys.index) is not None:  # to match another model's rows by
            extras.setdefault(INDEX, index.to_flat_index().to_numpy())
        columns = {
            name: as_text(pd.Index(values, tupleize_cols=False).astype(str))
            for name, values in extras.items()
            if values.ndim == 1
        }
        arrays = {name: nested(values) for name, values in extras.items() if values.ndim > 1}
        return cls(ids, outputs, named, columns, multilabel=pool.multilabel, arrays=arrays)

    def with_classes(self, classes: Sequence[str] | None) -> "Predictions":
        """The same predictions among `classes`, which hold the present ones in any order."""
        if self.classes is None or classes is None or tuple(classes) == self.classes:
            return self
        places = ClassNames(classes).places(self.classes)
        outputs, tables = dict(self.outputs), BY_CLASS | ({"predictions": 0} if self.multilabel else {})
        if "predictions" in outputs.keys() - tables.keys():
            outputs["predictions"] = places[outputs["predictions"]]
        for name in tables.keys() & outputs.keys():
            outputs[name] = np.full((len(self.ids), len(classes)), tables[name], outputs[name].dtype)
            outputs[name][:, places] = self.outputs[name]
        return replace(self, outputs=outputs, classes=tuple(classes))

    def take(self, rows: np.ndarray) -> "Predictions":
        outputs = {name: values[rows] for name, values in self.outputs.items()}
        columns = {name: values.take(rows) for name, values in self.columns.items()}
        arrays = {name: values.take(rows) for name, values in self.arrays.items()}
        return replace(self, ids=self.ids.take(rows), outputs=outputs, columns=columns, arrays=arrays)


def check_ids(table: Table, column: str) -> pa.Array:
    ids = table.text(column)
    table.require(pc.not_equal(ids, ""), column, "is empty")
    growth = np.diff(pc.binary_length(ids))
    if np.all((growth > 0) | ((growth == 0) & np.asarray(pc.less(ids[:-1], ids[1:])))):
        return ids  # most files count their ids upwards, which shows them distinct without hashing
    places = np.asarray(ids.dictionary_encode().indices)
    if (repeats := np.flatnonzero(places != np.arange(len(ids)))).size:
        row = int(repeats[0])
        raise table.fault(row, f"the id {quoted(ids[row].as_py())} is also on {table.place(places[row])}")
    return ids
