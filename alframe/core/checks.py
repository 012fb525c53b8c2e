"""What the loop holds its parts to."""

import math
from dataclasses import replace

import torch
from torch import Tensor

from alframe.core.history import History
from alframe.core.interfaces import QueryStrategy, RiskEstimator
from alframe.core.query import Draw, Query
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
    check_draw(estimator, strategy.draw, type(strategy).__name__)


def check_draw(estimator: RiskEstimator, draw: Draw, whose: str) -> None:
    if draw not in estimator.draws:
        raise InputError(
            f"{type(estimator).__name__} is not valid for the {draw} draws of {whose}: "
            f"use estimator {draw.estimator!r}"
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
    rows, size = query.rows.cpu(), len(task.pool)
    if rows.dtype != torch.int64 or rows.min() < 0 or rows.max() >= size:
        raise InputError(f"{name} must pick int64 rows from 0 to {size - 1}")
    if (torch.cat([history.rows, rows], dim=-1).sort().values.diff() == 0).any():
        raise InputError(f"{name} picked a row twice: see History.unasked")
    if query.strata is not None and (query.draw is not Draw.INCLUSION or query.strata.shape != rows.shape):
        raise InputError(f"{name} may give strata only for inclusion draws, and then one for each row drawn")
    strata = None if query.strata is None else query.strata.cpu().long()
    query = replace(query, rows=rows, probabilities=_probabilities(query, name, size), strata=strata)
    if query.draw is Draw.INCLUSION:
        _check_total(query, history, name)
    return query


def _check_total(query: Query, history: History, name: str) -> None:
    """Inclusion probabilities add up to the number of rows, but for chance where that number is random."""
    assert query.probabilities is not None
    total, count = float(query.probabilities.sum()), len(history) + len(query)
    last = history.queries[-1].probabilities if history and history.draw is Draw.INCLUSION else None
    if abs(total - count) > 4 * math.sqrt(min(total, count)) or (
        last is not None and last.equal(query.probabilities)
    ):
        raise InputError(
            f"{name}'s probabilities add up to {total:.4g} for {count} rows: with Draw.INCLUSION, each is a "
            "row's chance of being in this query or an earlier one"
        )


def _probabilities(query: Query, name: str, size: int) -> Tensor | None:
    given = query.probabilities
    if query.draw not in (Draw.INCLUSION, Draw.STEPWISE):
        if given is not None and (query.draw is Draw.DETERMINISTIC or given[given > 0].unique().numel() > 1):
            raise InputError(
                f"{name} gives probabilities, but its draw is {query.draw}: set draw = Draw.STEPWISE if "
                "rows come one by one in proportion to them, or Draw.INCLUSION if each is a row's chance"
            )
        return None
    if given is None or given.shape != (size,):
        raise InputError(f"{name} makes {query.draw} draws, so it must give a probability for each pool row")
    given, most = given.cpu().double(), 1 + 1e-6 if query.draw is Draw.INCLUSION else torch.finfo().max
    if not (given.min() >= 0 and given.max() <= most and given[query.require_rows().cpu()].min() > 0):
        raise InputError(
            f"{name}'s probabilities must lie from 0 to 1, and above 0 for the rows that it drew"
        )
    return given
