"""A test set to keep: some rows with their weights, which score any model."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Subset

from alframe.core import History, Pool, Query
from alframe.data import Sample
from alframe.errors import InputError
from alframe.evaluation.herded_file import read_set, write_set
from alframe.evaluation.one_model import Evaluation
from alframe.evaluation.result import Result
from alframe.metrics import MetricLike
from alframe.models.rows import as_dataset, checksum, count_numbered, labels_in, take_rows
from alframe.stats.ranks import mid_ranks
from alframe.tensors import as_array, on_cpu

# These read only the labelled rows' predictions. Other metrics lean on the model's outputs on every row.
OF_PREDICTIONS = ("error", "accuracy", "mae", "mse", "rmse", "r2")
CHECKED_ROWS = 8
NOT_TUNED = "If the model was trained, tuned or chosen on these rows, the interval is void."


@dataclass(frozen=True, eq=False, repr=False)
class HerdedSet:
    """The test set that `herd` draws from a pool.

    Hard rows are drawn more often, so a plain mean over it is biased: use `score`, or the `weights`.

    Attributes:
        metric: what `score` measures by default: "error" or "mae", as suited the model that it was drawn for.
        ids: its rows' ids, as text, if the pool had any.
        labels: its rows' labels, once `with_labels` has given them.
        checksum: of a few of its inputs, by which `with_data` notices other data.
        data: the whole data, if it came from `herd` or `with_data`. It is not saved.
    """

    _query: Query
    _difficulty: Tensor  # (N,) for "error" the predicted error probability, and otherwise a rank
    metric: str | None = None
    ids: list[str] | None = None
    labels: Any = None
    checksum: int | None = None
    data: Any = None

    @classmethod
    @on_cpu
    def drawn(cls, pool: Pool, k: int, seed: int) -> Self:
        metric = _usual_metric(pool) if pool.predicts else None
        evaluation = Evaluation(pool, metric=metric or "mean", seed=seed)
        query, score = evaluation.ask(k), evaluation.task.surrogate.score
        if k == len(pool):  # so that labels in the set's order and in the pool's cannot be confused
            query = replace(query, rows=torch.arange(k))
        ids = _ids(pool, query.require_rows())
        return cls(query, (score if metric == "error" else mid_ranks(score)).float(), metric, ids)

    @classmethod
    def load(cls, path: str | PathLike[str], data: Any = None) -> Self:
        """The test set that `save` wrote, on the `data` that it was drawn from."""
        query, difficulty, notes = read_set(Path(path))
        found = cls(query, difficulty, **notes)
        return found if data is None else found.with_data(data)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all but the data to one NumPy archive, which holds no pickle."""
        notes = {"metric": self.metric, "ids": self.ids, "labels": self.labels, "checksum": self.checksum}
        write_set(Path(path), self._query, self._difficulty, notes)

    @property
    def indices(self) -> Tensor:
        """(k,) its rows of the pool, in the order of `subset`, `weights` and `labels`."""
        return self._query.require_rows().clone()

    @property
    def weights(self) -> Tensor:
        """(k,) how many of the pool's rows each stands for. They add up to the pool's size."""
        chances = History().with_query(self._query).chances(self._size)
        return Sample(self.indices, self.indices, chances).calibrated().weights

    @property
    def subset(self) -> Subset[Any]:
        """Its rows of the data, for a DataLoader of your own."""
        return Subset(as_dataset(self._data("a Subset")), self.indices.tolist())

    def with_data(self, data: Any) -> Self:
        """The same test set on `data`: the rows that it was drawn from, in their order."""
        self._check_size(count_numbered(data), "data")
        found = checksum(data, self.indices[:CHECKED_ROWS].tolist())
        if None not in (found, self.checksum) and found != self.checksum:
            warnings.warn(
                "the data's inputs differ from those that were herded. Other preprocessing is fine, but "
                "if the rows or their order changed, herd them again.",
                stacklevel=2,
            )
        return replace(self, data=data, checksum=found if self.checksum is None else self.checksum)

    def with_labels(self, labels: Any) -> Self:
        """The same test set with its labels, which are then saved with it and used in place of the data's.

        Args:
            labels: one for each of `indices`, or for each row of the pool; a dict, Series or DataFrame whose
                keys are its rows or its ids; or a function from a tensor of rows to their labels.
        """
        labels = self._by_key(labels(self.indices) if callable(labels) else labels)
        table = labels.copy() if isinstance(labels, pd.DataFrame) else np.atleast_1d(as_array(labels)).copy()
        if len(table) not in (len(self), self._size):
            raise InputError(
                f"expected {len(self):,} labels, one for each of the test set's indices, or the pool's "
                f"{self._size:,}, but got {len(table):,}"
            )
        return replace(
            self, labels=table if len(table) == len(self) else take_rows(table, self.indices.tolist())
        )

    def score(
        self, model: Any, metric: MetricLike | None = None, level: float = 0.95, **options: Any
    ) -> Result:
        """Estimate a model's metric on the whole pool, with an interval.

        For "error", "accuracy", "mae", "mse", "rmse" and "r2", the model runs on the test set alone. For
        other metrics it runs on all the data, and the result can then do all that `evaluate`'s can.

        Args:
            model: what `Pool.from_model` takes, or a `Pool` of its outputs on every row.
            options: those of `Pool.from_model`, such as `classes` or `device`.
        """
        rows, metric = self.indices.tolist(), self.metric if metric is None else metric
        if isinstance(model, Pool):
            if options:
                raise InputError(f"{', '.join(options)}: a Pool already holds its model's outputs")
            return self._result(self._checked(model), metric, level)
        data = self._data("running a model")
        if metric is None or (isinstance(metric, str) and metric in OF_PREDICTIONS):
            own = Pool.from_model(model, take_rows(data, rows), **options)
            if not own.multilabel:
                found = self._result(self._stand_in(own), metric, level)
                return Result(**{field.name: getattr(found, field.name) for field in fields(Result)})
        return self._result(Pool.from_model(model, data, **options), metric, level)

    def __len__(self) -> int:
        return len(self._query)

    def __repr__(self) -> str:
        return f"HerdedSet({len(self):,} of {self._size:,} rows{', labelled' * (self.labels is not None)})"

    @property
    def _size(self) -> int:
        return len(self._difficulty)

    def _data(self, purpose: str) -> Any:
        if self.data is None:
            other = ", or test.with_labels(labels)" * ("labels" in purpose)
            raise InputError(f"{purpose} needs the data: use test.with_data(data){other}")
        return self.data

    def _by_key(self, labels: Any) -> Any:
        """Labels whose keys are its rows or its ids, in its own order. Others stay as they are."""
        indexed = isinstance(labels, pd.Series | pd.DataFrame) and len(labels) == len(self)
        if not (indexed or isinstance(labels, Mapping)):
            return labels
        keys = pd.Index([str(as_array(key)) for key in (labels.index if indexed else labels)])
        rows = list(map(str, self.indices.tolist()))
        orders = {tuple(keys.get_indexer_for(names)) for names in (rows, self.ids or rows)}
        orders = {order for order in orders if -1 not in order and len(order) == len(self)}
        if len(orders) > 1:
            raise InputError("the labels' keys could be rows or ids: give a list in the order of `indices`")
        if orders:
            values = labels if indexed else [*labels.values()]
            return take_rows(values, list(orders.pop()))
        if not indexed:
            raise InputError(f"the labels lack row {pd.Index(rows).difference(keys, sort=False)[0]}")
        return labels

    def _check_size(self, size: int, what: str) -> None:
        if size != self._size:
            raise InputError(
                f"the test set was drawn from {self._size:,} rows, and this {what} has {size:,}: "
                f"pass the whole {what}, in the same order"
            )

    def _checked(self, pool: Pool) -> Pool:
        self._check_size(len(pool), "pool")
        if self.ids is not None and pool.ids is not None and _ids(pool, self.indices) != self.ids:
            raise InputError(
                "this pool's ids are not in the rows where the test set found them: use that order"
            )
        return pool

    @on_cpu
    def _stand_in(self, own: Pool) -> Pool:
        """A whole pool from the outputs on the test set, with each row as hard as it seemed at the draw.

        The other rows' predictions are filler, which the metrics `OF_PREDICTIONS` never read.
        """
        places = torch.zeros(self._size, dtype=torch.int64)
        places[self.indices] = torch.arange(len(self))
        bare = own.with_columns(probs=None, helper_probs=None, features=None, proxies=None).subset(places)
        difficulty = self._difficulty.double()
        if bare.predicts and bare.classifies:
            return bare.with_columns(confidence=1 - difficulty if self.metric == "error" else None)
        return bare.with_columns(uncertainty=difficulty)

    @on_cpu
    def _result(self, pool: Pool, metric: MetricLike | None, level: float) -> Result:
        labels = self.labels
        if labels is None:
            labels = labels_in(self._data("reading labels"), self.indices.tolist(), pool.classes)
        evaluation = Evaluation(pool, metric=_usual_metric(pool) if metric is None else metric, level=level)
        evaluation.restore(self._query)
        evaluation.tell(labels)
        found = evaluation.result()
        return found if found.low == found.high else replace(found, assumes=f"{found.assumes} {NOT_TUNED}")


def _usual_metric(pool: Pool) -> str:
    return "mae" if pool.predictions.is_floating_point() else "error"


def _ids(pool: Pool, rows: Tensor) -> list[str] | None:
    return None if pool.ids is None else list(map(str, pool.ids[rows.numpy()]))
