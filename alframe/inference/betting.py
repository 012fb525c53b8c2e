"""A lower limit on a total of amounts in [0, 1], by betting (after Waudby-Smith and Ramdas).

A row of size s is drawn with chance s / S from the rows left, and shows its amount y. Before the draw, fix
a stake b > 0 and a control c for every row left, with b c < s. If those rows' amounts sum to Y and their
controls to C, then

    (1 + b (y - c) / s) exp(-b (Y - C) / S)

is positive, with mean (1 + u) exp(-u) <= 1 for u = b (Y - C) / S. By Ville's inequality, the product of
these factors ever reaches 1 / risk with chance at most `risk`. Its logarithm is linear in the total, so
the limit has a closed form. An upper limit comes from the lower limit of 1 - y.

`Draws` gives the limits. `Expectation` chooses stakes and controls; a poor one costs width, and nothing else.
"""

import math
from dataclasses import dataclass

import numpy as np

# Stakes are set for the 95% level whatever the level asked, so that the intervals of all levels nest.
EVIDENCE = math.log(2 / 0.05)
# With no width to aim at, bets are tightest at 250 draws, and later at three times the draws so far.
# No choice can void the guarantee; scripts/bench_stopping.py measures the labels that this one needs.
FIRST_HORIZON, LOOK_AHEAD = 250, 3
HALVINGS = 6  # which find a stake to about 3%, if it is within a factor of 7 of the start


@dataclass(frozen=True, eq=False)
class Draws:
    """y, s and S at each of n draws, on the last axis. The methods take c, C and b in the same way."""

    amounts: np.ndarray
    sizes: np.ndarray
    sizes_left: np.ndarray

    def lower_limits(
        self, controls: np.ndarray, controls_left: np.ndarray, stakes: np.ndarray, risk: float
    ) -> np.ndarray:
        """A limit after each draw. Except with chance `risk`, all are below the total."""
        seen, slopes = self.amounts.cumsum(-1), stakes / self.sizes_left
        gains = np.log1p(stakes * (self.amounts - controls) / self.sizes)
        gains += slopes * (seen - self.amounts + controls_left)
        return np.maximum((gains.cumsum(-1) + math.log(risk)) / slopes.cumsum(-1), seen)

    def total(self, controls: np.ndarray, controls_left: np.ndarray, rows: int) -> np.ndarray:
        """An unbiased estimate of the total of all `rows`: LURE (Farquhar et al. 2021), with controls."""
        each = self.amounts.cumsum(-1) - self.amounts + controls_left
        each += (self.amounts - controls) * self.sizes_left / self.sizes
        in_play = rows - np.arange(len(self.sizes))
        return np.average(each, -1, weights=1 / in_play / (in_play - 1))


@dataclass(frozen=True, eq=False)
class Expectation:
    """What is expected of G cells of like rows, at the start of each of E rounds of draws.

    Attributes:
        means: (..., E, G) the mean amount.
        scatter: (E, 1) an amount's variance, as a share of the greatest possible, mean (1 - mean).
        sizes, left: (E, G) the least size of a row, and the number of rows left.
    """

    means: np.ndarray
    scatter: np.ndarray
    sizes: np.ndarray
    left: np.ndarray

    def controls(self, stakes: np.ndarray) -> np.ndarray:
        """(..., E, G) controls for (..., E, 1) stakes. Each is below its size over the stake.

        They lie below the means, at the amounts that a smaller total would most plausibly have. For
        amounts of 0 or 1, 1 + b (y - c) / s is then the likelihood ratio of the means against the controls.
        """
        leverage = stakes / self.sizes
        safe = _tilt(1 - self.scatter * (1 - self.means), leverage)
        return safe if self._binary else np.minimum(safe, _tilt(self.means, self.scatter * leverage))

    def stakes(self, half_width: float | None) -> np.ndarray:
        """(..., E, 1) stakes to reach `half_width` soonest, or, without one, to do well whenever they end.

        The limit after n draws is tightest if log(1 + b (y - c) / s) has a mean of EVIDENCE / n.
        """
        in_play = self.left.sum(-1, keepdims=True)
        drawn, worth = in_play[0] - in_play, in_play[0] / in_play  # of a draw, in draws with replacement
        spread = self.left * self.means * (1 - self.means) / self.sizes
        variance = self.scatter * spread.sum(-1, keepdims=True) / in_play
        if half_width is None:
            horizon = np.maximum(FIRST_HORIZON, LOOK_AHEAD * drawn * worth)
        else:
            horizon = EVIDENCE * (2 * variance / half_width**2 + 0.5 / half_width)
        growth = EVIDENCE / horizon * worth**2

        # Bisection in the logarithm, from the stake that would be right for normal amounts.
        stakes = np.sqrt(2 * growth / (variance + 2 * growth))
        for halving in range(HALVINGS):
            stakes *= np.exp(np.copysign(0.5**halving, growth - self._growth(stakes)))
        # Early means may be far out, and a large stake on them would take many draws to win back.
        return np.minimum(stakes, 0.5 + 0.1 * drawn)

    @property
    def _binary(self) -> bool:
        return bool((self.scatter == 1).all())

    def _growth(self, stakes: np.ndarray) -> np.ndarray:
        """The mean of log(1 + b (y - c) / s), if y is 0 or 1 with chance `scatter`, and else its mean."""
        leverage, masses = stakes / self.sizes, self.left * self.sizes
        least = 1 - leverage * self.controls(stakes)
        logs = np.log(least) + self.scatter * self.means * np.log(1 + leverage / least)
        if not self._binary:
            logs += (1 - self.scatter) * np.log(1 + leverage * self.means / least)
        return (np.vecdot(masses, logs) / masses.sum(-1))[..., None]


def _tilt(means: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """The root c in (0, mean) of mean - c = leverage c (1 - c)."""
    return 2 * means / (1 + leverage + np.sqrt((1 - leverage) ** 2 + 4 * leverage * (1 - means)))
