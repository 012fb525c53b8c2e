"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def plain(number: float, digits: int = 4) -> str:
    """The number to `digits` figures, or to the unit if it has more, and never with an exponent.

    >>> plain(1234567.8), plain(0.000012345, 2), plain(0.25), plain(-0.0)
    ('1,234,568', '0.000012', '0.25', '0')
    """
    if not number or not math.isfinite(number):
        return f"{number:z.0f}"
    places = max(0, digits - 1 - math.floor(math.log10(abs(number))))
    text = f"{number:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def percent(share: float, digits: int = 4) -> str:
    return f"{plain(100 * share, digits)}%"


def joined(names: Iterable[object]) -> str:
    """Names in quotes, as a sentence lists them.

    >>> print(joined(["a", "b", "c"]))
    “a”, “b” and “c”
    """
    *most, last = (f"“{name}”" for name in names)
    return f"{', '.join(most)} and {last}" if most else last
