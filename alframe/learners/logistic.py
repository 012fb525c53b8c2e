"""Logistic regression by Newton's method, for all replicates at once."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, one_hot, pad

from alframe.learners.base import Classifier, Learner
from alframe.models.inputs import Inputs, as_matrix
from alframe.tensors import check_positive

RIDGE = 1e-6
MOST_STEPS = 100
MOST_HALVINGS = 40
# Newton's decrement is the squared distance to the optimum in standard errors, and the last step squares it.
DECREMENT = 1e-8


def fit_logistic(
    inputs: Tensor, labels: Tensor, ridge: Tensor | float = RIDGE, start: Tensor | None = None
) -> Tensor:
    """(..., d) float64 weights of greatest likelihood for (..., n, d) `inputs` and (..., n) labels 0 or 1.

    The penalty is ridge / 2 times |weights|^2 times the inputs' mean squared length, so their unit does not
    matter. It keeps the weights finite on separable data, where the likelihood alone has no maximum.
    """
    # Batched products are quickest with the long axis last, and with one buffer for every step.
    signed = inputs.mT.contiguous().double() * (2 * labels.to(inputs.device) - 1).unsqueeze(-2)
    weighted = torch.empty_like(signed)
    dim, count = signed.shape[-2:]
    penalty = (ridge / count * torch.linalg.matrix_norm(signed) ** 2).clamp(min=1e-100).unsqueeze(-1)

    def assess(weights: Tensor) -> tuple[Tensor, Tensor]:
        margins = (weights.unsqueeze(-2) @ signed).squeeze(-2)
        return margins, (penalty * weights**2).sum(-1) / 2 - logsigmoid(margins).sum(-1)

    weights = signed.new_zeros(*signed.shape[:-2], dim) if start is None else start
    margins, loss = assess(weights)
    for _ in range(MOST_STEPS):
        miss = torch.sigmoid(-margins).unsqueeze(-2)
        descent = (miss @ signed.mT).squeeze(-2) - penalty * weights
        hessian = torch.mul(signed, miss * (1 - miss), out=weighted) @ signed.mT
        hessian.diagonal(dim1=-2, dim2=-1).add_(penalty)
        step = torch.linalg.solve(hessian, descent)
        unsettled = (step * descent).sum(-1) > DECREMENT * loss.clamp(max=1)
        if not unsettled.any():
            return weights + step
        for _ in range(MOST_HALVINGS):
            margins, new_loss = assess(weights + step)
            if not (overshot := unsettled & (new_loss > loss)).any():
                break
            step = torch.where(overshot.unsqueeze(-1), step / 2, step)
        weights, loss = weights + step, new_loss
    return weights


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
