"""Several models' outputs on the same rows, brought to the same classes."""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any

import torch

from alframe.data import Classes, Pool
from alframe.data.names import places
from alframe.errors import InputError
from alframe.tensors import check_rows

Pools = Mapping[Any, Pool] | Sequence[Pool]
MOST_MODELS = 20


def aligned(pools: Pools) -> dict[Hashable, Pool]:
    """The pools by name, checked to share their rows, and with their classes in the first one's order."""
    if not isinstance(pools, Mapping | Sequence) or not 2 <= len(pools) <= MOST_MODELS:
        raise InputError(f"give a list or a dict of 2 to {MOST_MODELS} pools, one for each model")
    named = dict(pools.items() if isinstance(pools, Mapping) else enumerate(pools))
    for name, pool in named.items():
        if not isinstance(pool, Pool):
            raise InputError(f"model {name!r}: expected an alframe.Pool, not {type(pool).__name__}")
    for (name, pool), (other_name, other) in combinations(named.items(), 2):
        both = f"models {name!r} and {other_name!r}"
        if len(pool) != len(other):
            raise InputError(f"{both} must share their rows, but have {len(pool)} and {len(other)}")
        if pool.multilabel != other.multilabel:
            raise InputError(f"{both} must both have multilabel=True, or neither")
        if pool.ids is not None and other.ids is not None:
            check_rows(
                torch.tensor(pool.ids == other.ids), both, "has different ids: put the rows in one order"
            )
        else:
            pool.check_order(other, both)
    classes = _shared_classes(list(named.values()))
    return {name: pool if classes is None else _among(pool, classes, name) for name, pool in named.items()}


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
