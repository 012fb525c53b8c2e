"""The unbiased estimate from rows drawn one by one."""

from alframe.core import Draw
from alframe.estimators.horvitz_thompson import HorvitzThompson


class Lure(HorvitzThompson):
    """The levelled unbiased risk estimator (Farquhar et al. 2021).

    `History` gives single draws LURE's weights, so all else is as for `HorvitzThompson`.
    """

    draws = frozenset({Draw.UNIFORM, Draw.STEPWISE})
