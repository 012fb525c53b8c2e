"""Boundary sampling with a full refit after each batch: Algorithm 1 made efficient."""

import math

import torch

from alframe.core import History, Query, Sphere, Task
from alframe.errors import check_whole
from alframe.learners.logistic import fit_logistic
from alframe.stats.sphere import onto_boundary
from alframe.strategies.rounds import InRounds, round_size

# docs/methods.md says how these were chosen.
SHRINKAGE = 0.1
POWER = 1.75
MOST_RIDGE = 3.0


class BoundaryRefit(InRounds):
    """Labels batches of points on the boundary of a shrunk logistic fit to all the labels so far.

    Points on a boundary say little of the weights' length. A plain fit overrates it, turns too little for
    each label, and so keeps asking beside the true boundary. Here the ridge falls as the fitted length
    grows, which suits any noise level without knowing it. It starts weak, so that clean labels can narrow
    the search quickly.

    Args:
        batch_size: labels between fits; by default, a tenth of the labels so far.
        initial: random labels before the first fit; by default `batch_size`, and at least the dimension.
    """

    domains = (Sphere,)
    batched = True

    def __init__(self, batch_size: int | None = None, initial: int | None = None) -> None:
        self.batch_size = None if batch_size is None else check_whole(batch_size, "batch_size")
        self.initial = None if initial is None else check_whole(initial, "initial")

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        sphere = task.sphere
        if not history:
            initial = self.initial or max(sphere.dim, self.batch_size or 0)
            return Query(points=sphere.sample((*history.shape, initial), generator))
        weights = history.state.get("weights", torch.zeros_like(history.points[..., 0, :]))
        # The ridge lags the fit by one pass, so a batch that is a large share of the labels needs more.
        fresh = 1 - int(history.state.get("fitted", sphere.dim)) / len(history)
        strength = SHRINKAGE * math.sqrt(sphere.dim * len(history))
        for _ in range(max(1, math.ceil(10 * fresh))):
            ridge = strength / (sphere.radius * weights.norm(dim=-1)) ** POWER
            weights = fit_logistic(history.points, history.labels, ridge.clamp(max=MOST_RIDGE), weights)
        points = sphere.sample((*history.shape, round_size(self.batch_size, len(history))), generator)
        state = {"weights": weights, "fitted": torch.tensor(len(history))}
        return Query(points=onto_boundary(points, weights, sphere.radius), state=state)
