"""What a caller may give as a seed."""

import secrets

import numpy as np

from .checks import check_counts

type Seed = int | np.random.Generator | None


def _fresh() -> int:
    return secrets.randbits(63)


def as_seed(seed: Seed) -> int:
    """Return the number that repeats a result: the one given, a generator's next, or a new one."""
    if isinstance(seed, np.random.Generator):
        return int(seed.integers(1 << 63))
    if seed is None:
        return _fresh()
    check_counts(0, seed=seed)
    return int(seed)
