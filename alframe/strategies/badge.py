"""Batch active learning by diverse gradient embeddings (Ash et al. 2020)."""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from alframe.learners import Classifier, Inputs
from alframe.strategies.refitting import Refitting
from alframe.tensors import float_type, products_with


class Badge(Refitting):
    """Seeds k-means++ on the last layer's gradients, were each prediction the label.

    Long gradients belong to uncertain rows, and the seeding keeps a batch diverse. A gradient is the outer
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
        embeddings = embeddings.to(float_type(embeddings))
        residuals = (probs - one_hot(probs.argmax(1), probs.shape[1])).to(embeddings)
        squares = residuals.square().sum(1) * embeddings.square().sum(1)
        draws = torch.randint(2**62, (count - 1, 1), generator=generator).to(embeddings.device)
        picks, nearest = [squares.argmax(0, keepdim=True)], torch.full_like(squares, torch.inf)
        unpicked = torch.ones_like(squares, dtype=torch.int64)
        for draw in draws:  # the picks stay tensors, so the host never waits for the device
            last = picks[-1]
            products = products_with(residuals, last) * products_with(embeddings, last)
            nearest = nearest.minimum((squares + squares[last] - 2 * products).clamp(min=0))
            # Whole numbers add up exactly on any device. The 1 is for when only copies of picks are left.
            weights = ((nearest / nearest.max()).nan_to_num(0) * 2**30).long() + 1
            ends = (weights * unpicked.index_fill_(0, last, 0)).cumsum(0)
            picks.append(torch.searchsorted(ends, draw % ends[-1], right=True))
        return torch.cat(picks)
