"""Groups of rows."""

import math
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from alframe.data.labels import Classes
from alframe.data.names import as_number
from alframe.data.pool import Pool
from alframe.errors import InputError
from alframe.stats.ranks import factorize
from alframe.tensors import as_array, check_rows

MOST_GROUPS = 1000


def group_codes(groups: Any, pool: Pool) -> tuple[Tensor, list[Any]]:
    """Each row's group as an index, and the groups' sorted names. `groups` is a column, or "predicted"."""
    if isinstance(groups, str):
        if groups != "predicted" or not isinstance(pool.space, Classes):
            raise InputError(
                f"groups must be one name a row, or 'predicted' for one class a row, not {groups!r}"
            )
        found, codes = factorize(pool.predictions)
        names = list(map(pool.space.name, found.tolist()))
    else:
        column = as_array(pool.align(groups, "the groups")[0])
        if column.shape != (len(pool),):
            raise InputError(f"groups has shape {column.shape}, for a pool of {len(pool)} rows")
        places, values = pd.factorize(column, sort=True)
        codes, names = torch.from_numpy(places), values.tolist()
        check_rows(codes >= 0, "groups", "is missing")
    if len(names) > MOST_GROUPS:
        raise InputError(f"there are {len(names):,} groups, and the limit is {MOST_GROUPS:,}")
    return codes, names


class Members(dict[Any, Tensor]):
    """Each group's sorted rows, by name. A group of a larger pool may have none."""


def group_members(groups: Any, pool: Pool) -> Members:
    """Each group's sorted rows, by name. Names that spell numbers come first, by value."""
    if isinstance(groups, Members):
        return groups
    codes, names = group_codes(groups, pool)
    order = torch.from_numpy(codes.short().numpy().argsort(stable=True))  # in 16 bits, a radix sort
    members = dict(zip(names, order.split(codes.bincount().tolist()), strict=True))
    if not isinstance(groups, str):
        names.sort(key=lambda name: math.inf if math.isnan(as_number(name)) else as_number(name))
    return Members({name: members[name] for name in names})
