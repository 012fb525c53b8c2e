"""Boundary sampling with a full refit after each batch."""

import torch

from alframe.core import History, Query, Sphere, Task
from alframe.errors import check_whole
from alframe.learners.logistic import fit_logistic
from alframe.stats.sphere import onto_boundary
from alframe.strategies.rounds import InRounds, round_size


class BoundaryRefit(InRounds):
    """Labels batches of points on the boundary of a logistic fit to all the labels so far."""

    domains = (Sphere,)
    batched = True

    def __init__(self, batch_size: int | None = None, initial: int | None = None) -> None:
        self.batch_size = None if batch_size is None else check_whole(batch_size, "batch_size")
        self.initial = None if initial is None else check_whole(initial, "initial")

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        sphere = task.sphere
        if not history:
            return Query(points=sphere.sample((*history.shape, self.initial or 5 * sphere.dim), generator))
        weights = fit_logistic(history.points, history.labels, 1e-2, history.state.get("weights"))
        points = sphere.sample((*history.shape, round_size(self.batch_size, len(history))), generator)
        return Query(points=onto_boundary(points, weights, sphere.radius), state={"weights": weights})
