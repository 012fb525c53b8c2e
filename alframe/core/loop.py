"""The one loop: ask, label, tell."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor

from alframe.core.checks import check_parts, checked_query
from alframe.core.history import History
from alframe.core.interfaces import Oracle, QueryStrategy, RiskEstimator, as_oracle, estimate_with
from alframe.core.query import Query
from alframe.core.stopping import Stopping
from alframe.core.task import Task
from alframe.data import Numbers, Pool
from alframe.data.sample import Labels
from alframe.errors import InputError, OracleError, check_whole
from alframe.inference import Estimate
from alframe.progress import progress
from alframe.randomness import derive_seed, make_generator
from alframe.tensors import as_array, on_cpu


class Loop:
    """Runs a strategy against an oracle, by `run`, or against anyone, by `ask` and `tell`.

    With `replicates`, every tensor has that leading axis, and all three parts must be `batched`.

    Attributes:
        paced: whether labels are costly. The oracle then gets small batches, with a progress bar, and a
            design that reads no label is drawn whole.
        known: how many rows at the start of the history were known beforehand. No budget counts them.
        looks: how many times the budget has been spent, after each of which someone may have looked.
    """

    paced = False
    known = looks = 0

    @on_cpu
    def __init__(
        self,
        task: Task,
        strategy: QueryStrategy,
        estimator: RiskEstimator,
        seed: int = 0,
        replicates: int | None = None,
        stopping: Stopping | None = None,
    ) -> None:
        self.stopping = stopping or Stopping()
        self.stopping.check(task.metric)
        check_parts(strategy, estimator, type(task.domain), self.stopping)
        estimator.check(task)
        if replicates is not None and (self.stopping or not (strategy.batched and estimator.batched)):
            raise InputError(
                "replicates can share a loop only if its parts are batched, and none stops early"
            )
        self.task, self.strategy, self.estimator = task, strategy, estimator
        shape = () if replicates is None else (check_whole(replicates, "replicates"),)
        self.history = History(shape=shape, size=len(task.domain) if isinstance(task.domain, Pool) else None)
        self._seed = derive_seed(seed)
        self._pending: list[Query] = []  # asked, and not yet wholly answered
        self._told: dict[int, Any] = {}  # a single run's codes by row; None while awaited
        self._awaited = 0
        self._batch_size: int | None = None  # the last one given to a paced loop, which a top-up keeps

    @on_cpu
    def ask(self, count: int) -> Query:
        """Have the strategy choose up to `count` more things to label."""
        self.check_budget(self.spent + check_whole(count, "count"))
        if self._pending and (self.strategy.adaptive or not self._by_row(self._pending[0])):
            raise InputError(f"{type(self.strategy).__name__} needs the pending labels before it can go on")
        # A stream for each position, so that a resumed run draws what an unbroken one would.
        generator = make_generator(self._seed, len(self.history))
        query = self.strategy.select(self.task, self.history, count, generator)
        self.restore(query := checked_query(query, self.strategy, self.task, self.history, count))
        return query

    def restore(self, query: Query) -> None:
        """Take up a query that was asked earlier and stored, in place of asking again."""
        self.history = self.history.with_query(query)
        self._pending.append(Query(query.rows, query.points))
        self.looks += 1
        if self._by_row(query):
            self._told.update(dict.fromkeys(query.require_rows().tolist()))
            self._awaited += len(query)

    def inherit(self, queries: Iterable[Query], known: int) -> None:
        """Start with queries that were asked elsewhere. No budget counts their first `known` rows."""
        for query in queries:
            self.restore(query)
        self.known, self.looks = known, int(len(self.history) > known)

    @on_cpu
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
        return torch.tensor([row for row in rows if self._told[row] is None], dtype=torch.int64, device="cpu")

    @property
    def labelled(self) -> dict[int, Any]:
        """The codes of a single run's labels so far, by row; a class is given by its index."""
        return {row: label for row, label in self._told.items() if label is not None}

    @property
    def observed(self) -> History:
        """A single run's history with every label so far, those of a query that is not yet complete too."""
        if not self._pending:
            return self.history
        told = [self._told[row] for row in self.history.rows.tolist()]
        labels = self.task.space.stack([code for code in told if code is not None])
        return replace(self.history, answers=(labels,), waiting=torch.tensor([code is None for code in told]))

    @property
    def spent(self) -> int:
        """How much of a budget the rows asked for so far have taken."""
        return len(self.history) - self.known

    def wanted(self, budget: int, batch_size: int | None = None) -> int:
        """How many more to ask for now, toward `budget` labels in all."""
        left = budget - self.spent
        if self.paced and not (self.strategy.adaptive or self.stopping):
            return left
        if self._pending or (self.stopping and self.history and self.settled()):
            return 0
        return min(left, batch_size or (self._usual_batch if self.paced or self.stopping else left))

    @on_cpu
    def advance(self, budget: int, batch_size: int | None = None) -> Tensor:
        """Ask for as many rows as can be chosen now, toward `budget` in all. Returns the new ones."""
        self._check_total(budget)
        count = self.wanted(budget, batch_size)
        return self.ask(count).require_rows() if count > 0 else torch.empty(0, dtype=torch.int64)

    def run(self, oracle: Any, budget: int, batch_size: int | None = None) -> Any:
        """Ask, label and tell until there are `budget` labels in all, or enough. Returns the `result`."""
        oracle = as_oracle(oracle)
        (self._check_total if self.paced else self.check_budget)(budget)
        step = self._batch_size if batch_size is None else check_whole(batch_size, "batch_size")
        self._batch_size = step if self.paced else None
        done, looks = len(self.labelled) - self.known, self.looks + (budget > self.spent or not self.looks)
        bar = progress(None, "labelling", budget, initial=done, disable=not self.paced or None)
        with self._keeping_labels(), bar:
            while self._pending or ((count := self.wanted(budget, step)) > 0 and self.ask(count)):
                for query in self._calls(step):
                    self.consult(oracle, query)
                    bar.update(len(query))
            self.looks = looks
            return self.result()

    @on_cpu
    def estimate(self) -> Estimate:
        """What the labels so far prove."""
        if self._pending or not self.history:
            raise InputError("some labels are still pending" if self._pending else "there are no labels yet")
        return estimate_with(self.estimator, self.task, self.history)

    def result(self) -> Any:
        """What a run ends in."""
        return self.estimate()

    def settled(self) -> bool:
        """Whether the stopping rule is met."""
        found = self.estimate()
        return self.stopping.reason(float(found.low), float(found.high)) is not None

    def check_budget(self, budget: int) -> None:
        check_whole(budget, "budget", least=0 if self.known else 1)
        if isinstance(self.task.domain, Pool) and budget > (left := len(self.task.domain) - self.known):
            which = " whose labels are not known" if self.known else ""
            raise InputError(f"a budget of {budget} is more than the pool's {left} rows{which}")

    def fork(self) -> Self:
        """A copy that can go on without changing this loop."""
        other = copy.copy(self)
        other._pending, other._told = list(self._pending), dict(self._told)
        return other

    @property
    def _usual_batch(self) -> int:
        """Few enough to waste little at a failure or a stop, and enough that the calls stay few."""
        return max(10, self.spent // 20)

    def _check_total(self, budget: int) -> None:
        self.check_budget(budget)
        if budget < self.spent:
            which = " but the known ones" if self.known else ""
            raise InputError(f"a budget counts all labels{which}, and {self.spent} are already asked for")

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

    def _calls(self, batch_size: int | None) -> list[Query]:
        """What is pending, as the oracle is to get it."""
        query = self._pending[0]
        if (
            self.paced
            and (self.task.space.shape or not isinstance(self.task.space, Numbers))
            and not (batch_size or self.labelled)
        ):
            return [Query(self.pending[:1])]  # so that a label of the wrong shape costs no others
        if self.paced:
            return [Query(rows) for rows in self.pending.split(batch_size or self._usual_batch)]
        whole = not self._by_row(query) or (len(self._pending), self._awaited) == (1, len(query))
        return [query if whole else Query(self.pending)]

    def consult(self, oracle: Oracle, query: Query) -> None:
        """Tell the labels that `oracle` gives for a pending `query`."""
        try:
            self.tell(oracle.label(query), query.rows if self._by_row(query) else None)
        except Exception as cause:
            what = str(cause) if isinstance(cause, InputError) else f"the oracle raised {cause!r}"
            raise OracleError(what) from cause

    def _by_row(self, query: Query) -> bool:
        return query.rows is not None and not self.history.shape

    def _tell_whole(self, labels: Any) -> None:
        """Replicates and synthesised points have labels that are numbers."""
        space = self.task.space
        assert isinstance(space, Numbers)
        given = space.arranged(labels, self._pending[0].shape)
        if (bad := (codes := space.encode(given)).isnan()).any():
            raise InputError(f"the label {given[bad.numpy()].tolist()[0]!r} is not {space}")
        self._close(codes.to(space.dtype))

    def _tell_rows(self, labels: Any, rows: list[int]) -> None:
        space, faults = self.task.space, []
        for row, code in zip(rows, self.task.codes(labels, rows), strict=True):
            if row not in self._told:
                faults.append(f"row {row} was not asked for")
            elif isinstance(code, InputError):
                faults.append(f"row {row}: the label {code}")
            elif self._told[row] is None:
                self._told[row] = code
                self._awaited -= 1
            elif not space.same(self._told[row], code):
                label = space.decode(space.stack([code])).tolist()[0]
                faults.append(f"row {row}: the label {label!r:.60} conflicts with an earlier one")
        if self._pending and not self._awaited:
            asked = [row for query in self._pending for row in query.require_rows().tolist()]
            self._close(space.stack([self._told[row] for row in asked]))
        if faults:
            raise InputError(faults[0])

    def _close(self, codes: Labels) -> None:
        self.history = self.history.with_labels(codes)
        self._pending = []
