"""Labels where the models that may still be best disagree."""

import torch
from torch import Tensor

from alframe.core import Draw, History, Query, QueryStrategy, Task
from alframe.errors import InputError
from alframe.inference.joint import replicate_scores
from alframe.metrics.gap import Gap, gap
from alframe.randomness import make_generator
from alframe.strategies.importance import race
from alframe.surrogates import surrogate_for
from alframe.surrogates.votes import Votes

# scripts/bench_choosing.py measures these. The shares of each draw that are even among the rows that matter,
# which bounds the weights; in proportion to the leaders' disagreement; and nearly greedy, by its POWER.
SHARES, POWER = (0.27, 0.33, 0.4), 8
SCENARIOS = 32
RUNNER_UP = 0.01  # its share of a scenario, so that a sure winner still has rivals
MOST_CONTENDERS = 8
SHORTLIST, LONGLIST = 1000, 20_000  # unlabelled rows that stand for all, in a draw and in the final pick


class Contenders(QueryStrategy):
    """Draws each batch with known chances, mostly where the likely winners of a comparison differ.

    For error and accuracy, a model of the classifiers' votes says which those are, and for any other
    metric the replicates do.
    """

    draw = Draw.STEPWISE

    def select(self, task: Task, history: History, count: int, generator: torch.Generator) -> Query:
        metric, matters = rivals(task, self), task.surrogate.matters
        left = matters & history.unasked(len(matters))
        if not left.any():  # the differences are exact
            probs = torch.ones(len(matters), dtype=torch.float64)
            return Query(history.unasked(len(matters)).nonzero()[:count, 0], probabilities=probs)
        if Votes.serves(metric):
            shortlist, votes = _votes(task, history, max(SHORTLIST, 10 * count), generator)
            wins = _wins(votes.sample_scores(SCENARIOS, generator))
            spread = _spread(task, metric, wins) * left
            focus = torch.zeros_like(spread).index_copy_(0, shortlist, votes.disagreement(wins) ** POWER)
        else:
            scores = replicate_scores(metric, task.sample(history), SCENARIOS)[1] if len(history) else None
            spread = focus = _spread(task, metric, None if scores is None else _wins(scores)) * left
        parts = torch.stack([matters.double() / left.sum(), spread / spread.sum(), focus / focus.sum()])
        probs = parts.new_tensor(SHARES) @ parts.nan_to_num_(0)
        rows = race(probs * left, generator, min(count, int(left.sum())))
        return Query(rows, probabilities=probs / probs.sum())

    def forecast(self, task: Task, history: History) -> Tensor | None:
        """(M,) scores to pick the best model by, where the votes can add to the labels."""
        if not (Votes.serves(task.metric) and len(history)):
            return None
        return _votes(task, history, LONGLIST, make_generator(0))[1].expected()


def rivals(task: Task, strategy: QueryStrategy) -> Gap:
    if not isinstance(task.metric, Gap):
        raise InputError(f"{type(strategy).__name__} chooses among several models: pass them all to choose")
    return task.metric


def _votes(task: Task, history: History, most: int, generator: torch.Generator) -> tuple[Tensor, Votes]:
    assert isinstance(task.metric, Gap)
    left = (task.surrogate.matters & history.unasked(len(task.pool))).nonzero()[:, 0]
    shortlist = left[torch.randperm(len(left), generator=generator)[:most]]
    return shortlist, Votes(task.metric, history.rows, history.labels, shortlist, max(len(left) / most, 1))


def _wins(scores: Tensor) -> Tensor:
    """(M,) the share of (S, M) scenarios that each model wins."""
    first, second = scores.nan_to_num(-torch.inf).topk(2).indices.T
    wins = first.bincount(minlength=scores.shape[1]) + RUNNER_UP * second.bincount(minlength=scores.shape[1])
    return wins.double() / wins.double().sum()


def _spread(task: Task, metric: Gap, wins: Tensor | None) -> Tensor:
    """(N,) the guessed variance of each row's part in the differences among the models that win most."""
    if wins is None or len(wins) == 2:
        return task.surrogate.std**2
    leaders = wins.topk(min(MOST_CONTENDERS, int(wins.count_nonzero()))).indices.tolist()
    return surrogate_for(task.pool, gap(metric.metric, [metric.models[place] for place in leaders])).std ** 2
