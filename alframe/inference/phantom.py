"""Extreme labels: for the phantom row, which stands for whatever no label has met, and for pending rows."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from alframe.data import Classes, LabelSpace, Pool, Quantities, Sample
from alframe.data.labels import TRIED_CLASSES
from alframe.data.pool import comparable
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
    free: np.ndarray


def extremes(metric: Metric, pool: Pool, rows: Tensor, space: LabelSpace) -> list[Labels]:
    """Blocks of labels for `rows`, among which are each one's best and worst for the metric."""
    if not metric.scores_model:
        return space.extremes(torch.zeros(len(rows), dtype=torch.float64))
    first, *others = metric.models[:2] or [pool]
    options = space.extremes(take(first.predictions, rows))
    options += [space.extremes(take(other.predictions, rows))[0] for other in others]
    if isinstance(space, Classes) and len(space.names or ()) > TRIED_CLASSES + 1:  # it did not try them all
        options += [] if pool.class_scores is None else [pool.class_scores[rows].argmin(1)]
        options += [] if (positive := metric.positive(pool)) is None else [torch.full_like(rows, positive)]
    return options


def trial(
    metric: Metric, pool: Pool, sample: Sample, rows: Tensor, labels: Labels, weights: Tensor
) -> Tensor:
    """(m,) the metric on the sample and one more row, for each of m `rows` with their labels and weights."""
    values = []
    for block in (slice(start, start + 2 * TRIALS) for start in range(0, len(rows), 2 * TRIALS)):
        more = weights.numpy()[block]
        statistics = metric.statistics(
            pool, torch.cat([sample.rows, rows[block]]), join([sample.labels, labels[block]])
        )
        tried = np.vstack(
            [np.broadcast_to(sample.weights.numpy()[:, None], (len(sample), len(more))), np.diag(more)]
        )
        values.append(metric.reduce(statistics, torch.from_numpy(tried).T))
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
    drawn = sample.free > 0  # a certain row may have been picked for its label
    seen = sample.rows[drawn], take(sample.labels, drawn)
    spaces = [space.limited(predictions, *seen, quantile) for quantile in quantiles]
    free, middle = sample.free.numpy(), spaces[len(spaces) // 2]
    if sample.clusters is not None:  # a whole cluster may go bad
        free = np.bincount(sample.clusters, free)[sample.clusters.numpy()]
    count = TRIALS // len(extremes(metric, pool, sample.rows[:1], middle))
    rows, places = _candidates(metric, pool, sample.rows.numpy(), free, score.numpy(), count)
    options = [extremes(metric, pool, rows, one) for one in spaces]
    tried, places = rows.repeat(len(options[0])), np.tile(places, len(options[0]))
    labels = list(map(join, options))
    values = trial(metric, pool, sample, tried, labels[len(spaces) // 2], torch.from_numpy(free[places]))
    weights, guesses = sample.weights.numpy(), control.numpy()
    moved = values.numpy() - (weights @ guesses + (free * guesses)[places]) / (weights.sum() + free[places])
    ends = np.where(np.isnan(moved), np.inf, [moved, -moved]).argmin(1)
    picks, spots = ends.repeat(len(spaces)), (ends[:, None] + len(tried) * np.arange(len(spaces))).ravel()
    return Phantom(
        take(tried, torch.from_numpy(picks)),
        torch.from_numpy(places[picks]),
        take(join(labels), torch.from_numpy(spots)),
        free[places[picks]],
    )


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
    metric: Metric, pool: Pool, rows: np.ndarray, free: np.ndarray, score: np.ndarray, count: int
) -> tuple[Tensor, np.ndarray]:
    """The rows to try, and the places among the sample's `rows` whose weights they take."""
    places, models = _spread(free, score, count), metric.models[:2] or [pool]
    if len(models) > 1:  # however few they are, the rows on which two models differ move their gap most
        first, second = (np.asarray(model.derived(comparable))[rows] for model in models)
        apart = (first != second).reshape(len(rows), -1).any(1)
        places = np.union1d(places, _spread(free * apart, score, count // 2))
    wild = []
    if metric.scores_model and isinstance(metric.space(pool), Quantities):
        # A wild prediction is known to be there, whether or not it was drawn.
        said = [model.predictions.numpy() for model in models]
        wild = [end for one in said for end in (one.argmin(), one.argmax()) if end not in rows]
    tried = np.append(rows[places], np.array(wild, np.int64))
    return torch.from_numpy(tried), np.append(places, np.full(len(wild), free.argmax()))


def _spread(free: np.ndarray, score: np.ndarray, count: int) -> np.ndarray:
    """About `count` places with free weight: the ends of the score, and the heaviest in each part between."""
    order = score.argsort(stable=True)
    order = order[free[order] > 0]
    if len(order) <= (count := max(count, 8)):
        return order
    parts = np.arange(len(order)) * count // len(order)
    heaviest = order[(parts * 2 - free[order] / free.max()).argsort(stable=True)]
    return np.union1d(heaviest[parts.searchsorted(np.arange(count))], order[[0, -1]])
