"""The rotation that makes directions sparse."""

import numpy as np

from .arrays import Array


def varimax(columns: Array, n_steps: int = 40, inertia: float = 0) -> Array:
    """Return the rotation that leaves each column few large entries, mostly positive (Kaiser).

    Without ``inertia`` the steps are longest, but may swing between two rotations for ever.
    """
    rotated = columns
    for _ in range(n_steps):
        squares = rotated**2
        excess = squares - (means := squares.mean(axis=0)) + inertia * means.mean()
        left, _, right = np.linalg.svd(columns.T @ (rotated * excess))
        rotated = columns @ (rotation := left @ right)
    return rotation * np.where((rotated**3).sum(axis=0) < 0, -1, 1)
