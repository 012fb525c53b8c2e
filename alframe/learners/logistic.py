"""Logistic regression, for all replicates at once."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, one_hot, pad

from alframe.learners.base import Classifier, Learner
from alframe.models.inputs import Inputs, as_matrix
from alframe.stats.logistic import logistic_mode
from alframe.tensors import check_positive

RIDGE = 1e-6


def fit_logistic(
    inputs: Tensor, labels: Tensor, ridge: Tensor | float = RIDGE, start: Tensor | None = None
) -> Tensor:
    """(..., d) float64 weights of greatest likelihood for (..., n, d) `inputs` and (..., n) labels 0 or 1.

    The penalty is ridge / 2 times |weights|^2 times the inputs' mean squared length, so their unit does not
    matter. It keeps the weights finite on separable data, where the likelihood alone has no maximum.
    """
    inputs = inputs.double()
    ridge = ridge.to(inputs.device) if isinstance(ridge, Tensor) else ridge
    penalty = (
        (ridge / inputs.shape[-2] * torch.linalg.matrix_norm(inputs) ** 2).clamp(min=1e-100).unsqueeze(-1)
    )
    return logistic_mode(inputs, labels.to(inputs), penalty=penalty, start=start).weights


class LogisticLearner(Learner):
    """The logistic maximum-likelihood estimate. With more than two classes, each is fitted against the rest.

    Args:
        ridge: the penalty of `fit_logistic`. The default only keeps the weights finite.
        intercept: whether the boundary may miss the origin.
    """

    batched = True

    def __init__(self, ridge: float = RIDGE, intercept: bool = False) -> None:
        check_positive(ridge, "ridge")
        self.ridge, self.intercept = ridge, intercept

    def fit(
        self, inputs: Tensor | Inputs, labels: Tensor, classes: int, generator: torch.Generator
    ) -> Classifier:
        targets = labels.unsqueeze(-2) if classes == 2 else one_hot(labels, classes).mT
        weights = fit_logistic(self._design(as_matrix(inputs)).unsqueeze(-3), targets, self.ridge)

        def classify(rows: Tensor) -> Tensor:
            logits = (weights @ self._design(rows.to(weights.device)).mT).cpu()
            if classes == 2:
                return torch.cat([-logits, logits], dim=-2).sigmoid_().mT
            return logsigmoid(logits).softmax(-2).mT

        return Classifier(classify)

    def _design(self, inputs: Tensor) -> Tensor:
        return pad(inputs.double(), (0, 1), value=1.0) if self.intercept else inputs.double()
