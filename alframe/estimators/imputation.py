"""Any metric of a classifier, with an interval from many plausible labellings of the unlabelled rows.

The weights alone give no width where no mistake was seen, and know nothing of a class that has not turned up.
"""

import math

import torch
from torch import Tensor

from alframe.core import Estimate, Task
from alframe.data import Sample
from alframe.estimators import caveats
from alframe.estimators.replicates import REPLICATES, bootstrap, replicated, spread
from alframe.randomness import make_generator, uniform
from alframe.surrogates.posterior import Posterior

# So many rows stand in for all the unlabelled ones. Their noise adds a tenth to the variance, or less.
LEAST_ROWS, ROWS_A_LABEL, ROWS_A_CLASS = 2000, 10, 50
EVENTS_AT_ONCE = 2**22
CAUTION = 1.1  # the posterior's Gaussian has too short tails; without this, average precision covers 0.92


def by_imputation(task: Task, sample: Sample) -> Estimate:
    metric, side = task.metric, task.surrogate.side
    imagined, gaps = _imagined(task, sample)
    if imagined.isnan().all():
        return Estimate(math.nan, *metric.bounds, caveats.undefined(metric, "these rows"))
    least, middle, most = spread(imagined, task.level)

    sample = sample.calibrated(side)
    weighted = float(metric.value(task.pool, sample.rows, sample.labels, sample.weights))
    unmet = side is not None and len(side[sample.rows].unique()) < len(side.unique())
    guessed = unmet or math.isnan(weighted)
    value = middle if guessed else metric.blend(weighted, middle)
    # Neither centre is trusted alone: the model may be wrong, and the weighted value far out by chance.
    # Noise in small cells only makes a model look worse, so a weighted value that looks better always counts.
    better = metric.greater_is_better == (weighted > middle)
    shift = weighted - middle if (metric.plug_in or better) and not guessed else 0
    low = middle - CAUTION * (middle - least) + min(shift, 0)
    high = middle + CAUTION * (most - middle) + max(shift, 0)
    if gaps is not None:
        low = min(low, _least_size(gaps, task.level))
    if not metric.smooth and not guessed:
        # It may care which class is true instead, more than the model knows.
        reach, _ = bootstrap(task, sample, value)
        low, high = min(low, value - reach), max(high, value + reach)
    low, high = max(min(low, value), metric.bounds[0]), min(max(high, value), metric.bounds[1])
    notes = caveats.of_labels(task, sample, guessed, high - low)
    assumes = caveats.SCORE_INTERVAL if value == weighted else caveats.SMOOTHED
    return Estimate(value, low, high, assumes, notes)


def _least_size(gaps: Tensor, level: float) -> float:
    """The least sum of sizes that, with the noise of the (B, m) `gaps`, could pass for that of their mean.

    No replicate's own sum is near zero, so their quantile would rule out a calibrated model every time.
    """
    centre, scales = gaps.mean(0), torch.linspace(0, 1, 101, dtype=torch.float64)
    size, sums = centre.abs().sum(), (scales[:, None, None] * centre + (gaps - centre)).abs().sum(-1)
    return float(size * scales.where(sums.quantile((1 + level) / 2, dim=1) >= size, 1).min())


def _imagined(task: Task, sample: Sample) -> tuple[Tensor, Tensor | None]:
    """(B,) the metric, and any gaps, if the unlabelled rows had labels as the refitted surrogate imagines."""
    mistakes, generator = task.surrogate.mistakes, make_generator(0)
    assert mistakes is not None
    posterior = Posterior(mistakes, sample, REPLICATES, generator)
    others, stands_for = _stand_ins(task, sample, generator)
    rows = torch.cat([sample.rows, others])
    weights = torch.cat([stands_for.new_ones(len(sample)), stands_for])
    step, values, gaps = max(1, EVENTS_AT_ONCE // (len(rows) * mistakes.chance.shape[1])), [], []
    for first in range(0, REPLICATES, step):
        labels = mistakes.imagine(
            sample, others, posterior.chances(others, slice(first, first + step)), generator
        )
        labels = torch.cat([sample.labels.expand(len(labels), *sample.labels.shape), labels], dim=1)
        part = rows, labels, weights.expand(len(labels), -1)
        if (terms := task.metric.gaps(task.pool, *part)) is None:
            values.append(replicated(task, *part))
        else:
            values.append(terms.abs().sum(-1))
            gaps.append(terms)
    return torch.cat(values), torch.cat(gaps) if gaps else None


def _stand_ins(task: Task, sample: Sample, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """Unlabelled rows at even steps of their influence along the score, and how many each stands for."""
    classes = 0 if task.surrogate.side is not None or task.pool.multilabel else len(task.pool.classes or ())
    count = max(LEAST_ROWS, ROWS_A_LABEL * len(sample), ROWS_A_CLASS * classes)
    order = task.surrogate.score.argsort(stable=True)
    rows = order[torch.ones(len(order), dtype=torch.bool).index_fill_(0, sample.rows, False)[order]]
    sizes = task.surrogate.loss_std[rows]
    chances = (sizes * (count / sizes.sum())).clamp_(max=1) if count < len(rows) else torch.ones_like(sizes)
    kept = (chances.cumsum(0) + uniform(generator)).floor().diff(prepend=chances.new_zeros(1)) > 0
    return rows[kept], 1 / chances[kept]
