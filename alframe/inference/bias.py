"""The bias that small cells, such as rare classes, give a formula. Replicates do not see it."""

import torch
from torch import Tensor

from alframe.data import Pool, Sample
from alframe.metrics import Metric
from alframe.randomness import make_generator, uniform
from alframe.sampling.waves import systematic
from alframe.surrogates import Surrogate

LABELLINGS = 32
STAND_INS = 4096  # the least number of rows that stand for the unlabelled ones; their noise averages out
HALF_SAMPLES = 64


def simulated_values(metric: Metric, pool: Pool, sample: Sample, surrogate: Surrogate) -> Tensor | None:
    """(2, L) the formula on the sample's rows and on the pool, under labels from the fitted surrogate.

    None if the surrogate has no model of labels.
    """
    generator = make_generator(0)
    if surrogate.sample_labels(generator, sample.rows[:1]) is None:
        return None
    order = torch.from_numpy(surrogate.ranks.order)
    others = order[torch.ones(len(pool), dtype=torch.bool).index_fill_(0, sample.rows, False)[order]]
    count = min(len(others), max(STAND_INS, 8 * len(sample), 40 * len(pool.classes or ())))
    stand_ins = others[
        systematic(torch.full((len(others),), count / len(others), dtype=torch.float64), count, 0.5)
    ]
    rows = torch.cat([sample.rows, stand_ins])
    weights = torch.cat(
        [torch.ones_like(sample.weights), sample.weights.new_full((count,), len(others) / count)]
    )
    simulated = surrogate.fit(sample).sample_labels(generator, rows, LABELLINGS)
    assert simulated is not None
    certain = (sample.free == 0).nonzero()[:, 0]
    simulated[:, certain] = sample.labels[certain]
    both = torch.stack([torch.cat([sample.weights, weights.new_zeros(count)]), weights])
    return metric.under_labellings(pool, rows, simulated, both)


def half_sample_moves(metric: Metric, pool: Pool, sample: Sample) -> Tensor:
    """How far the formula moves on each of some parts of the sample that have twice its variance."""
    kept = sample.weights / (sample.weights + sample.free)
    draws = uniform(make_generator(0), HALF_SAMPLES // 2, len(sample))
    halves = (torch.cat([draws, 1 - draws]) < kept) * (sample.weights / kept)
    weights = torch.cat([sample.weights[None], halves[halves.any(1)]])
    values = metric.reduce(metric.statistics(pool, sample.rows, sample.labels), weights)
    return (values[1:] - values[0])[values[1:].isfinite()]
