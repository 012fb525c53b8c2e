"""The errors that a user's mistake raises, and checks on plain arguments."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class RowError(InputError):
    """One row of the argument called `name` is at fault. A reader of files can say which line that is."""

    def __init__(self, name: str, row: int, fault: str) -> None:
        super().__init__(name, row, fault)
        self.name, self.row, self.fault = name, row, fault

    def __str__(self) -> str:
        return f"{self.name}: row {self.row} {self.fault}"


class OracleError(InputError):
    """The oracle raised or gave a bad label. Every good label so far is kept in `loop`.

    Mend the oracle and go on with `error.loop.run(oracle, budget)`.
    """

    loop: Any


def check_whole(value: Any, name: str, least: int = 1) -> int:
    """`value` as an int, if it is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_bounds(bounds: Any) -> tuple[float, float]:
    """`bounds` as two floats, if they are a least and a greater number."""
    ends = tuple(bounds) if isinstance(bounds, Iterable) else ()
    if len(ends) != 2 or not all(isinstance(end, Real) for end in ends) or not ends[0] < ends[1]:
        raise InputError(f"bounds must be (least, greatest), not {bounds!r}")
    return float(ends[0]), float(ends[1])


def choose(options: Mapping[str, T], name: Any, kind: str) -> T:
    """The option called `name`."""
    if not isinstance(name, str) or name not in options:
        raise InputError(f"unknown {kind} {name!r}: choose from {', '.join(options)}")
    return options[name]
