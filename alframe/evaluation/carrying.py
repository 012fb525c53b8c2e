"""Labels that are already paid for: those known beforehand, and those carried from an earlier model."""

import torch
from torch import Tensor

from alframe.core import Draw, History, Pool, QueryStrategy, RiskEstimator, Task
from alframe.data import Kind
from alframe.data.pool import kind_sizes
from alframe.data.rivals import with_same_classes
from alframe.errors import InputError
from alframe.metrics import Metric
from alframe.stats.ranks import factorize, mid_ranks
from alframe.strategies import BalancedHerding, ProxyHerding, Stratified
from alframe.strategies.waves import Remainder, Waves
from alframe.surrogates.confidence import agreement

CARRIED = (
    "Labels are carried over from an earlier model: if this one was trained, tuned or chosen on them, the "
    "interval is void."
)
BY_PLACE = "The models' rows were matched by their place."
FOR_THEMSELVES = "The known labels count for their own rows alone."
AT_RANDOM = (
    "The known labels are taken as a simple random sample, on which the model was not trained or tuned."
)
NOT_RANDOM = (
    "The known rows do not look like a random sample: the model's outputs on them are unlike the pool's. If "
    "they were picked for any reason, the interval is void, so do not count them as random."
)
UNRELATED = (
    "The two models' predictions agree little more than by chance. If their rows are not the same ones, with "
    "the same ids or in the same order, the result is void."
)
SUSPECT = 4.0  # standard errors in the known rows' mean rank; a random sample is that far out once in 16,000
CHANCE = 0.1  # a kappa or a rank correlation below this is what rows in another order give


def continuing(
    design: QueryStrategy, estimator: RiskEstimator, history: History, focus: Tensor | None = None
) -> tuple[QueryStrategy, Draw]:
    """The strategy that goes on from `history` as `design` would from nothing, and how all can then be read.

    Args:
        focus: (N,) sizes for the change from an earlier model, which a built-in design also serves.
    """
    if not history.queries or design.draw is Draw.STEPWISE or design.draw is history.draw is Draw.UNIFORM:
        return design, design.draw
    if design.draw is Draw.DETERMINISTIC:
        raise InputError(
            f"{type(design).__name__} draws with no known chances, so its rows cannot be weighed against "
            "those in hand: use the default strategy"
        )
    if (
        design.draw is Draw.UNIFORM
        and Draw.INCLUSION not in estimator.draws
        and Draw.STEPWISE in estimator.draws
    ):
        return design, Draw.STEPWISE
    alone = history.inclusion().count_nonzero() == len(history)
    if alone or type(design) not in (BalancedHerding, ProxyHerding, Stratified):
        return Remainder(design, history), Draw.INCLUSION
    return Waves(design, focus), Draw.INCLUSION


def check_carries(metric: Metric, history: History) -> None:
    """Refuse labels that cannot score another model."""
    if not metric.scores_model:
        raise InputError(
            f"the labels of metric {metric.name!r} score the old model's own outputs, so they say nothing of "
            "another's: evaluate the new model afresh, with the old scores as proxies if all rows have them"
        )
    if history.queries and history.draw is Draw.DETERMINISTIC:
        raise InputError(
            "these rows were not drawn with known chances, so they stand for no others: "
            "evaluate the new model afresh, and give their labels as known ones"
        )


def on_same_rows(old: Pool, new: Pool, places: Tensor) -> tuple[Pool, Pool]:
    """The old model on the new one's rows, given where each was or -1; and the new, with what the old knows.

    Rows that the old model never saw hold a copy of its first.
    """
    moved = old.subset(places.clamp(min=0)).with_columns(ids=None)
    moved, new = with_same_classes({"old": moved, "new": new}).values()
    added = bool((places < 0).any())
    if new.clusters is None and old.clusters is not None:
        if added:
            raise InputError("the old pool has clusters and the new one has more rows: give it clusters= too")
        new = new.with_columns(clusters=moved.clusters)
    if new.ids is None and old.ids is not None and not added:
        new = new.with_columns(ids=old.ids[places.numpy()])
    return moved, helped_by(moved, new, places)


def helped_by(earlier: Pool, new: Pool, places: Tensor) -> Pool:
    """The `new` pool with the `earlier` model as its helper, unless it has one."""
    added = (places < 0).nonzero()[:, 0]
    if (
        new.helper_probs is not None
        or earlier.class_scores is None
        or (new.class_scores is None and len(added))
    ):
        return new
    probs = earlier.require_probs("a helper")
    if len(added):
        probs = probs.index_put((added,), new.require_probs("a helper", added).to(probs))
    return new.with_columns(helper_probs=probs)


def known_notes(task: Task, history: History, known: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """What a result assumes of the first `known` rows, and any sign that it is untrue."""
    if not known:
        return (), ()
    rows = history.rows[:known]
    if (history.inclusion()[rows] == 1).all():
        return (FOR_THEMSELVES,), ()
    # Wilcoxon's test of whether the rows lie where others do along the surrogate's score.
    ranks = mid_ranks(task.surrogate.score) - 0.5
    variance = float(ranks.square().mean()) * known * (1 - (known - 1) / max(len(ranks) - 1, 1))
    return (AT_RANDOM,), (NOT_RANDOM,) * (float(ranks[rows].sum()) ** 2 > SUSPECT**2 * variance + 1e-9)


def resemble(old: Pool, new: Pool, shared: Tensor) -> bool:
    """Whether two models' predictions go together at all, on the rows of a mask."""
    said = (
        pool.derived(kind_sizes) if isinstance(pool.space, Kind) else pool.predictions for pool in (old, new)
    )
    ours, theirs = (column[shared].flatten() for column in said)
    if any(column.min() == column.max() for column in (ours, theirs)):
        return True
    if old.classifies and new.classifies:
        return agreement(*factorize(torch.stack([ours, theirs]))[1]) > CHANCE
    return (
        float(torch.stack([mid_ranks(ours.double()), mid_ranks(theirs.double())]).corrcoef()[0, 1]) > CHANCE
    )
