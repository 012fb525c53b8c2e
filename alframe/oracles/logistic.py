"""The logistic label model."""

from typing import Any

import torch
from torch import Tensor

from alframe.core import Oracle, Query
from alframe.errors import InputError
from alframe.randomness import make_generator, uniform
from alframe.tensors import as_floats

# Apart from the loop's streams, which are numbered by one position, so that both may be given the same seed.
STREAM = (0, 1)


class LogisticOracle(Oracle):
    """Answers class 1 with probability sigmoid(weights . x), and otherwise class 0, afresh each time.

    Args:
        weights: the (d,) true weights.
        features: the pool's (N, d) points, where the strategy asks for rows.
    """

    batched = True

    def __init__(self, weights: Any, seed: int = 0, features: Any = None) -> None:
        self._weights = as_floats(weights, "weights").cpu().double()
        self._features = None if features is None else as_floats(features, "features").cpu()
        self._generator = make_generator(seed, *STREAM)

    def label(self, query: Query) -> Tensor:
        if query.points is None and self._features is not None:
            points = self._features[query.require_rows()]
        elif query.points is None:
            raise InputError("the strategy picks pool rows, so LogisticOracle needs the pool's features=")
        else:
            points = query.points.cpu()
        if self._weights.shape != points.shape[-1:]:
            raise InputError(
                f"weights must have shape ({points.shape[-1]},), not {tuple(self._weights.shape)}"
            )
        # Label by label, so that the noise is the same however the queries are cut.
        noise = uniform(self._generator, len(query), *query.shape[:-1]).movedim(0, -1)
        return (noise < torch.sigmoid(points.double() @ self._weights)).long()
