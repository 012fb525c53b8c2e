"""Algorithm 1 of Mussmann and Dasgupta (2022)."""

import math

import torch
from torch import Tensor

from alframe.core import History, Query, Sphere, Task
from alframe.errors import InputError, check_whole
from alframe.learners.logistic import fit_logistic
from alframe.learners.online import OUTCOMES, latest_weights
from alframe.stats.sphere import onto_boundary, project
from alframe.strategies.rounds import InRounds
from alframe.tensors import check_positive


class BoundarySGD(InRounds):
    """Fits half the budget of random points, then takes one projected gradient step for each label of a
    point on the current boundary. Its classifier is the last iterate.

    Args:
        budget: the n of the paper. Past it, the steps simply go on.
        convexity: the c in lambda = radius^2 / (c (dim - 1)). The paper prints 12, and its appendix uses 6.
        cone: how far the weights may turn, in radians. The paper's experiments use pi / 4; "theory" is the
            min(pi / 4, 1 / (3 |w_1| radius)) of its proofs.
    """

    domains = (Sphere,)
    batched = True

    def __init__(self, budget: int, convexity: float = 12.0, cone: float | str = math.pi / 4) -> None:
        check_positive(convexity, "convexity")
        if cone != "theory" and not (isinstance(cone, int | float) and 0 < cone <= math.pi / 2):
            raise InputError(f"cone must be 'theory' or an angle above 0 and at most pi / 2, not {cone!r}")
        self.budget, self.convexity, self.cone = check_whole(budget, "budget", 2), convexity, cone

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        sphere, initial = task.sphere, self.budget // 2
        if not history:
            return Query(points=sphere.sample((*history.shape, initial), generator))
        weights = latest_weights(history)
        if weights is None:
            weights = centre = 2 / 3 * fit_logistic(history.points, history.labels)
            cone = self._half_angle(centre, sphere.radius)
        else:
            centre, cone = history.state["centre"], history.state["cone"]
        point = onto_boundary(sphere.sample((*history.shape, 1), generator), weights, sphere.radius)
        rate = self.convexity * (sphere.dim - 1) / (sphere.radius**2 * (len(history) - initial + 1))
        step = rate / 2 * point.squeeze(-2)  # on the boundary, the gradient is -y x / 2
        outcomes = project(torch.stack([weights - step, weights + step]), centre, cone)
        return Query(points=point, state={OUTCOMES: outcomes, "centre": centre, "cone": cone})

    def _half_angle(self, centre: Tensor, radius: float) -> Tensor:
        if self.cone == "theory":
            return (1 / (3 * radius * centre.norm(dim=-1, keepdim=True))).clamp(max=math.pi / 4)
        return centre.new_tensor(self.cone)
