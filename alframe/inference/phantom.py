"""Extreme labels: for the phantom row, which stands for whatever no label has met, and for pending rows."""

from typing import NamedTuple

import torch
from torch import Tensor

from alframe.data import Classes, LabelSpace, Pool, Quantities, Sample
from alframe.data.labels import TRIED_CLASSES
from alframe.data.pool import unequal_predictions
from alframe.data.sample import Labels, join, take
from alframe.metrics import Metric

TRIALS = 192  # pairs of a row and a label that are tried for the phantom
TAIL_POINTS = 20  # quantiles that stand for the tail of an unbounded label


class Phantom(NamedTuple):
    """Rows under other labels. The first half lower the metric, and the second raise it.

    Attributes:
        rows: (2 J,) of the pool.
        places: (2 J,) of the sampled rows whose weights they take, which as a rule are the same rows.
        free: (2 J,) the weight for which each could stand.
    """

    rows: Tensor
    places: Tensor
    labels: Labels
    free: Tensor


def extremes(metric: Metric, pool: Pool, rows: Tensor, space: LabelSpace) -> list[Labels]:
    """Blocks of labels for `rows`, among which are each one's best and worst for the metric."""
    if not metric.scores_model:
        return space.extremes(torch.zeros(len(rows), dtype=torch.float64))
    first, *others = metric.models[:2] or [pool]
    options = space.extremes(take(first.predictions, rows))
    options += [space.extremes(take(other.predictions, rows))[0] for other in others]
    if isinstance(space, Classes) and len(space.names or ()) > TRIED_CLASSES + 1:  # it did not try them all
        options += [] if pool.probs is None else [pool.probs[rows].argmin(1)]
        options += [] if (positive := metric.positive(pool)) is None else [torch.full_like(rows, positive)]
    return options


def trial(
    metric: Metric, pool: Pool, sample: Sample, rows: Tensor, labels: Labels, weights: Tensor
) -> Tensor:
    """(m,) the metric on the sample and one more row, for each of m `rows` with their labels and weights."""
    values = []
    for block in torch.arange(len(rows)).split(2 * TRIALS):
        statistics = metric.statistics(
            pool, torch.cat([sample.rows, rows[block]]), join([sample.labels, take(labels, block)])
        )
        tried = torch.cat([sample.weights[:, None].expand(-1, len(block)), weights[block].diag()]).T
        values.append(metric.reduce(statistics, tried))
    return torch.cat(values)


def phantom(
    metric: Metric, pool: Pool, sample: Sample, score: Tensor, control: Tensor, worst: bool
) -> Phantom:
    """The row and label that lower the metric most, and those that raise it most, by a trial of a few.

    Args:
        score: (n,) along which to spread the rows that are tried.
        control: (n,) what is taken off each row's influence.
        worst: whether an unbounded label is as far out as it could be, and not as far as its tail suggests.
    """
    space, predictions = metric.space(pool), pool.predictions if metric.scores_model else None
    quantiles = (
        [1.0] if worst or space.bounded else (torch.arange(TAIL_POINTS).add(0.5) / TAIL_POINTS).tolist()
    )
    drawn = sample.subset(sample.free > 0)  # a certain row may have been picked for its label
    spaces = [space.limited(predictions, drawn.rows, drawn.labels, quantile) for quantile in quantiles]
    free, middle = sample.free, spaces[len(spaces) // 2]
    if sample.clusters is not None:  # a whole cluster may go bad
        free = sample.clusters.bincount(free)[sample.clusters]
    count = TRIALS // len(extremes(metric, pool, sample.rows[:1], middle))
    rows, places = _candidates(metric, pool, sample, free, score, count)
    options = extremes(metric, pool, rows, middle)
    tried, places = rows.repeat(len(options)), places.repeat(len(options))
    values = trial(metric, pool, sample, tried, join(options), free[places])
    values -= (sample.weights @ control + free[places] * control[places]) / (
        sample.weights.sum() + free[places]
    )
    picks = torch.stack([values.nan_to_num(torch.inf).argmin(), values.nan_to_num(-torch.inf).argmax()])
    labels = [take(join(extremes(metric, pool, rows, one)), picks) for one in spaces]
    order, picks = torch.arange(2 * len(spaces)).view(-1, 2).T.flatten(), picks.repeat_interleave(len(spaces))
    return Phantom(tried[picks], places[picks], take(join(labels), order), free[places[picks]])


def worst_case_labels(metric: Metric, pool: Pool, sample: Sample, rows: Tensor) -> list[Labels]:
    """Labels for pending `rows` that make the metric least and greatest; none if nothing bounds them."""
    if not (space := metric.space(pool)).finite:
        return []
    space = space.limited(pool.predictions if metric.scores_model else None, sample.rows, sample.labels, 1)
    options = extremes(metric, pool, rows, space)
    weights = sample.weights.mean().expand(len(options) * len(rows))
    values = trial(metric, pool, sample, rows.repeat(len(options)), join(options), weights).view(
        len(options), -1
    )
    picks = [values.nan_to_num(torch.inf).argmin(0), values.nan_to_num(-torch.inf).argmax(0)]
    if not metric.linear and metric.scores_model:
        # A trial holds only for one row at a time, so the model's being always and never right are tried too.
        picks += [0 * picks[0], 1 + values[1:].nan_to_num(torch.inf).argmin(0)]
    distinct = torch.stack(picks).unique(dim=0)
    return [take(join(options), pick * len(rows) + torch.arange(len(rows))) for pick in distinct]


def _candidates(
    metric: Metric, pool: Pool, sample: Sample, free: Tensor, score: Tensor, count: int
) -> tuple[Tensor, Tensor]:
    """The rows to try, and the places in the sample whose weights they take."""
    places, models = _spread(free, score, count), metric.models[:2] or [pool]
    if len(models) > 1:  # however few they are, the rows on which two models differ move their gap most
        apart = torch.as_tensor(unequal_predictions(*models))[sample.rows].reshape(len(sample), -1).any(1)
        places = torch.cat([places, _spread(free * apart, score, count // 2)]).unique()
    if not (metric.scores_model and isinstance(metric.space(pool), Quantities)):
        return sample.rows[places], places
    # A wild prediction is known to be there, whether or not it was drawn.
    wild = torch.stack(
        [end for model in models for end in (model.predictions.argmin(), model.predictions.argmax())]
    )
    wild = wild[~torch.isin(wild, sample.rows)]
    return torch.cat([sample.rows[places], wild]), torch.cat([places, free.argmax().expand(len(wild))])


def _spread(free: Tensor, score: Tensor, count: int) -> Tensor:
    """About `count` places with free weight: the ends of the score, and the heaviest in each part between."""
    order = score.argsort(stable=True)
    order = order[free[order] > 0]
    if len(order) <= (count := max(count, 8)):
        return order
    parts = torch.arange(len(order)) * count // len(order)
    heaviest = order[(parts * 2 - free[order] / free.max()).argsort(stable=True)]
    return torch.cat([heaviest[torch.searchsorted(parts, torch.arange(count))], order[[0, -1]]]).unique()
