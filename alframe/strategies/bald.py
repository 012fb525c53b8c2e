"""Bayesian active learning by disagreement (Houlsby et al. 2011), by dropout (Gal et al. 2017)."""

import torch
from torch import Tensor
from torch.special import entr

from alframe.errors import InputError, check_whole
from alframe.learners import Classifier, Inputs, Learner
from alframe.strategies.refitting import Refitting

ROWS_AT_ONCE = 2048  # bounds the memory that the samples take


def mutual_information(samples: Tensor) -> Tensor:
    """(m,) the entropy of the mean of (s, m, classes) probabilities, less their mean entropy.

    >>> mutual_information(torch.tensor([[[1.0, 0.0], [0.5, 0.5]], [[0.0, 1.0], [0.5, 0.5]]]))
    tensor([0.6931, 0.0000])
    """
    return entr(samples.mean(0)).sum(-1) - entr(samples).sum(-1).mean(0)


class Bald(Refitting):
    """Labels the rows on which `samples` passes with dropout disagree most."""

    def __init__(
        self, learner: Learner, batch_size: int | None = None, initial: int = 10, samples: int = 20
    ) -> None:
        super().__init__(learner, batch_size, initial)
        self.samples = check_whole(samples, "samples", 2)

    def pick(
        self,
        classifier: Classifier,
        candidates: Tensor | Inputs,
        labelled: Tensor | Inputs,
        count: int,
        generator: torch.Generator,
    ) -> Tensor:
        scores: list[Tensor] = []
        for places in torch.arange(len(candidates)).split(ROWS_AT_ONCE):
            samples = classifier.dropout_samples(candidates[places], self.samples, generator)
            if not scores and len(places) > count and (samples == samples[0]).all():
                raise InputError("bald needs a module with dropout, and every pass of this one is the same")
            scores.append(mutual_information(samples))
        return torch.cat(scores).topk(count).indices
