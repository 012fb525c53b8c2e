"""An earlier model, and the draws that were made for it, brought onto the rows of the next."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import torch
from torch import Tensor

from alframe.core import Draw, History, Pool, Query, Task
from alframe.data.rivals import with_same_classes
from alframe.errors import InputError
from alframe.metrics.gap import gap
from alframe.stats.ranks import mid_ranks
from alframe.strategies.waves import PLANNED
from alframe.surrogates.confidence import agreement

CHANCE = 0.1  # a kappa or a rank correlation below this is what rows in another order give


@dataclass(frozen=True, eq=False)
class Earlier:
    """
    Attributes:
        pool: its outputs on the N new rows. Rows that it never saw hold a copy of its first.
        places: (N,) where each new row was in its own pool, or -1.
    """

    pool: Pool
    places: Tensor

    @classmethod
    def matched(cls, old: Pool, new: Pool) -> tuple[Self, Pool]:
        """By id if both have ids, or else by place; and the new pool, with what it can learn from the old."""
        if not isinstance(new, Pool):
            raise InputError(f"expected an alframe.Pool, not {type(new).__name__}: see Pool(probs=...)")
        places, _ = new.places_in(old, "the new pool and the old one")
        moved = old.subset(places.clamp(min=0)).with_columns(ids=None)
        moved, new = with_same_classes({"old": moved, "new": new}).values()
        if new.clusters is None and old.clusters is not None:
            if (places < 0).any():
                raise InputError(
                    "the old pool has clusters and the new one has more rows: give it clusters= too"
                )
            new = new.with_columns(clusters=moved.clusters)
        earlier = cls(moved, places)
        return earlier, earlier.helping(
            new.with_columns(ids=old.ids[places.numpy()])
            if new.ids is None and old.ids is not None and not earlier.added
            else new
        )

    def helping(self, new: Pool) -> Pool:
        """The `new` pool with this model as its helper, unless it has one."""
        shared, probs = self.places[:, None] >= 0, self.pool.probs
        if new.helper_probs is not None or probs is None or (new.probs is None and not shared.all()):
            return new
        return new.with_columns(helper_probs=probs if new.probs is None else probs.where(shared, new.probs))

    @cached_property
    def shared(self) -> Tensor:
        """The rows that both models have."""
        return (self.places >= 0).nonzero()[:, 0]

    @property
    def added(self) -> int:
        return len(self.places) - len(self.shared)

    def change(self, task: Task) -> Task:
        """The task of the new model's metric minus this one's."""
        return replace(task, metric=gap(task.metric, [task.pool, self.pool]))

    def resembles(self, new: Pool) -> bool:
        """Whether the two models' predictions go together at all."""
        ours, theirs = (pool.predictions[self.shared].flatten() for pool in (self.pool, new))
        if any(column.min() == column.max() for column in (ours, theirs)):
            return True
        if self.pool.classifies and new.classifies:
            return agreement(*torch.stack([ours, theirs]).unique(return_inverse=True)[1]) > CHANCE
        return (
            float(torch.stack([mid_ranks(ours.double()), mid_ranks(theirs.double())]).corrcoef()[0, 1])
            > CHANCE
        )

    def rows_now(self, old_size: int) -> Tensor:
        """(old_size,) where each of its own rows is in the new pool, or -1."""
        return torch.full((old_size,), -1).index_copy_(0, self.places[self.shared], self.shared)

    def queries(self, history: History, old_size: int) -> tuple[Query, ...]:
        """Its `history` on the new rows. Removed rows drop out, and added ones had no chance."""
        now, queries = self.rows_now(old_size), list[Query]()

        @cache  # queries share their probabilities
        def moved(column: Tensor) -> Tensor:
            return column[self.places].where(self.places >= 0, 0)

        for query in _with_inclusion(history, old_size) if self.added else history.queries:
            rows, chances = now[query.require_rows()], query.probabilities
            rows = rows[rows >= 0]
            if queries and not len(rows) and not query.draw.one_by_one:  # its chances still count
                rows = queries.pop().require_rows()
            if len(rows):
                state = {PLANNED: moved(query.state[PLANNED])} if PLANNED in query.state else {}
                queries.append(
                    Query(rows, None, None if chances is None else moved(chances), state, query.draw)
                )
        return tuple(queries)


def _with_inclusion(history: History, size: int) -> list[Query]:
    """The queries, with each run of single draws as one query that states inclusion probabilities.

    Single draws need a chance for every row, which added rows did not have.
    """
    queries, start = list[Query](), 0
    for count, query in enumerate(history.queries, start=1):
        following = history.queries[count : count + 1]
        if not (query.draw.one_by_one and following and following[0].draw.one_by_one):
            so_far = history.first(count)
            queries.append(
                Query(so_far.rows[start:], None, so_far.chances(size), query.state, Draw.INCLUSION)
            )
            start = len(so_far)
    return queries
