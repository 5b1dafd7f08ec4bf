"""The rotation that makes directions sparse."""

import numpy as np

from .arrays import Array


def varimax(columns: Array) -> Array:
    """Return the rotation that leaves each column few large entries, mostly positive (Kaiser)."""
    rotated = columns
    for _ in range(40):
        squares = rotated**2
        left, _, right = np.linalg.svd(columns.T @ (rotated * (squares - squares.mean(axis=0))))
        rotated = columns @ (rotation := left @ right)
    return rotation * np.where((rotated**3).sum(axis=0) < 0, -1, 1)
