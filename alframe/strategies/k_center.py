"""The greedy core-set (Sener and Savarese 2018)."""

import torch
from torch import Tensor

from alframe.learners import Classifier, Inputs
from alframe.strategies.refitting import Refitting
from alframe.tensors import row_blocks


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
        points, centres = (classifier.embeddings(part).double() for part in (candidates, labelled))
        squares = points.square().sum(1)
        blocks = row_blocks(len(centres), points)
        gaps = torch.cat([torch.cdist(block, centres).amin(1) for (block,) in blocks]).square()
        picks = []
        for _ in range(count):
            picks.append(last := int(gaps.argmax()))
            gaps = gaps.minimum(squares + squares[last] - 2 * (points @ points[last]))
            gaps[last] = -torch.inf
        return torch.tensor(picks)
