"""What was asked, in order, and how it was drawn. It alone turns draws into weights.

Shapes: `...` stands for the replicate axis. It is absent unless a part declares `batched = True`.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
import torch
from torch import Tensor

from alframe.core.query import Draw, Query
from alframe.data import Sample
from alframe.data.sample import Labels, join, take
from alframe.errors import InputError
from alframe.randomness import make_generator
from alframe.sampling.steps import Stage, Steps
from alframe.sampling.waves import Wave, answered_inclusion, calibrated
from alframe.tensors import gather

PLANNED = "planned"  # the key, in a wave's state, of the probabilities that were planned before any draw
MOST_TABLES = 16  # of single draws' probabilities that are kept whole; later ones are summarised


@dataclass(frozen=True, eq=False)
class History:
    """The queries so far and their labels. It never changes: the loop makes a new one at each step.

    Attributes:
        queries: in the order asked. Only the last keeps state for every row of the pool.
        answers: blocks of labels that line up, end to end, with the queries' rows, less any that are
            `waiting`. Estimators and adaptive strategies only see a history in which all are answered.
        shape: the replicate axis, () or (R,).
        size: how many rows the pool has; None on a sphere.
        waiting: (n,) marks the rows that have no label, if there are any among those that have.
    """

    queries: tuple[Query, ...] = ()
    answers: tuple[Labels, ...] = ()
    shape: tuple[int, ...] = ()
    size: int | None = None
    waiting: Tensor | None = None
    _count: int = field(default=0, repr=False)
    _tables: tuple[Tensor, ...] = field(default=(), repr=False)

    @classmethod
    def asking(cls, queries: Iterable[Query], size: int | None = None) -> Self:
        """A single run's queries, with no labels yet."""
        asked = tuple(queries)
        return cls(asked, size=size, _count=sum(map(len, asked)))

    @classmethod
    def known(cls, rows: Tensor, size: int, at_random: bool = False, seed: int = 0) -> Self:
        """Rows whose labels are in hand: a simple random sample, or else each for itself alone."""
        rows = rows.unique()
        if at_random:  # they may have been sorted since, and a confidence sequence reads their order
            query = Query(rows[torch.randperm(len(rows), generator=make_generator(seed))], draw=Draw.UNIFORM)
        else:
            certain = torch.zeros(size, dtype=torch.float64).index_fill_(0, rows, 1)
            query = Query(rows, probabilities=certain, draw=Draw.INCLUSION)
        return cls.asking([query] if len(rows) else [], size)

    def __len__(self) -> int:
        """How many labels have been asked for."""
        return self._count

    def with_query(self, query: Query) -> Self:
        tables, earlier = self._tables, self.queries
        if query.draw is Draw.STEPWISE and (table := query.probabilities) is not None:
            if tables and (table is tables[-1] or torch.equal(table, tables[-1])):
                query = replace(query, probabilities=tables[-1])
            elif len(tables) < MOST_TABLES:
                tables += (table,)
            else:
                stage = Stage.of(table, query.require_rows(), self.unasked() & (tables[0] > 0))
                query = replace(query, stage=replace(stage, table=None))
        if earlier and self.size:
            earlier = (*earlier[:-1], earlier[-1].summarised(self.size))
        return replace(self, queries=(*earlier, query), _count=self._count + len(query), _tables=tables)

    def with_labels(self, labels: Labels) -> Self:
        return replace(self, answers=(*self.answers, labels))

    @cached_property
    def rows(self) -> Tensor:
        """(..., n) pool rows, in the order asked."""
        return self._join([query.require_rows() for query in self.queries])

    @cached_property
    def points(self) -> Tensor:
        """(..., n, d) synthesised points, once there are any."""
        return torch.cat([query.require_points() for query in self.queries], dim=-2)

    @cached_property
    def labels(self) -> Labels:
        """(..., n) codes: int64 class indices, or float64 numbers. A vector label adds a last axis."""
        return self._join(list(self.answers))

    @property
    def state(self) -> Mapping[str, Tensor]:
        """What the strategy left with its last query; empty at first."""
        return self.queries[-1].state if self.queries else {}

    @property
    def draw(self) -> Draw:
        """How the rows can be read. Uniform ones after others are single draws, and no random sample."""
        last = self.queries[-1].draw
        mixed = last is Draw.UNIFORM and any(query.draw is not last for query in self.queries)
        return Draw.STEPWISE if mixed else last

    def unasked(self, size: int | None = None) -> Tensor:
        """(..., size) mask of the pool rows that may still be asked for."""
        return torch.ones(*self.shape, self._size(size), dtype=torch.bool).scatter_(-1, self.rows, False)

    def inclusion(self, size: int | None = None) -> Tensor:
        """(size,) each pool row's probability of being among `rows`; after single draws, about that."""
        size = self._size(size)
        if not self.queries or self.draw in (Draw.UNIFORM, Draw.DETERMINISTIC):
            return torch.full((size,), len(self) / size, dtype=torch.float64)
        if (known := self.queries[-1].probabilities) is not None and self.draw is Draw.INCLUSION:
            return known
        steps, sample = self._steps(self._size(size)), self.sample(size)
        sizes = steps.stages[0].table if steps.stages else None
        sizes = steps.matters.double() if sizes is None else sizes
        # Rosen's (1972) approximation, for the rows that were not drawn.
        found = -torch.expm1(-sizes * steps.left.reciprocal().sum())
        return found.index_put((self.rows,), 1 / sample.weights.clamp(min=1))

    def sample(self, size: int | None = None) -> Sample:
        """The rows with their labels, design weights and strata."""
        ones = torch.ones(len(self), dtype=torch.float64)
        if not self.queries or self.draw is Draw.DETERMINISTIC:
            return replace(Sample.weighted(self.rows, self.labels, ones), random=not self.queries)
        if self.draw is not Draw.STEPWISE:
            strata = [
                0 * one.require_rows() if one.strata is None else 1 + one.strata for one in self.queries
            ]
            return Sample.weighted(
                self.rows, self.labels, 1 / self.inclusion(size)[self.rows], torch.cat(strata)
            )
        steps = self._steps(self._size(size))
        weights, fixed = (ones.index_put((steps.kept,), part) for part in steps.weights())
        if len(earlier := self.asking(self.queries[: self._before_steps], size or self.size)):
            # The single draws are a further wave, whose estimate is blended with that of the earlier rows.
            before = earlier.inclusion()[self.rows]
            fresh = Wave.planning(ones, before, max(len(steps.rows), 1) / max(steps.size, 1)).fresh
            weights, fixed = weights * fresh, fixed * fresh
            old = slice(len(earlier))
            weights[old], fixed[old] = weights[old] + (1 - fresh[old]) / before[old], 1
        return Sample(self.rows, self.labels, weights.maximum(fixed), fixed, 0 * self.rows)

    def steps(self, matters: Tensor | None = None, size: int | None = None) -> Steps:
        """A uniform or stepwise draw as single draws, among the rows of the mask `matters`.

        Rows that were in hand before it began count for themselves alone.
        """
        start = self._before_steps
        aside, drawn = self._join([one.require_rows() for one in self.queries[:start]]), self.queries[start:]
        if matters is None or any(query.stage for query in drawn):  # a summary is of all rows in play
            first = drawn[0].probabilities if drawn else None
            matters = torch.ones(self._size(size), dtype=torch.bool) if first is None else first > 0
        asked = [(aside, None), *((one.require_rows(), one.stage or one.probabilities) for one in drawn)]
        return Steps(asked, matters.index_fill(0, aside, False))

    def head(self, count: int) -> Self:
        """As it was after `count` labels, none of them waiting. An inclusion query must not be cut."""
        queries, room = [], count
        for query in self.queries:
            if room > 0:
                queries.append(query.head(room))
                room -= len(query)
        labels = self.labels[(*(slice(None) for _ in self.shape), slice(count))]
        return replace(
            self, queries=tuple(queries), answers=(labels,), waiting=None, _count=min(count, len(self))
        )

    def filled(self, labels: Labels) -> Self:
        """With `labels` for the rows that are waiting."""
        assert self.waiting is not None
        order = self.waiting.long().argsort(stable=True).argsort()
        return replace(self, answers=(take(join([self.labels, labels]), order),), waiting=None)

    def answered(self) -> Self:
        """The rows that have labels, as if within each query it were pure chance which those are."""
        if self.waiting is None:
            return self
        masks = (~self.waiting).split([len(query) for query in self.queries])
        queries = [query.where(mask) for query, mask in zip(self.queries, masks, strict=True) if mask.any()]
        if queries and self.draw is Draw.INCLUSION:
            rows = self.rows[~self.waiting]
            inclusion = calibrated(answered_inclusion(self._waves(), ~self.waiting), rows)
            queries = [Query(rows, probabilities=inclusion, draw=Draw.INCLUSION)]
        return replace(self.asking(queries, self.size), answers=self.answers)

    def moved(self, places: Tensor) -> Self:
        """On another pool, given where each of its rows is in this one, or -1.

        Rows that it lacks drop out, and rows that it adds had no chance of being drawn.
        """
        # Added rows all go to one extra place at the end.
        shared, now = np.count_nonzero(places.numpy() >= 0), torch.full((self._size() + 1,), -1)
        now.numpy()[places.numpy()] = np.arange(len(places))

        @cache  # queries share their probabilities
        def move(column: Tensor) -> Tensor:
            return gather(column, places).masked_fill_(places < 0, 0)

        # Single draws need a probability for every row, which added rows did not have and summaries lack.
        whole = shared == len(places) and not any(query.stage for query in self.queries)
        queries: list[Query] = []
        for query in self.queries if whole else self._with_inclusion():
            rows, strata = now[query.require_rows()], query.strata if shared == self.size else None
            rows = rows[rows >= 0]
            if queries and not len(rows) and query.draw is Draw.INCLUSION:  # its probabilities still count
                rows, strata = queries.pop().require_rows(), None
            if len(rows):
                state = {PLANNED: move(query.state[PLANNED])} if PLANNED in query.state else {}
                table = None if query.probabilities is None else move(query.probabilities)
                queries.append(Query(rows, None, table, state, query.draw, strata))
        kept = now[self.rows] >= 0
        waiting = None if self.waiting is None or not self.waiting[kept].any() else self.waiting[kept]
        answered = kept if self.waiting is None else kept[~self.waiting]
        answers = (take(self.labels, answered),) if self.answers else ()
        return replace(self.asking(queries, len(places)), answers=answers, waiting=waiting)

    def within(self, members: Tensor) -> Self:
        """The history of a group, given its sorted rows. Its weights add up to the group's size."""
        found = self.moved(members)
        if not found.queries or found.draw is not Draw.INCLUSION or len(members) == self.size:
            return found
        last = replace(found.queries[-1], probabilities=calibrated(found.inclusion(), found.rows))
        return replace(found, queries=(*found.queries[:-1], last))

    def _steps(self, size: int) -> Steps:
        return self._own_steps if size == self.size else self.steps(size=size)

    @cached_property
    def _own_steps(self) -> Steps:
        """Kept, since each pair of a comparison reads them."""
        return self.steps()

    @property
    def _before_steps(self) -> int:
        """How many queries come before the last run of single draws."""
        return max((n for n, one in enumerate(self.queries, 1) if one.draw is Draw.INCLUSION), default=0)

    def _with_inclusion(self) -> Iterator[Query]:
        """The queries, with each run of single draws as one query that states inclusion probabilities."""
        start = 0
        for count, query in enumerate(self.queries, start=1):
            following = self.queries[count : count + 1]
            if not (query.draw.one_by_one and following and following[0].draw.one_by_one):
                so_far = self.asking(self.queries[:count], self.size)
                merged = Query(so_far.rows[start:], None, so_far.inclusion(), query.state, Draw.INCLUSION)
                yield merged if query.draw.one_by_one else query
                start = len(so_far)

    def _waves(self) -> Iterator[tuple[Tensor, Tensor]]:
        """The rows and their probabilities after each query, from the last before any waiting row."""
        assert self.waiting is not None
        ends = torch.tensor([len(query) for query in self.queries]).cumsum(0)
        for count in range(max(int((ends <= self.waiting.nonzero()[0]).sum()), 1), len(ends) + 1):
            so_far = self.asking(self.queries[:count], self.size)
            yield so_far.rows, so_far.inclusion()

    def _size(self, given: int | None = None) -> int:
        if (size := given or self.size) is None:
            raise InputError("this history does not know its pool's size, so pass that")
        return size

    def _join(self, blocks: list[Labels]) -> Labels:
        if not blocks:
            return torch.empty(*self.shape, 0, dtype=torch.int64, device="cpu")
        return join(blocks, len(self.shape))
