"""Herding that leaves every row's chance as it was.

NumPy, on the host: this is a few hundred tiny steps in sequence, where each call's overhead is the cost.
"""

from itertools import product

import numpy as np

AT_ONCE = 6  # pairs a step, whose 64 patterns of signs are all tried
PATTERNS = np.array(list(product([1, -1], repeat=AT_ONCE)), dtype=np.float32)
PRODUCTS = np.einsum("pi,pj->ijp", PATTERNS, PATTERNS).reshape(AT_ONCE**2, -1)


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
            # A late span is too small a part of any sample that reaches it to be worth herding.
            if start < 2 * span:
                keep = _balance(embedding[even.ravel()] - embedding[odd.ravel()]).reshape(even.shape)
                even, odd = np.where(keep, even, odd), np.where(keep, odd, even)
            table[full, start : start + span] = np.hstack([even, odd] if next(tosses) else [odd, even])
        span //= 2
    return table


def _balance(gaps: np.ndarray) -> np.ndarray:
    """Signs, as booleans, that keep the signed sum of `gaps` small.

    The largest are placed first, a few at a time, each few with the best of all their patterns of signs.
    """
    order = np.argsort(-np.einsum("ij,ij->i", gaps, gaps), stable=True)
    padded = np.zeros((-(-len(gaps) // AT_ONCE) * AT_ONCE, gaps.shape[1]), dtype=np.float32)
    padded[: len(gaps)] = gaps[order]
    chunks = padded.reshape(-1, AT_ONCE, gaps.shape[1])
    own = (chunks @ chunks.mT).reshape(-1, AT_ONCE**2) @ PRODUCTS / 2
    witness, chosen = np.zeros(gaps.shape[1], dtype=np.float32), []
    for chunk, cost in zip(chunks, own, strict=True):
        chosen.append((cost + PATTERNS.dot(chunk.dot(witness))).argmin())
        witness += PATTERNS[chosen[-1]].dot(chunk)
    return PATTERNS[chosen].ravel()[order.argsort()] > 0
