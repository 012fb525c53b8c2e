"""How far the intervals of many models' differences must be stretched, for all to hold together."""

import numpy as np
import torch
from torch import Tensor

from alframe.data import Sample
from alframe.inference.interval import FEWER, REPLICATES, ROUNDING, central
from alframe.metrics.gap import Gap


def replicate_scores(metric: Gap, sample: Sample, count: int | None = None) -> tuple[Tensor, Tensor]:
    """Each model's metric on the sample, (M,), and on the same replicates, (B, M). Greater is better."""
    own = metric.metric
    count = count or (2 * REPLICATES if own.smooth and len(sample) <= 2000 else FEWER)
    weights = torch.cat([sample.weights[None], sample.resample(count, np.random.default_rng(0))])
    found = torch.stack(
        [own.reduce(own.statistics(model, sample.rows, sample.labels), weights) for model in metric.models], 1
    )
    found = -found if own.greater_is_better is False else found
    return found[0], found[1:]


def stretch(errors: Tensor, level: float, risk: float) -> float:
    """The factor on K intervals of one `level`, so that any falls short on one side with chance `risk`.

    It is a quantile of the greatest gap in each replicate, each in units of its own interval (Westfall and
    Young 1993). So copies of a model cost nothing, and a model that is unlike the rest widens no other's.

    Args:
        errors: (B, K) replicates of the K differences, less their values.
    """
    return max(greatest_gap(errors, level, risk, 0.0, 1.0), 1.0)


def greatest_gap(
    errors: Tensor, level: float, risk: float, values: Tensor | float, margins: Tensor | float
) -> float:
    """The upper `risk` point of the greatest of K differences, with intervals up to `values + margins`."""
    errors = errors.nan_to_num(0, 0, 0)
    half_widths = torch.from_numpy(np.quantile(errors.numpy(), (1 + level) / 2, axis=0))
    varies = half_widths > ROUNDING
    if not varies.any():
        return 0.0
    return central((values + margins * errors / half_widths)[:, varies].amax(1).numpy(), 1 - 2 * risk)[1]
