"""A quick singular value decomposition."""

import numpy as np


def left_singular(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Left singular vectors and squared singular values, least first, from the smaller Gram matrix."""
    wide = len(matrix) <= matrix.shape[1]
    squares, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    kept = squares > 1e-10 * max(squares[-1], 1)
    squares, vectors = squares[kept], vectors[:, kept]
    return vectors if wide else matrix @ vectors / np.sqrt(squares), squares
