"""Herding many samples at once, so that the one that a die picks gives every row a known chance."""

import numpy as np
import scipy  # loads scipy.optimize, which is slow to import, on first use

FORBIDDEN = 1e12  # a cost that no witness comes near


def deal(candidates: np.ndarray, embedding: np.ndarray) -> np.ndarray:
    """Deal each step's candidates to as many hands, one each, so that every hand stays like the whole.

    A step is herding's greedy step for all hands together, which is an assignment problem. As it only
    permutes the step's candidates, a hand picked uniformly holds each of them equally often. No hand gets
    a candidate twice, provided that at each step at least half of every hand's choices are new to it, and
    every choice is new to at least half of the hands (Hall's theorem).

    Args:
        candidates: (steps, hands) indices into `embedding`, which may repeat.
        embedding: (candidates, d) the kernel's feature map.
    """
    hands = np.arange(candidates.shape[1])
    witness = np.zeros((len(hands), embedding.shape[1]), dtype=embedding.dtype)
    held = np.zeros((len(embedding), len(hands)), dtype=bool)
    even = np.full(len(hands), 1 / len(hands), embedding.dtype)
    repeats, choices = np.bincount(candidates.ravel()).max() > 1, []
    for offered, points in zip(candidates, embedding.take(candidates, 0), strict=True):
        cost = witness.dot(points.T)
        # Taking out what all choices or all hands share changes no assignment, and speeds the search.
        cost -= even.dot(cost)
        if repeats:
            cost[held[offered].T] = FORBIDDEN
        choices.append(choice := scipy.optimize.linear_sum_assignment(cost)[1])
        witness += points.take(choice, 0)
        if repeats:
            held[offered[choice], hands] = True
    return np.take_along_axis(candidates, np.array(choices), 1)
