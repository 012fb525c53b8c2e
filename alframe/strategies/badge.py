"""Batch active learning by diverse gradient embeddings (Ash et al. 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from alframe.learners import Classifier, Inputs
from alframe.randomness import uniform
from alframe.strategies.refitting import Refitting


class Badge(Refitting):
    """Seeds k-means++ on the last layer's gradients, were each prediction the label.

    Long gradients belong to doubtful rows, and the seeding keeps a batch diverse. A gradient is the outer
    product of a residual and an embedding, so its inner products factorise and it is never formed.
    """

    def pick(
        self,
        classifier: Classifier,
        candidates: Tensor | Inputs,
        labelled: Tensor | Inputs,
        count: int,
        generator: torch.Generator,
    ) -> Tensor:
        probs, embeddings = classifier.probabilities_and_embeddings(candidates)
        residuals, embeddings = probs - one_hot(probs.argmax(1), probs.shape[1]), embeddings.cpu().double()
        squares = residuals.square().sum(1) * embeddings.square().sum(1)
        picks, gaps = [int(squares.argmax())], torch.full_like(squares, torch.inf)
        while len(picks) < count:
            last = picks[-1]
            products = (residuals @ residuals[last]) * (embeddings @ embeddings[last])
            # The floor leaves a chance to copies of a pick, for when nothing else is left.
            gaps = gaps.minimum((squares + squares[last] - 2 * products).clamp(min=1e-100))
            gaps[last] = 0
            ends = gaps.cumsum(0)
            picks.append(int(torch.searchsorted(ends, (1 - uniform(generator)) * ends[-1])))
        return torch.tensor(picks)
