"""More labels, beside some in hand. Each strategy here wraps a design with uniform or inclusion draws."""

from dataclasses import replace

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.core.checks import checked_query
from alframe.core.history import PLANNED
from alframe.data.moving import moved
from alframe.randomness import uniform
from alframe.sampling.waves import Wave, next_wave, systematic
from alframe.stats.ranks import Ranks, factorize

FOCUS = 0.1  # the share of all labels that is meant for `focus`
ROWS_A_CLASS = 4  # in a wave, from which on it is balanced by class before it is by score
OWN = "own_probabilities"  # the key, in a query's state, of those that the design gave


class Remainder(QueryStrategy):
    """Has `design` pick among the rows that the `earlier` history left, and weighs the two together."""

    draw = Draw.INCLUSION

    def __init__(self, design: QueryStrategy, earlier: History) -> None:
        self.design, self.earlier, self.adaptive = design, earlier, design.adaptive

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        earlier, size = self.earlier, len(task.pool)
        left = earlier.unasked().nonzero()[:, 0]
        part, own = task.within(left), self._own(history, left)
        design = moved(self.design, left, size)
        query = checked_query(design.select(part, own, count, generator), design, part, own, count)
        own = own.with_query(query)
        given = torch.zeros(size, dtype=torch.float64).index_copy_(0, left, own.inclusion())
        before = earlier.inclusion()
        wave = Wave.planning(given, earlier.state.get(PLANNED, before), len(own) / len(left))
        probs = wave.inclusion(earlier.rows, 1 / before[earlier.rows], left[own.rows])
        probs[left] = probs[left].where(before[left] > 0, given[left])
        strata = None if query.strata is None else query.strata + _next_stratum(earlier)
        state = {**query.state, PLANNED: wave.planned, OWN: given}
        return Query(left[query.require_rows()], probabilities=probs, state=state, strata=strata)

    def _own(self, history: History, left: Tensor) -> History:
        """The design's part of the history, as it would have it on the rows that were `left`."""
        if len(history) == len(self.earlier):
            return History(size=len(left))
        rows = torch.searchsorted(left, history.rows[len(self.earlier) :])
        state = {name: held for name, held in history.state.items() if name not in (PLANNED, OWN)}
        probs = (
            history.state.get(OWN, history.inclusion())[left] if self.design.draw is Draw.INCLUSION else None
        )
        own = History.asking([Query(rows, None, probs, state, self.design.draw)], len(left))
        return replace(own, answers=(history.labels[len(self.earlier) :],))


class Waves(QueryStrategy):
    """Adds to a sample that was drawn for another purpose, so that all together come near `design`'s chances.

    Args:
        focus: (N,) sizes for a second question, such as the change from an earlier model.
    """

    draw = Draw.INCLUSION
    adaptive = False

    def __init__(self, design: QueryStrategy, focus: Tensor | None = None) -> None:
        self.design, self.focus = design, focus

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        left, before = history.unasked(), history.inclusion()
        sizes = self._sizes(task, len(history) + count, generator)
        wave = next_wave(sizes, history.state.get(PLANNED, before), left, count)
        order = _line(task, count, generator)
        order = order[left[order]]
        rows = order[systematic(wave.given[order], count, float(uniform(generator)))]
        probs = wave.inclusion(history.rows, 1 / before[history.rows], rows)
        # In random order, so that labelling which breaks off has not met only the easy rows.
        places = torch.randperm(count, generator=generator)
        return Query(
            rows[places], None, probs, {PLANNED: wave.planned}, strata=places + _next_stratum(history)
        )

    def _sizes(self, task: Task, budget: int, generator: torch.Generator) -> Tensor:
        sizes = self.design.select(task, History(size=len(task.pool)), budget, generator).probabilities
        sizes = torch.ones(len(task.pool), dtype=torch.float64) if sizes is None else sizes.clamp(min=1e-12)
        if self.focus is None or not self.focus.any():
            return sizes
        return sizes.lerp(self.focus * (sizes.sum() / self.focus.sum()), FOCUS)


def _next_stratum(history: History) -> int:
    return 1 + max(
        (int(query.strata.max()) for query in history.queries if query.strata is not None), default=0
    )


def _line(task: Task, count: int, generator: torch.Generator) -> Tensor:
    """The rows in an order in which neighbours have like losses."""
    order = torch.from_numpy(task.surrogate.ranks.shuffled(generator))
    if not task.by_class:
        return order
    met, classes = factorize(task.pool.predictions[order])
    if count < ROWS_A_CLASS * len(met):
        return order
    # Up the score in one class and down it in the next, so that there is no jump between them.
    places = torch.arange(len(order))
    return order[Ranks.of(classes * len(order) + places.where(classes % 2 == 0, places.flip(0))).order]
