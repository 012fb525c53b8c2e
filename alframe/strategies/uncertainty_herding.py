"""Uncertainty herding (Bae, Oliveira and Sutherland)."""

from contextlib import suppress

import torch
from torch import Tensor

from alframe.core import History, Pool, Query, Task
from alframe.errors import InputError
from alframe.kernels.coverage import TARGETS, cover
from alframe.learners import Classifier, Inputs
from alframe.learners.base import learnable_inputs, refit
from alframe.strategies.refitting import Refitting, shuffled_unasked

TRUSTED_LABELS = 50  # with so many, a row weighs 1 - margin; scripts/bench_learning.py measures it
WIDEST_INPUT = 4096  # a row's numbers; wider inputs would fill the memory


class UncertaintyHerding(Refitting):
    """Covers the pool with a kernel, each row weighted by (1 - margin)^(labels / 50).

    It starts as `MaxHerding`, and nears margin sampling as labels grow. The kernel is on the pool's features,
    or on its inputs if each is up to 4,096 floats; then the `initial` rows are herded too. For other inputs,
    such as texts, it is on the learner's embeddings, and those rows are random.
    """

    def plan(self, task: Task, history: History, generator: torch.Generator) -> Query:
        inputs, features = learnable_inputs(task), _fixed_features(task.pool)
        if features is None:
            return super().plan(task, history, generator)
        count, weights = self._count(task, history), torch.ones(len(features))
        if len(history.labels.unique()) > 1:
            classifier = refit(self.learner, task, history, generator)
            rows = shuffled_unasked(task, history, generator)[: _scored(count)]
            weights.zero_()[rows] = _uncertainty(classifier.probabilities(inputs[rows]), len(history))
        return Query(cover(features, history.rows, weights, count, generator).cpu())

    def pick(
        self,
        classifier: Classifier,
        candidates: Tensor | Inputs,
        labelled: Tensor | Inputs,
        count: int,
        generator: torch.Generator,
    ) -> Tensor:
        candidates = candidates[torch.arange(min(len(candidates), _scored(count)))]
        probs, embeddings = classifier.probabilities_and_embeddings(candidates)
        features = torch.cat([embeddings, classifier.embeddings(labelled)])
        weights = torch.cat([_uncertainty(probs, len(labelled)), torch.zeros(len(labelled))])
        return cover(features, torch.arange(len(candidates), len(features)), weights, count, generator)


def _scored(count: int) -> int:
    """How many random rows the model sees in a round: a few times as many as are then sampled from them."""
    return max(3 * TARGETS, 100 * count)


def _uncertainty(probs: Tensor, labels: int) -> Tensor:
    first, second = probs.topk(2).values.unbind(1)
    return (1 - first + second).clamp(min=0).float() ** (labels / TRUSTED_LABELS)


def _fixed_features(pool: Pool) -> Tensor | None:
    """With few labels these tell more than a model's embeddings do."""
    if pool.features is not None or pool.inputs is None:
        return pool.features
    with suppress(InputError):  # that they are no table of numbers
        row = pool.inputs[torch.tensor([0])].flattened()
        if row.is_floating_point() and row.numel() <= WIDEST_INPUT:
            return pool.require_features()
    return None
