"""Several models' outputs, brought to the same rows and the same classes."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch

from alframe.data.alignment import By
from alframe.data.kind import Kind
from alframe.data.labels import Classes
from alframe.data.names import check_spellings, places
from alframe.data.pool import Pool
from alframe.errors import InputError

Pools = Mapping[Any, Pool] | Sequence[Pool]
MOST_MODELS = 1000


def aligned(pools: Pools, most: int = MOST_MODELS) -> tuple[dict[Hashable, Pool], By]:
    """The pools by name, with their rows and classes in the first one's order; and what matched the rows."""
    if not isinstance(pools, Mapping | Sequence) or not 2 <= len(pools) <= most:
        raise InputError(f"give a list or a dict of 2 to {most:,} pools, one for each model")
    named = dict(pools.items() if isinstance(pools, Mapping) else enumerate(pools))
    for name, pool in named.items():
        if not isinstance(pool, Pool):
            raise InputError(f"model {name!r}: expected an alframe.Pool, not {type(pool).__name__}")
    named, by = _on_same_rows(named)
    return with_same_classes(named), by


def with_same_classes(pools: Mapping[Hashable, Pool]) -> dict[Hashable, Pool]:
    """The pools with their classes in the first one's order. Their rows may differ."""
    (leader, first), *others = pools.items()
    for name, pool in others:
        if pool.multilabel != first.multilabel:
            raise InputError(f"models {leader!r} and {name!r} must both have multilabel=True, or neither")
        if (isinstance(first.space, Kind) or isinstance(pool.space, Kind)) and pool.space != first.space:
            raise InputError(f"models {leader!r} and {name!r} must have the same kind= and classes=")
        guessed = all(isinstance(one.space, Classes) and not one.space.declared for one in (first, pool))
        if guessed and pool.classes != first.classes and len(pool) == len(first):
            predicted = (one.space.decode(one.predictions) for one in (first, pool))
            check_spellings(next(predicted), next(predicted), f"models {leader!r} and {name!r}")
    classes = _shared_classes([*pools.values()])
    return {name: pool if classes is None else _among(pool, classes, name) for name, pool in pools.items()}


def _on_same_rows(pools: dict[Hashable, Pool]) -> tuple[dict[Hashable, Pool], By]:
    """Each is matched to the one whose rows are best named, so that the work grows only with their number."""
    keys = {name: pool.keys for name, pool in pools.items()}
    best = max(
        keys, key=lambda name: ("id" in keys[name].names, len(keys[name].names), len(keys[name].columns))
    )
    moved: dict[Hashable, np.ndarray] = {}
    matched_by: dict[By, Hashable] = {}
    for name in (name for name in pools if name != best):
        both, sizes = f"models {best!r} and {name!r}", (len(pools[best]), len(pools[name]))
        if sizes[0] != sizes[1]:
            raise InputError(f"{both} must share their rows, but have {sizes[0]} and {sizes[1]}")
        match = keys[best].places_in(keys[name], both)
        if (match.places < 0).any():
            raise InputError(
                f"{both} must share their rows, but {name!r} lacks row {match.places.argmin()}'s {match.by}"
            )
        matched_by[match.by] = name
        if match.moves:
            moved[name] = match.places
    if moved and "place" in matched_by:
        raise InputError(
            f"models {best!r} and {next(iter(moved))!r} have their rows in two orders, and nothing says "
            f"which is that of {matched_by['place']!r}: give every pool ids="
        )
    if (first := next(iter(pools))) in moved:
        order = moved.pop(first).argsort()
        moved = {name: moved[name][order] if name in moved else order for name in pools if name != first}
    pools = pools | {name: pools[name].subset(torch.from_numpy(rows)) for name, rows in moved.items()}
    return pools, "place" if "place" in matched_by else next(iter(matched_by))


def _shared_classes(pools: list[Pool]) -> Classes | None:
    """The first classes that were declared, or else all that any model predicts."""
    spaces = [Classes(pool.classes, getattr(pool.space, "declared", True)) for pool in pools if pool.classes]
    if declared := [space for space in spaces if space.declared]:
        return declared[0]
    names = {name for space in spaces for name in space.names or ()}
    return Classes(tuple(sorted(names, key=str)), declared=False) if names else None


def _among(pool: Pool, classes: Classes, name: Hashable) -> Pool:
    names = classes.names or ()
    if pool.classes is None:  # it predicts plain indices
        fits = places(names, range(len(names))) == list(range(len(names)))
        if fits and pool.classifies and 0 <= pool.predictions.min() <= pool.predictions.max() < len(names):
            return pool.with_columns(space=classes)
        fits &= not pool.classifies
    else:
        found = places(names, pool.classes)
        fits = None not in found and (len(found) == len(names) or pool.probs is None)
    if not fits:
        raise InputError(
            f"model {name!r} must have the same classes as the others: pass classes= to each Pool"
        )
    return pool if pool.classes in (None, names) else pool.with_classes(names, classes.declared)
