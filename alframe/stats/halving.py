"""Herding that leaves every row's chance as it was.

NumPy, on the host: this is a few thousand tiny steps in sequence, where each call's overhead is the cost.
"""

import numpy as np


def halve(table: np.ndarray, counts: np.ndarray, embedding: np.ndarray, coins: np.ndarray) -> np.ndarray:
    """Rearrange each stratum's candidates so that every run of rounds is like the whole.

    Neighbours are paired, herding's witness function sends each pair's members to opposite halves,
    and one fair coin decides which half comes first. By symmetry every candidate is in the first
    half with probability exactly 1/2. Each half is then halved in the same way.

    Args:
        table: (strata, rounds) indices into `embedding`, with near indices for near rows. The number
            of rounds is a power of two.
        counts: (strata,) how many entries of each stratum are real. It sits out any span it cannot fill.
        embedding: (candidates, d) the kernel's feature map.
        coins: (rounds - 1,) fair booleans.
    """
    table, tosses = table.copy(), iter(coins)
    span = table.shape[1]
    while span > 1:
        for start in range(0, table.shape[1], span):
            full = counts >= start + span
            block = np.sort(table[full, start : start + span], axis=1)
            even, odd = block[:, 0::2], block[:, 1::2]
            keep = _balance(embedding[even.ravel()] - embedding[odd.ravel()]).reshape(even.shape) ^ next(
                tosses
            )
            table[full, start : start + span] = np.hstack(
                [np.where(keep, even, odd), np.where(keep, odd, even)]
            )
        span //= 2
    return table


def _balance(gaps: np.ndarray) -> np.ndarray:
    """Signs, as booleans, that keep the signed sum of `gaps` small. The largest are placed first."""
    gram = gaps @ gaps.T
    signs = np.zeros(len(gaps), dtype=gaps.dtype)
    for pair in np.argsort(-gram.diagonal(), kind="stable").tolist():
        signs[pair] = -1 if gram[pair].dot(signs) > 0 else 1
    return signs > 0
