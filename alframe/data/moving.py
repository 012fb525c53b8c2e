"""A strategy, an estimator or a metric, taken to other rows than it was made for."""

from collections.abc import Sized
from typing import Protocol, Self, TypeVar

import torch
from torch import Tensor

from alframe.errors import InputError


class Part(Protocol):
    def within(self, rows: Tensor) -> Self: ...


P = TypeVar("P", bound=Part)


def moved(part: P, places: Tensor, size: int) -> P:
    """The part for another pool, given where each of its rows is among the `size` that it knows, or -1.

    One that holds something for each row is refused, unless its `within` takes that along.
    """
    if len(places) == size and places.equal(torch.arange(size)):
        return part
    found = part.within(places)
    for name, held in vars(part).items():
        by_row = isinstance(held, list) or len(getattr(held, "shape", ())) > 0
        if by_row and isinstance(held, Sized) and len(held) == size and (found is part or (places < 0).any()):
            raise InputError(
                f"{type(part).__name__}.{name} holds a value for each row, and these are other rows: "
                "read it from Pool(extras=...), or write a method within(rows)"
            )
    return found
