"""What an estimator returns."""

import math
from dataclasses import dataclass

from torch import Tensor

EXACT = "Every row that can matter is labelled, so the value is exact."
GUARANTEED = (
    "The interval is guaranteed at every number of labels at once, so you may stop whenever you like."
)
ONLY_THEMSELVES = "No label stands for the other rows that matter, so the interval allows them any label."
UNKNOWN_PROBABILITIES = (
    "No interval: the rows were not drawn with known chances, so the value may be far off."
)


@dataclass(frozen=True, eq=False)
class Estimate:
    """What the labels say about the risk. A batched estimator gives one number a replicate.

    Attributes:
        value: NaN if the labels support none.
        low, high: the interval, or NaN where there is none.
        assumes: in words, what the interval rests on, or why there is none.
        warnings: what the user should do about it.
        worth: about how many uniformly random labels would give the same variance, if known.
        interval_worth: about how many would give an interval as narrow.
    """

    value: float | Tensor
    low: float | Tensor = math.nan
    high: float | Tensor = math.nan
    assumes: str = ""
    warnings: tuple[str, ...] = ()
    worth: float = math.nan
    interval_worth: float = math.nan
