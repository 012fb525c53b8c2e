"""The baseline for choosing a classifier."""

import math

import torch

from alframe.core import History, Query, QueryStrategy, Task
from alframe.errors import InputError
from alframe.stats.ranks import shuffled_argsort
from alframe.strategies.contenders import rivals
from alframe.surrogates.votes import Votes


class ModelPicker(QueryStrategy):
    """One row at a time, whose label most lowers the entropy of which model is best (Karimi et al. 2021).

    Its pick is the model that gets most of those rows right. It gives no bound.

    Args:
        epsilon: each right answer multiplies a model's weight by (1 - epsilon) / epsilon.
    """

    def __init__(self, epsilon: float = 0.46) -> None:
        if not (isinstance(epsilon, float) and 0 < epsilon < 0.5):
            raise InputError(f"epsilon must lie between 0 and 0.5, not {epsilon!r}")
        self.gain = (1 - epsilon) / epsilon

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        if not Votes.serves(metric := rivals(task, self)):
            raise InputError(
                "ModelPicker is for the error or accuracy of classifiers: use strategy 'contenders'"
            )
        said = torch.stack([model.predictions for model in metric.models], 1)
        said, right = said - said.min(), (said[history.rows] == history.labels[:, None]).sum(0)
        weights = (right.double() * math.log(self.gain)).softmax(0)
        terms, empty = weights.xlogy(weights), weights.new_zeros(len(said), int(said.max()) + 1)
        mass, term = (empty.scatter_add(1, said, one.expand_as(said)) for one in (weights, terms))
        # The entropy after each class, all of which are taken to be equally likely.
        total = 1 + (self.gain - 1) * mass
        after = terms.sum() + (self.gain - 1) * term + self.gain * math.log(self.gain) * mass
        entropy = (
            (total.log() - after / total).mean(1).where(task.surrogate.matters, math.log(len(weights)) + 1)
        )
        return Query(shuffled_argsort(entropy.where(history.unasked(len(said)), math.inf), generator)[:1])
