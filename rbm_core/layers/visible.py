"""What a layer must know, besides its law, in order to hold data."""

from typing import ClassVar

import numpy as np

from .._util.arrays import Array, Bits


class Visible:
    """A site of the data that is one bit. `Categorical` overrides this for sites with more values.

    Algorithms see only rows of bits. Users see arrays by site, and states as codes.
    """

    n_categories: ClassVar[int | None] = None

    @classmethod
    def chance(cls, means: Array, v: Bits | int) -> Array:
        """Return factors whose product is the chance of ``v``, for independent sites."""
        return np.where(v, means, 1 - means)

    @classmethod
    def pick(cls, means: Array, u: Array) -> Array:
        """Return a sample of independent sites, made from uniform numbers."""
        return u < means

    @classmethod
    def soften(cls, means: Array, floor: float) -> Array:
        """Return means that leave each site about this chance, at least, of another value."""
        return means.clip(floor, 1 - floor)

    @classmethod
    def fields_for(cls, means: Array, n_rows: float) -> Array:
        """Return the fields of independent sites, crediting a constant one with half a change."""
        means = cls.soften(means, 0.5 / (n_rows + 1))
        return np.log(means / cls.chance(means, 0))

    @classmethod
    def fix_gauge(cls, weights: Array) -> None:
        """Remove from weights (..., bits, M) whatever shifts the inputs alike in every state."""

    @classmethod
    def by_site(cls, array: Array, axis: int = -1) -> Array:
        """Return a view in which an axis of bits has become the axes that users see."""
        return array

    @classmethod
    def by_bit(cls, array: Array) -> Array:
        """Undo `by_site` on the first axis."""
        return array

    @classmethod
    def decode(cls, bits: Bits) -> Bits:
        """Return states as users see them."""
        return bits
