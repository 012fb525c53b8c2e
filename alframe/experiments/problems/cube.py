"""The synthetic cases of Xu, Yu and Sra (2019), sections 3.1, 3.3 and 3.4."""

import math

import torch
from torch import Tensor

from alframe.core import Pool
from alframe.errors import InputError, check_whole, choose
from alframe.experiments.problems.base import Instance
from alframe.experiments.problems.evaluation import EvaluationProblem
from alframe.randomness import uniform

CASES = ("regression", "full", "half_zero", "compressed", "shifted", "rescaled")


class Cube(EvaluationProblem):
    """Uniform points in a cube, drawn afresh for each replicate.

    In case "regression" the loss is a linear model's squared error. In the others it is |x| / sqrt(dim),
    after half of x is scaled by 0 or by `alpha`, or all of it is moved to mean 0 or scaled to variance 1.
    """

    varies = True

    def __init__(self, case: str, dim: int, size: int, alpha: float, device: str) -> None:
        choose(dict.fromkeys(CASES), case, "problem.case")
        super().__init__(size, "mse" if case == "regression" else "mae", device)
        if not isinstance(alpha, int | float) or not 0 <= alpha <= 1:
            raise InputError(f"problem.alpha must lie between 0 and 1, not {alpha!r}")
        self.case, self.dim, self.alpha = case, check_whole(dim, "problem.dim"), alpha

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        points = self._points(generator)
        if self.case == "regression":
            slope, train = uniform(generator, self.dim), self._points(generator)
            fit = torch.linalg.lstsq(train, _response(train, slope)[:, None], driver="gelsd").solution[:, 0]
            predictions, labels = points @ fit, _response(points, slope)
        else:
            # The norm is the absolute error of a model that always says zero.
            labels = points.norm(dim=1) / math.sqrt(self.dim)
            predictions = torch.zeros_like(labels)
        pool = Pool(predictions=predictions, features=points.float())
        return self.labelled(pool, labels.numpy())

    def _points(self, generator: torch.Generator) -> Tensor:
        points = 1 - uniform(generator, self.size, self.dim)  # never 0, whose logarithm a response takes
        match self.case:
            case "half_zero":
                points[:, self.dim // 2 :] = 0
            case "compressed":
                points[:, self.dim // 2 :] *= self.alpha
            case "shifted":
                points -= 0.5
            case "rescaled":
                points *= math.sqrt(12)
        return points


def _response(points: Tensor, slope: Tensor) -> Tensor:
    return points @ slope + (2 * points).log().mean(1)
