"""Well-specified logistic regression on a sphere, as in Mussmann and Dasgupta (2022)."""

from typing import Any

import torch

from alframe.core import Pool, QueryStrategy, RiskEstimator, Sphere, Task
from alframe.errors import check_whole
from alframe.estimators import SphereError
from alframe.experiments.problems.base import Instance, Problem, check_device
from alframe.learners import LogisticLearner
from alframe.oracles import LogisticOracle
from alframe.randomness import make_generator
from alframe.stats.sphere import bayes_error, cramer_rao_limit
from alframe.tensors import check_positive


class LogisticSphere(Problem):
    """The true weights have length `norm`, the paper's M, and the sphere has radius 1.

    A strategy that cannot make its own points gets a pool of `size` uniform ones.
    """

    oracle = LogisticOracle
    fewest_labels = 2  # Algorithm 1 has two halves

    def __init__(self, dim: int, norm: float, size: int, seed: int, device: str) -> None:
        check_positive(norm, "problem.norm")
        self.sphere, self.norm = Sphere(check_whole(dim, "problem.dim", 2)), norm
        self.size, self.device = check_whole(size, "problem.size"), check_device(device)
        self.weights = norm * self.sphere.sample((), make_generator(seed))

    def domain(self, strategy: QueryStrategy) -> type:
        return Sphere if Sphere in strategy.domains else Pool

    def instance(self, domain: type, generator: torch.Generator) -> Instance:
        truth = bayes_error(self.sphere.dim, self.norm)
        if domain is Sphere:
            return Instance(Task(self.sphere), truth, {"weights": self.weights})
        points = self.sphere.sample((self.size,), generator)
        task = Task(Pool(features=points.to(self.device), classes=[0, 1]))
        return Instance(task, truth, {"weights": self.weights, "features": points})

    def estimator(self, strategy: QueryStrategy) -> RiskEstimator:
        return SphereError(self.weights)

    def footprint(self, budget: int) -> int:
        return self.size + budget * self.sphere.dim

    def for_strategy(self) -> dict[str, Any]:
        return {"learner": LogisticLearner()}

    def for_estimator(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def references(self, instance: Instance, labels: int) -> dict[str, float]:
        return {"limit": cramer_rao_limit(self.sphere.dim, self.norm, labels)}
