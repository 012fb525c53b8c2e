"""What the loop holds its parts to."""

from dataclasses import replace

import torch

from alframe.core.interfaces import QueryStrategy, RiskEstimator
from alframe.core.records import Draw, History, Query
from alframe.core.stopping import Stopping
from alframe.core.task import Task
from alframe.errors import InputError


def check_parts(
    strategy: QueryStrategy, estimator: RiskEstimator, domain: type, stopping: Stopping | None = None
) -> None:
    """Refuse parts that do not fit each other, or the kind of domain."""
    for part in (strategy, estimator):
        if not issubclass(domain, part.domains):
            fits = " or ".join(kind.__name__.lower() for kind in part.domains)
            raise InputError(f"{type(part).__name__} works on a {fits}, not on a {domain.__name__.lower()}")
    if stopping and not (estimator.anytime and strategy.draw in estimator.draws):
        raise InputError(
            "looking after every batch breaks an ordinary interval: with precision or threshold, "
            "use estimator 'sequence' and strategy 'importance' or 'random'"
        )
    if strategy.draw not in estimator.draws:
        raise InputError(
            f"{type(estimator).__name__} is not valid for the {strategy.draw} draws of "
            f"{type(strategy).__name__}: use estimator {strategy.draw.estimator!r}"
        )


def checked_query(query: Query, strategy: QueryStrategy, task: Task, history: History, count: int) -> Query:
    """What `strategy` gave when asked for `count` more, with its kind of draw and its rows on the CPU."""
    name = type(strategy).__name__
    if not isinstance(query, Query):
        raise InputError(f"{name}.select must return a Query, not {type(query).__name__}")
    if not query.shape or query.shape[:-1] != history.shape or not 1 <= len(query) <= count:
        raise InputError(f"{name} was asked for 1 to {count} labels, and its query has shape {query.shape}")
    query = replace(query, draw=strategy.draw)
    if query.rows is None:
        return query
    rows, size, chances = query.rows.cpu(), len(task.pool), query.probabilities
    if rows.dtype != torch.int64 or rows.min() < 0 or rows.max() >= size:
        raise InputError(f"{name} must pick int64 rows from 0 to {size - 1}")
    if (torch.cat([history.rows, rows], dim=-1).sort().values.diff() == 0).any():
        raise InputError(f"{name} picked a row twice: see History.unasked")
    if query.draw in (Draw.INCLUSION, Draw.STEPWISE) and (chances is None or chances.shape != (size,)):
        raise InputError(f"{name} makes {query.draw} draws, so it must give a probability for each pool row")
    return replace(query, rows=rows)
