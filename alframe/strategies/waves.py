"""More labels, beside some that are in hand. Each strategy here wraps a design, and reads no label."""

from dataclasses import replace

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.randomness import uniform
from alframe.stats.ranks import shuffled_argsort
from alframe.stats.waves import next_wave, systematic

FOCUS = 0.1  # the share of all labels that is meant for `focus`
PLANNED = "planned"  # the key, in a query's state, of the chances that were planned before any draw
ROWS_A_CLASS = 4  # in a wave, from which on it is balanced by class before it is by score


class Remainder(QueryStrategy):
    """`design` on the rows that are left, where those in hand count for themselves alone.

    Args:
        design: a strategy with uniform or inclusion draws.
        earlier: the history so far.
    """

    draw = Draw.INCLUSION
    adaptive = False

    def __init__(self, design: QueryStrategy, earlier: History) -> None:
        self.design, self.earlier = design, earlier

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        left, part = self.earlier.unasked(len(task.pool)).nonzero()[:, 0], History()
        for query in history.queries[len(self.earlier.queries) :]:
            rows, chances = torch.searchsorted(left, query.require_rows()), query.probabilities
            part = part.with_query(Query(rows, None, None if chances is None else chances[left], query.state))
        query = self.design.within(left).select(task.within(left), part, count, generator)
        chances = torch.ones(len(task.pool), dtype=torch.float64)
        chances[left] = part.with_query(query).inclusion(len(left))
        return replace(query, rows=left[query.require_rows()], probabilities=chances)


class Waves(QueryStrategy):
    """Adds to a sample that was drawn for another purpose, so that all together come near `design`'s chances.

    Args:
        design: a strategy with uniform or inclusion draws.
        focus: (N,) sizes for a second question, such as the change from an earlier model.
    """

    draw = Draw.INCLUSION
    adaptive = False

    def __init__(self, design: QueryStrategy, focus: Tensor | None = None) -> None:
        self.design, self.focus = design, focus

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        left, chances = history.unasked(len(task.pool)), history.chances(len(task.pool))
        assert chances is not None
        sizes = self._sizes(task, len(history) + count, generator)
        wave = next_wave(sizes, history.state.get(PLANNED, chances), left, count)
        order = _line(task, count, generator)
        order = order[left[order]]
        rows = order[systematic(wave.given[order], count, float(uniform(generator)))]
        chances = wave.chances(history.rows, 1 / chances[history.rows], rows)
        # In random order, so that labelling which breaks off has not met only the easy rows.
        rows = rows[torch.randperm(count, generator=generator)]
        return Query(rows, probabilities=chances, state={PLANNED: wave.planned})

    def _sizes(self, task: Task, budget: int, generator: torch.Generator) -> Tensor:
        query = self.design.select(task, History(), budget, generator)
        sizes = History().with_query(query).inclusion(len(task.pool)).clamp(min=1e-12)
        if self.focus is None or not self.focus.any():
            return sizes
        return sizes.lerp(self.focus * (sizes.sum() / self.focus.sum()), FOCUS)


def _line(task: Task, count: int, generator: torch.Generator) -> Tensor:
    """The rows in an order in which neighbours have like losses."""
    order = shuffled_argsort(task.surrogate.score, generator)
    if not task.by_class:
        return order
    met, classes = task.pool.predictions[order].unique(return_inverse=True)
    if count < ROWS_A_CLASS * len(met):
        return order
    # Up the score in one class and down it in the next, so that there is no jump between them.
    places = torch.arange(len(order))
    return order[(classes * len(order) + places.where(classes % 2 == 0, places.flip(0))).argsort()]
