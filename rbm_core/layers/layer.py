"""What every layer is."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from .._util.arrays import Array
from ..backends.protocol import Compiled

KINDS: dict[str, type["Layer"]] = {}


@dataclass(frozen=True, eq=False)
class Layer(ABC):
    """Units that are independent given their net inputs x, with P(h | x) ∝ exp(x h − U₀(h)).

    A subclass is a kind of unit, known by its name in lower case. Its methods work element by
    element on arrays. Each field that it declares, with a first value, is a further parameter of
    every unit, and is learned if `statistics` lists it.

    Attributes
    ----------
    bias
        What each unit adds to its input to make x: g in the visible layer, and −θ in the hidden.
    states
        The values of a unit, if they are few. Such a layer saturates, and can be enumerated.
    """

    bias: Array
    name: ClassVar[str]
    states: ClassVar[tuple[float, ...] | None] = None
    rectified: ClassVar[bool] = False  # silent below its threshold, and unbounded above
    limits: ClassVar[tuple[tuple[str, float, float], ...]] = ()  # that training keeps a field in
    compiled: ClassVar[Compiled | None] = None
    # For the default learning rate: a factor on it, and the most that it may be.
    rate_gain: ClassVar[float] = 1
    largest_rate: ClassVar[float] = 0.1

    def __init_subclass__(cls, hidden: bool = True) -> None:
        dataclass(frozen=True, eq=False)(cls)
        cls.name = cls.__name__.lower()
        cls.compiled = vars(cls).get("compiled")  # a parent's kernels have the parent's formulas
        if cls.name in KINDS and KINDS[cls.name].__module__.startswith(f"{__package__}."):
            raise TypeError(f"{cls.name!r} is a built-in kind of unit. Give yours another name.")
        KINDS.update({cls.name: cls} if hidden else {})

    @abstractmethod
    def potential(self, h: Array) -> Array:
        """Return U₀(h), the potential less its threshold term; infinite where h is not allowed."""

    @abstractmethod
    def log_partition(self, x: Array) -> Array:
        """Return Γ(x) = log ∫ exp(x h − U₀(h)) dh, which is −U^eff of supplement Eq. 4."""

    @abstractmethod
    def mean(self, x: Array) -> Array:
        """Return E[h | x], which is Γ′(x)."""

    @abstractmethod
    def mode(self, x: Array) -> Array:
        """Return the most likely h."""

    @abstractmethod
    def draw(self, x: Array, u: Array) -> Array:
        """Return a sample of h, made from a uniform number u."""

    def statistics(self, x: Array, mean: Array) -> dict[str, Array]:
        """Return ∂Γ/∂p for each parameter p. Learning matches their averages with the data's."""
        return {"bias": mean}

    def peak(self, x: Array) -> Array:
        """Return the largest value of x h − U₀(h), which is Γ at zero temperature."""
        return x * (h := self.mode(x)) - self.potential(h)

    def check(self) -> None:  # noqa: B027
        """Raise a ValueError if the parameters give no law."""

    def map(self, change: Callable[[Array], Array]) -> Self:
        """Return the layer with a change made to each parameter, given one value a unit."""
        shape = self.bias.shape
        each = {name: np.full(shape, p) if np.isscalar(p) else p for name, p in vars(self).items()}
        return type(self)(**{name: change(p) for name, p in each.items()})


type Kind = str | type[Layer]


def kind_of(hidden: Kind) -> type[Layer]:
    """Return the class of a kind of unit, given it or its name."""
    if isinstance(hidden, type) and issubclass(hidden, Layer):
        KINDS[hidden.name] = hidden  # of two classes with one name, the one in use
        return hidden
    if not isinstance(hidden, str) or hidden not in KINDS:
        raise ValueError(
            f"hidden must be one of {', '.join(map(repr, KINDS))} or a subclass of rc.Layer, not "
            f"{hidden!r}. To use a machine with units of your own, define their class first."
        )
    return KINDS[hidden]
