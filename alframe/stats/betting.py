"""A lower limit on a total of amounts in [0, 1], by betting (Waudby-Smith and Ramdas 2024).

A row of size s is drawn with chance s / S from the rows left, and shows its amount y. Before the draw, fix
a stake b > 0 and a control c for every row left, with b c < s. If those rows' amounts sum to Y and their
controls to C, then

    (1 + b (y - c) / s) exp(-b (Y - C) / S)

is positive, with mean (1 + u) exp(-u) <= 1 for u = b (Y - C) / S. By Ville's inequality the product of
these factors ever reaches 1 / risk with chance at most `risk`. Its logarithm is linear in the total, so
the limit has a closed form. An upper limit is the lower limit of 1 - y.

Only `lower_limits` bears on the guarantee. The rest chooses stakes and controls that make it tight.
"""

import math

import numpy as np

# Stakes are set for the 95% level whatever the level asked, so that the intervals of all levels nest.
EVIDENCE = math.log(2 / 0.05)
HORIZON = 200.0
HALVINGS = 9


def lower_limits(
    amounts: np.ndarray,
    sizes: np.ndarray,
    sizes_left: np.ndarray,
    controls: np.ndarray,
    controls_left: np.ndarray,
    stakes: np.ndarray,
    risk: float,
) -> np.ndarray:
    """(..., n) limits, all of which are below the total except with chance `risk`.

    The arguments are y, s, S, c, C and b at each of the n draws, on the last axis.
    """
    seen = amounts.cumsum(-1)
    slopes = stakes / sizes_left
    gains = np.log1p(stakes * (amounts - controls) / sizes) + slopes * (seen - amounts + controls_left)
    return np.maximum((gains.cumsum(-1) + math.log(risk)) / slopes.cumsum(-1), seen)


def best_controls(means: np.ndarray, scatter: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """Controls for rows with these predicted `means`, where `leverage` is b / s. Each is below s / b.

    They lie below the means, at the amounts that a smaller total would most plausibly have: for amounts
    of 0 or 1, each factor is then the likelihood ratio of the means against the controls. `scatter` is an
    amount's variance as a share of the greatest possible, which is mean (1 - mean).
    """
    return np.minimum(_tilt(means, scatter * leverage), _tilt(1 - scatter * (1 - means), leverage))


def best_stakes(
    means: np.ndarray, scatter: np.ndarray, sizes: np.ndarray, left: np.ndarray, half_width: float | None
) -> np.ndarray:
    """(..., E, 1) stakes for E rounds, given the (..., E, G) means, sizes and rows left in G cells.

    The limit after n draws is tightest if log(1 + b (y - c) / s) has a mean of EVIDENCE / n. The n aimed at
    is the one that should reach `half_width`, or else HORIZON, and it moves on once it is passed.
    """
    in_play = left.sum(-1, keepdims=True)
    drawn, worth = in_play[0] - in_play, in_play[0] / in_play  # of a draw, in draws with replacement
    horizon = HORIZON
    if half_width is not None:
        variance = scatter * (left * means * (1 - means) / sizes).sum(-1, keepdims=True) / in_play
        horizon = EVIDENCE * (2 * variance / half_width**2 + 0.5 / half_width)
    past = np.maximum(drawn * worth / horizon, 1)
    growth = EVIDENCE / (horizon * past * (1 + np.log(past))) * worth**2

    chances = left * sizes / (left * sizes).sum(-1, keepdims=True)
    log_stakes = np.full((*means.shape[:-1], 1), -2.0)
    for halving in range(HALVINGS):
        leverage = np.exp(log_stakes) / sizes
        least = 1 - leverage * best_controls(means, scatter, leverage)
        ends = means * np.log(least + leverage) + (1 - means) * np.log(least)
        logs = scatter * ends + (1 - scatter) * np.log(least + leverage * means)
        log_stakes += np.copysign(3 / 2**halving, growth - (chances * logs).sum(-1, keepdims=True))
    # Early means may be far out, and a large stake on them would take many draws to win back.
    return np.minimum(np.exp(log_stakes), 0.5 + 0.1 * drawn)


def levelled_total(
    amounts: np.ndarray,
    sizes: np.ndarray,
    sizes_left: np.ndarray,
    controls: np.ndarray,
    controls_left: np.ndarray,
    rows: int,
) -> float:
    """An unbiased estimate of the total of all `rows`: LURE (Farquhar et al. 2021), with controls."""
    each = amounts.cumsum() - amounts + controls_left + (amounts - controls) * sizes_left / sizes
    in_play = rows - np.arange(len(amounts))
    return float(np.average(each, weights=1 / in_play / (in_play - 1)))


def _tilt(means: np.ndarray, leverage: np.ndarray) -> np.ndarray:
    """The root c in (0, mean) of mean - c = leverage c (1 - c)."""
    return 2 * means / (1 + leverage + np.sqrt((1 - leverage) ** 2 + 4 * leverage * (1 - means)))
