"""Strategies that choose a whole round of labels at once, however few are asked for."""

from abc import abstractmethod

import torch

from alframe.core import History, Query, QueryStrategy, Task


class InRounds(QueryStrategy):
    """Hands out each planned round piece by piece, so that stopping and resuming changes no pick."""

    @abstractmethod
    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        """The next round, of any size. Called only when the last one is used up."""

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        state, axis = dict(history.state), len(history.shape)
        if not state or not state["rest"].shape[axis]:
            planned = self.plan(task, history, generator)
            rest = planned.require_rows() if planned.points is None else planned.points
            state = {**planned.state, "rest": rest}
        asked, state["rest"] = state["rest"].tensor_split([count], dim=axis)
        return Query(points=asked, state=state) if asked.is_floating_point() else Query(asked, state=state)


def round_size(batch_size: int | None, labels: int) -> int:
    """By default a tenth of the labels so far, so that n labels need about 10 log(n) fits."""
    return batch_size or max(1, labels // 10)
