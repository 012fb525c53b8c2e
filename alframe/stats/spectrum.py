"""A quick singular value decomposition."""

import numpy as np


def left_singular(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Left singular vectors and squared singular values, least first, from the smaller Gram matrix."""
    if len(matrix) <= matrix.shape[1]:
        squares, vectors = np.linalg.eigh(matrix @ matrix.T)
        return vectors, squares.clip(min=0)
    squares, vectors = np.linalg.eigh(matrix.T @ matrix)
    kept = squares > 1e-10 * max(squares[-1], 1)
    return matrix @ vectors[:, kept] / np.sqrt(squares[kept]), squares[kept]
