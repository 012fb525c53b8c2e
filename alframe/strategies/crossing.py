"""Labels that prove a threshold."""

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.core.history import PLANNED
from alframe.errors import InputError
from alframe.metrics.acceptance import Hits, grid
from alframe.randomness import make_generator, uniform
from alframe.sampling.waves import capped, next_wave, systematic
from alframe.stats.intervals import z_score
from alframe.stats.logistic import logistic_mode
from alframe.stats.ranks import mid_ranks

# scripts/bench_choosing.py measures these.
PILOT = 0.15  # of the budget
SLOPE = 0.8  # of the true log-odds on the model's, before any label, since most models are over-confident
PRIOR_STD = (1.5, 0.5, 0.7)  # of the intercept, that slope, and the slope on the normal score of the rank
NOISE = 0.01  # the share of even the surest rows that is expected to miss
CURVES, WINDOW = 64, 16  # draws from the posterior; cuts before the last at which tests may start


class Crossing(QueryStrategy):
    """A pilot finds about where the requirement stops holding, and the other labels go evenly up to there.

    The pilot alone says at which cut the tests start, so the second draw is a fair test. The pilot's rows
    count for themselves where that draw reaches, and stand for the others beyond.
    """

    draw = Draw.INCLUSION

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        if not isinstance(hits := task.metric, Hits):
            raise InputError("Crossing draws for a threshold: use choose_threshold")
        order, cuts = hits.cuts(task.pool)
        if not history.queries:
            count = max(round(PILOT * count), 1)
            probs = capped(_pilot_sizes(hits.scores(task.pool)), torch.ones(len(order)).double(), count)
            return Query(_drawn(order, probs[order], count, generator), probabilities=probs)
        pilot, state = history.head(len(history.queries[0])), history.state
        start, reach = _plan(task, hits, pilot, len(history) - len(pilot) + count, order, cuts)
        region = order[: (reach := max(reach, int(state.get("reach", 0))))]
        rows, probs = region[pilot.unasked()[region]], history.inclusion().clone()
        planned, left = state.get(PLANNED, 0 * probs).clone(), history.unasked()[rows]
        wave = next_wave(torch.ones(len(rows)).double(), planned[rows], left, count)
        held, free = (~left).nonzero()[:, 0], left.nonzero()[:, 0]
        new = _drawn(free, wave.given[free], count, generator)
        inclusion = wave.inclusion(held, 1 / probs[rows[held]], new)
        probs[region] = 1
        probs[rows], planned[rows] = inclusion, wave.planned
        state = {"start": torch.tensor(start), "reach": torch.tensor(reach), PLANNED: planned}
        return Query(rows[new], probabilities=probs, state=state)


def _drawn(rows: Tensor, probs: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """Evenly along `rows`, and then shuffled, so that labelling which breaks off has met all kinds."""
    found = rows[systematic(probs, count, float(uniform(generator)))]
    return found[torch.randperm(count, generator=generator)]


def _pilot_sizes(scores: Tensor) -> Tensor:
    """A third each: even, where the model is unsure, and even in the logarithm of the rank from the top."""
    sizes = torch.stack(
        [torch.ones_like(scores), (scores * (1 - scores)).sqrt(), 1 / (1.01 - mid_ranks(scores))]
    )
    return (sizes / sizes.sum(1, keepdim=True)).nansum(0)


def _plan(task: Task, hits: Hits, pilot: History, count: int, order: Tensor, cuts: Tensor) -> tuple[int, int]:
    """The first cut to test and the last to draw for, at which `count` labels are expected to prove most."""
    cuts = grid(cuts, 0.1)
    expected = _expected_hits(task, hits, pilot, order, cuts)
    sizes = cuts.double()
    faults = expected if hits.recalls else sizes - expected
    allowed = (1 - hits.target) * (expected[:, -1:].expand_as(expected) if hits.recalls else sizes)
    unlabelled = pilot.unasked()[order].cumsum(0)[cuts - 1]
    # Each row of these tables is a last cut, and each column one of the cuts before it.
    lasts = (unlabelled >= count).nonzero()
    places = (lasts - torch.arange(WINDOW).flip(0)).clamp(min=0)
    sizes, drawn = sizes[places], count / unlabelled[lasts].double()
    trials = sizes * drawn / (1 - drawn).clamp(min=1e-9)
    # The chance of passing each test, by Anscombe's (1948) transform of a binomial share.
    limit, seen = allowed[..., places] / sizes, faults[:, places] / sizes + 3 / 8 / trials
    margin = limit.clamp(0, 1).sqrt().asin() - seen.clamp(0, 1).sqrt().asin()
    passes = torch.special.ndtr(2 * trials.sqrt() * margin - z_score(task.level))
    # Neighbouring tests share most labels, so a run of them passes about as often as its hardest.
    gains = [
        (passes[..., first:].cummin(2).values.mean(0) * sizes[:, first:].diff(prepend=0 * drawn)).sum(1)
        for first in range(WINDOW)
    ]
    last, first = divmod(int(torch.stack(gains, dim=1).argmax()), WINDOW)
    return int(sizes[last, first]), int(sizes[last, -1])


def _expected_hits(task: Task, hits: Hits, pilot: History, order: Tensor, cuts: Tensor) -> Tensor:
    """(CURVES, K) the hits before each cut, under curves from a Bayesian logistic regression on the pilot."""
    scores = hits.scores(task.pool)
    odds = scores.logit(1e-6)
    design = torch.stack([torch.ones_like(odds), odds, torch.special.ndtri(mid_ranks(scores))], dim=1)
    design *= design.new_tensor(PRIOR_STD)
    mode = logistic_mode(design[pilot.rows], task.losses(pilot), offset=SLOPE * odds[pilot.rows])
    noise = torch.randn(3, CURVES, generator=make_generator(0), dtype=torch.float64)
    weights = mode.weights[:, None] + torch.linalg.cholesky(mode.hessian.inverse()) @ noise
    counts = cuts.diff(prepend=cuts.new_zeros(1))
    middles = order[cuts - 1 - counts // 2]
    clean = 1 - NOISE * 2 * (torch.arange(CURVES)[:, None] + 0.5) / CURVES
    return (((design[middles] @ weights).T + SLOPE * odds[middles]).sigmoid() * clean * counts).cumsum(1)
