"""The one loop: ask, label, tell."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from alframe.core.interfaces import Oracle, QueryStrategy, RiskEstimator
from alframe.core.pool import Pool
from alframe.core.records import Draw, Estimate, History, Query
from alframe.core.task import Task
from alframe.errors import InputError, OracleError, check_whole
from alframe.randomness import derive_seed, make_generator
from alframe.tensors import as_array

FITTING_ESTIMATOR = {
    Draw.UNIFORM: "mean",
    Draw.INCLUSION: "horvitz_thompson",
    Draw.STEPWISE: "lure",
    Draw.DETERMINISTIC: "mean",
}


def check_parts(strategy: QueryStrategy, estimator: RiskEstimator, domain: type) -> None:
    """Refuse a strategy and an estimator that do not fit each other, or the kind of domain."""
    for part in (strategy, estimator):
        if not issubclass(domain, part.domains):
            fits = " or ".join(kind.__name__.lower() for kind in part.domains)
            raise InputError(f"{type(part).__name__} works on a {fits}, not on a {domain.__name__.lower()}")
    if strategy.draw not in estimator.draws:
        raise InputError(
            f"{type(estimator).__name__} is not valid for the {strategy.draw} draws of "
            f"{type(strategy).__name__}: use estimator {FITTING_ESTIMATOR[strategy.draw]!r}"
        )


class Loop:
    """Runs a strategy against an oracle, by `run`, or against anyone, by `ask` and `tell`.

    With `replicates`, every tensor has that leading axis, and all three parts must be `batched`.
    """

    def __init__(
        self,
        task: Task,
        strategy: QueryStrategy,
        estimator: RiskEstimator,
        seed: int = 0,
        replicates: int | None = None,
    ) -> None:
        check_parts(strategy, estimator, type(task.domain))
        estimator.check(task)
        if replicates is not None and not (strategy.batched and estimator.batched):
            raise InputError("replicates can share a loop only if its strategy and estimator are batched")
        self.task, self.strategy, self.estimator = task, strategy, estimator
        self.history = History(shape=() if replicates is None else (check_whole(replicates, "replicates"),))
        self._seed = derive_seed(seed)
        self._pending: list[Query] = []  # asked, and not yet wholly answered
        self._told: dict[int, float | None] = {}  # a single run's labels by row; None while awaited
        self._awaited = 0

    def ask(self, count: int) -> Query:
        """Have the strategy choose up to `count` more things to label."""
        self.check_budget(len(self.history) + check_whole(count, "count"))
        if self._pending and (self.strategy.adaptive or not self._by_row(self._pending[0])):
            raise InputError(f"{type(self.strategy).__name__} needs the pending labels before it can go on")
        # A stream for each position, so that a resumed run draws what an unbroken one would.
        generator = make_generator(self._seed, len(self.history))
        query = self.strategy.select(self.task, self.history, count, generator)
        query = self._checked(query, count)
        self.restore(query)
        return query

    def restore(self, query: Query) -> None:
        """Take up a query that was asked earlier and stored, in place of asking again."""
        self.history = self.history.with_query(query)
        self._pending.append(query)
        if self._by_row(query):
            self._told.update(dict.fromkeys(query.require_rows().tolist()))
            self._awaited += len(query)

    def tell(self, labels: Any, rows: Any = None) -> None:
        """Give the labels of everything pending, in the order asked, or of some `rows`, in any order.

        The same label twice is no change. A bad label raises, and the good ones beside it are kept.
        """
        if rows is None and self._pending and not self._by_row(self._pending[0]):
            self._tell_whole(labels)
        else:
            self._tell_rows(labels, as_array(self.pending if rows is None else rows).ravel().tolist())

    @property
    def pending(self) -> Tensor:
        """The rows of a single run that were asked for and have no label yet."""
        rows = (row for query in self._pending for row in query.require_rows().tolist())
        return torch.tensor([row for row in rows if self._told[row] is None], dtype=torch.int64)

    @property
    def labelled(self) -> dict[int, float]:
        """The labels of a single run so far, by row; a class is given by its index."""
        return {row: label for row, label in self._told.items() if label is not None}

    def run(self, oracle: Oracle, budget: int, batch_size: int | None = None) -> Any:
        """Ask, label and tell until there are `budget` labels in all. Returns the estimate."""
        self.check_budget(budget)
        step = budget if batch_size is None else check_whole(batch_size, "batch_size")
        with self._keeping_labels():
            while self._pending or len(self.history) < budget:
                query = self._pending[0] if self._pending else self.ask(min(step, budget - len(self.history)))
                if self._by_row(query) and self._awaited != len(query):
                    query = Query(self.pending)
                self._consult(oracle, query)
            return self.estimate()

    def estimate(self) -> Estimate:
        """What the labels so far prove."""
        if self._pending or not self.history:
            raise InputError("some labels are still pending" if self._pending else "there are no labels yet")
        return self.estimator.estimate(self.task, self.history)

    def check_budget(self, budget: int) -> None:
        check_whole(budget, "budget")
        if isinstance(self.task.domain, Pool) and budget > len(self.task.domain):
            raise InputError(f"a budget of {budget} is more than the pool's {len(self.task.domain)} rows")

    def fork(self) -> Any:
        """A copy that can go on without changing this loop."""
        other = copy.copy(self)
        other._pending, other._told = list(self._pending), dict(self._told)
        return other

    @contextmanager
    def _keeping_labels(self) -> Iterator[None]:
        """Whatever ends a run early, Ctrl-C too, carries this loop and so its labels."""
        try:
            yield
        except BaseException as error:
            error.loop = self  # type: ignore[attr-defined]
            if self.labelled:
                error.add_note("Labels so far are kept. To go on: error.loop.run(oracle, budget)")
            raise

    def _consult(self, oracle: Oracle, query: Query) -> None:
        try:
            self.tell(oracle.label(query), query.rows if self._by_row(query) else None)
        except Exception as cause:
            what = str(cause) if isinstance(cause, InputError) else f"the oracle raised {cause!r}"
            raise OracleError(what) from cause

    def _by_row(self, query: Query) -> bool:
        return query.rows is not None and not self.history.shape

    def _checked(self, query: Query, count: int) -> Query:
        name = type(self.strategy).__name__
        if not isinstance(query, Query):
            raise InputError(f"{name}.select must return a Query, not {type(query).__name__}")
        if not query.shape or query.shape[:-1] != self.history.shape or not 1 <= len(query) <= count:
            raise InputError(
                f"{name} was asked for 1 to {count} labels, and its query has shape {query.shape}"
            )
        query = replace(query, draw=self.strategy.draw)
        if query.rows is None:
            return query
        rows, size = query.rows.cpu(), len(self.task.pool)
        if rows.dtype != torch.int64 or rows.min() < 0 or rows.max() >= size:
            raise InputError(f"{name} must pick int64 rows from 0 to {size - 1}")
        if (torch.cat([self.history.rows, rows], dim=-1).sort().values.diff() == 0).any():
            raise InputError(f"{name} picked a row twice: see History.unasked")
        chances = query.probabilities
        if query.draw in (Draw.INCLUSION, Draw.STEPWISE) and (chances is None or chances.shape != (size,)):
            raise InputError(
                f"{name} makes {query.draw} draws, so it must give a probability for each pool row"
            )
        return replace(query, rows=rows)

    def _encode(self, labels: Any, shape: tuple[int, ...]) -> tuple[np.ndarray, Tensor]:
        # NumPy takes a one-element tensor for a plain index, so `labels[rows]` may give a bare label.
        given = as_array(labels) if labels is None else np.atleast_1d(as_array(labels))
        if given.shape not in (shape, (*shape, 1)):
            got = "None" if labels is None else f"shape {given.shape}"
            raise InputError(f"expected {shape[-1]} labels, one for each row or point asked, but got {got}")
        return given.reshape(shape), self.task.encode(given.reshape(shape))

    def _fault(self, where: str, label: Any) -> InputError:
        kind = "one of the classes" if self.task.label_type == torch.int64 else "a finite number"
        if isinstance(self.task.domain, Pool) and (classes := self.task.domain.classes):
            kind += f" ({', '.join(map(repr, classes[:8]))}{', ...' * (len(classes) > 8)})"
        return InputError(f"{where}: the label {label!r} is not {kind}")

    def _tell_whole(self, labels: Any) -> None:
        given, codes = self._encode(labels, self._pending[0].shape)
        if codes.isnan().any():
            raise self._fault("in this query", given[codes.isnan().numpy()].tolist()[0])
        self._close(codes)

    def _tell_rows(self, labels: Any, rows: list[int]) -> None:
        given, codes = self._encode(labels, (len(rows),))
        faults = []
        for row, label, code in zip(rows, given.tolist(), codes.tolist(), strict=True):
            if row not in self._told:
                faults.append(InputError(f"row {row} was not asked for"))
            elif np.isnan(code):
                faults.append(self._fault(f"row {row}", label))
            elif self._told[row] is None:
                self._told[row] = code
                self._awaited -= 1
            elif self._told[row] != code:
                faults.append(InputError(f"row {row}: the label {label!r} conflicts with an earlier one"))
        if self._pending and not self._awaited:
            asked = [row for query in self._pending for row in query.require_rows().tolist()]
            self._close(torch.tensor([self._told[row] for row in asked], dtype=torch.float64))
        if faults:
            raise faults[0]

    def _close(self, codes: Tensor) -> None:
        self.history = self.history.with_labels(codes.to(self.task.label_type))
        self._pending = []
