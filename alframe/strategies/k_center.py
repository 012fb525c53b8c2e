"""The greedy core-set (Sener and Savarese 2018)."""

import torch
from torch import Tensor

from alframe.learners import Classifier, Inputs
from alframe.strategies.refitting import Refitting
from alframe.tensors import float_type, products_with, row_blocks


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
        points, centres = (classifier.embeddings(part) for part in (candidates, labelled))
        origin = centres.to(float_type(centres)).mean(0)  # expanding a square cancels far from the origin
        points, centres = points - origin, centres - origin
        squares = points.square().sum(1)
        blocks = row_blocks(len(centres), points)
        gaps = torch.cat([torch.cdist(block, centres).amin(1) for (block,) in blocks]).square()
        picks = []
        for _ in range(count):  # the picks stay tensors, so the host never waits for the device
            picks.append(last := gaps.argmax(0, keepdim=True))
            gaps = gaps.minimum(squares + squares[last] - 2 * products_with(points, last))
            gaps.index_fill_(0, last, -torch.inf)
        return torch.cat(picks)
