"""Checks of the caller's arguments."""

import numbers


def check_counts(minimum: int = 1, **counts: object) -> None:
    """Raise unless each named value is a whole number of at least ``minimum``."""
    for name, value in counts.items():
        if not isinstance(value, numbers.Integral) or isinstance(value, bool) or value < minimum:
            raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
