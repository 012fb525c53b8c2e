"""What may lie beyond the largest of some amounts."""

import math

from torch import Tensor

FAR = 1e30  # stands for infinity, in formulas that may square it


def beyond(amounts: Tensor, quantile: float) -> float:
    """A quantile of an amount that exceeds all of `amounts`, if the tail of the positive ones is Pareto's.

    The tail's index is Hill's (1975), from the top square root of them, and its gamma posterior is
    integrated out. With no positive one the negative ones give the scale, and with only zeros nothing does.
    """
    if quantile >= 1 or not amounts.any():
        return FAR
    positive = amounts[amounts > 0] if amounts.max() > 0 else -amounts[amounts < 0]
    if len(positive) < 2:  # Zipf's law, for want of any evidence
        return float(positive.sum()) / (1 - quantile)
    top = positive.topk(math.isqrt(len(positive)) + 1).values.log()
    growth = float((top[:-1] - top[-1]).sum()) * ((1 - quantile) ** (-1 / (len(top) - 1)) - 1)
    return math.exp(min(float(top[0]) + growth, math.log(FAR)))
