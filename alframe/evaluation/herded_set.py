"""A test set to keep: some rows with their weights, which score any model."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.data import Subset

from alframe.core import Draw, History, Pool, Query, QueryStrategy, RiskEstimator, Task
from alframe.data import Kind
from alframe.data.alignment import RowKeys, is_default
from alframe.data.moving import moved
from alframe.data.rivals import aligned
from alframe.errors import InputError, RowError
from alframe.evaluation.analysis import Analysis
from alframe.evaluation.defaults import usual_metric
from alframe.evaluation.herded_file import NOTES, read_set, write_set
from alframe.evaluation.herded_rows import check_places, input_checksums, own_label_checksums
from alframe.evaluation.herded_scores import OwnRows, SetResult, own_groups
from alframe.evaluation.one_model import Evaluation
from alframe.evaluation.ranking import Differences, rivalry
from alframe.evaluation.sample_result import SampleResult
from alframe.metrics import Metric, MetricLike, get_metric
from alframe.models.rows import annotations_in, as_dataset, count_numbered, labels_in, take_rows
from alframe.tensors import as_array, on_cpu

NOT_TUNED = "If the model was trained, tuned or chosen on these rows, the interval is void."


@dataclass(frozen=True, eq=False, repr=False)
class HerdedSet:
    """The test set that `herd` draws from a pool.

    By default every row had the same chance, so a plain mean over it is unbiased for any model. If it is
    `weighted`, use `score` or the `weights`.

    Attributes:
        metric: what `score` measures by default: the usual one for the model that it was drawn for.
        ids: its rows' ids, as text, if the pool had any.
        labels: its rows' labels, once `with_labels` has given them.
        checksum, label_checksum: of its rows' inputs and labels in the data, to notice another order by.
        seed: that it was drawn with.
        kind: of its labels, if they are structured. A user's own is saved by name alone.
        data: the whole data or its own rows, if it came from `herd` or `with_data`. It is not saved.
    """

    _query: Query
    metric: str | None = None
    ids: list[str] | None = None
    labels: Any = None
    checksum: list[int] | int | None = None
    label_checksum: list[int] | None = None
    seed: int | None = None
    kind: Kind | str | None = None
    data: Any = None

    @classmethod
    @on_cpu
    def drawn(cls, pool: Pool, k: int, seed: int | None, strategy: QueryStrategy | str) -> Self:
        metric = _suited(pool) if pool.predicts else None
        steps = Evaluation(pool, metric=metric or "mean", seed=seed, strategy=strategy)
        while steps.spent < k:
            if steps.spent and steps.strategy.adaptive:
                raise InputError(
                    f"{type(steps.strategy).__name__} reads labels, and a test set is drawn without any: "
                    "use evaluate, or if it reads none, set adaptive = False"
                )
            steps.ask(k - steps.spent)
        history = steps.history
        sample = replace(history, answers=(history.rows,)).sample()
        # A census is in the pool's order, so that labels in the set's order and in the pool's are the same.
        rows = history.rows if k < len(pool) else torch.arange(k)
        draw = Draw.INCLUSION if history.draw is Draw.STEPWISE else history.draw
        query = Query(rows, None, history.inclusion(), draw=draw, strata=sample.strata)
        kind = pool.space if isinstance(pool.space, Kind) else None
        return cls(query, metric, _ids(pool, rows), seed=steps.seed, kind=kind)

    @classmethod
    def load(cls, path: str | PathLike[str], data: Any = None) -> Self:
        """The test set that `save` wrote, on the `data` that it was drawn from, or on only its own rows."""
        query, notes = read_set(Path(path))
        found = cls(query, **notes)
        return found if data is None else found.with_data(data)

    def save(self, path: str | PathLike[str]) -> None:
        """Write all but the data to one NumPy archive, with no pickle. Labels there are never dropped."""
        kept = self
        if Path(path).is_file() and (old := self.load(path)).labels is not None:
            same = old._size == self._size and old.indices.equal(self.indices) and old.ids == self.ids
            changed = isinstance(old.checksum, list) and self.checksum not in (None, old.checksum)
            if not same or (changed and self.labels is None):
                raise InputError(
                    f"{path} holds labels for other rows: save under another name, or delete it first"
                )
            kept = self if self.labels is not None else replace(self, labels=old.labels)
        write_set(Path(path), self._query, {name: getattr(kept, name) for name in NOTES})

    @property
    def indices(self) -> Tensor:
        """(k,) its rows of the pool, in the order of `subset`, `weights` and `labels`."""
        return self._query.require_rows().clone()

    @property
    def weights(self) -> Tensor:
        """(k,) how many of the pool's rows each stands for. They add up to the pool's size."""
        history = History.asking([replace(self._query, draw=Draw.INCLUSION)], self._size)
        return history.sample().calibrated(self._size).weights

    @property
    def weighted(self) -> bool:
        """Whether a plain mean over it is biased, since its rows had unequal or unknown chances."""
        weights = self.weights
        return self._query.draw is Draw.DETERMINISTIC or not torch.allclose(weights, weights[0])

    @property
    def subset(self) -> Subset[Any]:
        """Its rows of the data, for a DataLoader, TorchMetrics or Lightning."""
        data = self._data("a Subset")
        return Subset(as_dataset(data), self._rows_in(data))

    def with_data(self, data: Any) -> Self:
        """The same test set on `data`: all the rows that it was drawn from, or its own, in their order."""
        rows = self._rows_in(data)
        plain = (
            self.kind is None
        )  # structured labels change with the preprocessing, so they vouch for nothing
        check_places(data, rows, self.checksum, self.label_checksum, self.labels if plain else None)
        if self.checksum is not None or self.label_checksum is not None:
            return replace(self, data=data)
        return replace(
            self,
            data=data,
            checksum=input_checksums(data, rows),
            label_checksum=own_label_checksums(data, rows) if plain else None,
        )

    def with_labels(self, labels: Any) -> Self:
        """The same test set with its labels, which are then saved with it and used in place of the data's.

        Args:
            labels: one for each of `indices`, or for each row of the pool; a dict, Series or DataFrame whose
                keys are its rows or its ids; or a function from a tensor of rows to their labels.
        """
        labels = labels(self.indices) if callable(labels) else labels
        if isinstance(labels, Mapping | pd.Series | pd.DataFrame):
            ids = None if self.ids is None else pd.Index(self.ids)
            keys = RowKeys(len(self), ids, pd.Index(self.indices.numpy()))
            by_key = isinstance(labels, Mapping) or len(labels) != self._size or not is_default(labels.index)
            labels = keys.align(labels, "the labels")[0] if by_key else labels
        table = labels.copy() if isinstance(labels, pd.DataFrame) else _as_rows(labels, self.kind is not None)
        table = take_rows(table, self._rows_among(len(table), "labels"))
        if (blank := np.asarray(pd.isna(table)).reshape(len(self), -1).any(1)).any():
            raise InputError(f"row {self.indices[blank.argmax()]} has no label: a test set needs them all")
        return replace(self, labels=table)

    def score(
        self,
        model: Any,
        metric: MetricLike | None = None,
        level: float = 0.95,
        *,
        estimator: RiskEstimator | str | None = None,
        **options: Any,
    ) -> SampleResult:
        """Estimate a model's metric on the whole pool, by running it on the set's rows alone.

        Args:
            model: what `Pool.from_model` takes, or a `Pool` of its outputs on the set's rows. Or a `Pool` of
                its outputs on every row: the result can then do all that `evaluate`'s can.
            estimator: as for `evaluate`. It needs the outputs on every row.
            options: those of `Pool.from_model`, such as `classes` or `device`.
        """
        pool = self._outputs(model, options)
        metric = self._metric(metric, pool)
        if len(pool) == self._size and self._query.draw is not Draw.DETERMINISTIC:
            steps = Evaluation(pool, metric=metric, level=level, seed=self.seed, estimator=estimator)
            steps.carry(History.asking([self._query], self._size), assumes=NOT_TUNED)
            steps.tell(self._labels(pool))
            return steps.result()
        if estimator is not None:
            name = estimator if isinstance(estimator, str) else type(estimator).__name__
            raise InputError(
                f"{name} needs rows with known chances, and the model's outputs on every row: "
                "pass Pool.from_model(model, data) for the model"
            )
        analysis = self._analysis(Task(self._own(pool), moved(metric, self.indices, self._size), level))
        found = replace(analysis.measure(analysis.task), indices=self.indices)
        return SetResult(**vars(found), _analysis=analysis, _task=analysis.task)

    def compare(
        self, models: Mapping[Any, Any], metric: MetricLike | None = None, level: float = 0.95, **options: Any
    ) -> Differences:
        """A ranking of `models`, by name, as from `compare`. The rest is as for `score`."""
        named = models if isinstance(models, Mapping) else dict(enumerate(models))
        pools, _ = aligned({name: self._own(self._outputs(model, options)) for name, model in named.items()})
        first = next(iter(pools.values()))
        found = moved(self._metric(metric, first), self.indices, self._size)
        analysis = self._analysis(Task(first, rivalry(found, list(pools.values())), level))
        return Differences(
            analysis, pools, found, self.indices, lambda groups: own_groups(groups, self.indices, self._size)
        )

    def __len__(self) -> int:
        return len(self._query)

    def __repr__(self) -> str:
        notes = ", weighted" * self.weighted + ", labelled" * (self.labels is not None)
        return f"HerdedSet({len(self):,} of {self._size:,} rows{notes})"

    @property
    def _size(self) -> int:
        assert self._query.probabilities is not None
        return len(self._query.probabilities)

    def _data(self, purpose: str) -> Any:
        if self.data is None:
            other = ", or test.with_labels(labels)" * ("labels" in purpose)
            raise InputError(f"{purpose} needs the data: use test.with_data(data){other}")
        return self.data

    def _rows_in(self, data: Any) -> list[int]:
        return self._rows_among(count_numbered(data), "rows of data")

    def _rows_among(self, count: int, what: str) -> list[int]:
        """Where its rows are among `count`, which are the pool's or its own."""
        if count not in (self._size, len(self)):
            raise InputError(
                f"expected {len(self):,} {what}, one for each of the test set's indices, or the pool's "
                f"{self._size:,} in the same order, but got {count:,}"
            )
        return self.indices.tolist() if count == self._size else list(range(count))

    def _outputs(self, model: Any, options: dict[str, Any]) -> Pool:
        if not isinstance(model, Pool):
            data = self._data("running a model")
            options = {"kind": self.kind, **options}
            return Pool.from_model(model, take_rows(data, self._rows_in(data)), **options)
        if options:
            raise InputError(f"{', '.join(options)}: a Pool already holds its model's outputs")
        rows = torch.tensor(self._rows_among(len(model), "rows of outputs"))
        if self.ids is not None and _ids(model, rows) not in (None, self.ids):
            raise InputError(
                "this pool's ids are not in the rows where the test set found them: use that order"
            )
        return model

    def _metric(self, metric: MetricLike | None, pool: Pool) -> Metric:
        if metric is None:
            metric = "mae" if (self.metric or _suited(pool)) == "mae" else usual_metric(pool)
        return get_metric(metric, pool=pool)

    def _own(self, pool: Pool) -> Pool:
        return pool if len(pool) == len(self) else pool.subset(self.indices)

    def _labels(self, pool: Pool) -> Any:
        if self.labels is not None:
            return (
                self.labels.reset_index(drop=True) if isinstance(self.labels, pd.DataFrame) else self.labels
            )
        data = self._data("reading labels")
        if isinstance(pool.space, Kind):
            return list(annotations_in(data, self._rows_in(data)))
        return labels_in(data, self._rows_in(data), pool.classes)

    @on_cpu
    def _analysis(self, task: Task) -> Analysis:
        """Of a task whose pool holds only the set's rows."""
        task.metric.check(task.pool)
        try:
            codes = task.checked(self._labels(task.pool), "the test set")
        except RowError as error:
            raise RowError(error.name, int(self.indices[error.row]), error.fault) from None
        draw = Draw.DETERMINISTIC if self._query.draw is Draw.DETERMINISTIC else Draw.INCLUSION
        query = Query(torch.arange(len(self)), None, 1 / self.weights, draw=draw, strata=self._query.strata)
        history = History.asking([query], len(self)).with_labels(codes)
        return Analysis(
            task, history, OwnRows(), True, seed=self.seed, assumes=(NOT_TUNED,), stands_for=self._size
        )


def _as_rows(labels: Any, structured: bool) -> np.ndarray:
    """A table of numbers or text if the labels make one, and otherwise one object a row."""
    with suppress(ValueError):  # they differ in size
        if not structured and (table := np.atleast_1d(as_array(labels))).ndim <= 2:
            return table.copy()
    return np.fromiter([labels] if isinstance(labels, str) else labels, object)


def _suited(pool: Pool) -> str:
    if isinstance(pool.space, Kind):
        return usual_metric(pool)
    return "mae" if pool.predictions.is_floating_point() else "error"


def _ids(pool: Pool, rows: Tensor) -> list[str] | None:
    return None if pool.ids is None else list(map(str, pool.ids[rows.numpy()]))
