"""The greedy core-set (Sener and Savarese 2018)."""

import torch
from torch import Tensor

from alframe.kernels.coverage import centred, squared_distances
from alframe.learners import Classifier, Inputs
from alframe.strategies.refitting import Refitting
from alframe.tensors import products_with


class KCenter(Refitting):
    """Labels, one after another, the row whose embedding is farthest from every labelled or picked one."""

    def pick(
        self,
        classifier: Classifier,
        candidates: Tensor | Inputs,
        labelled: Tensor | Inputs,
        count: int,
        generator: torch.Generator,
    ) -> Tensor:
        points, centres = centred(classifier.embeddings(candidates), classifier.embeddings(labelled))
        squares, nearest = points.square().sum(1), squared_distances(points, centres)
        picks = []
        for _ in range(count):  # the picks stay tensors, so the host never waits for the device
            picks.append(last := nearest.argmax(0, keepdim=True))
            nearest = nearest.minimum(squares + squares[last] - 2 * products_with(points, last))
            nearest.index_fill_(0, last, -torch.inf)
        return torch.cat(picks)
