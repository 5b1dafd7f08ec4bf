"""What algorithms hand to a back end. Shapes: K machines, R rows, N visible and M hidden units."""

from collections.abc import Callable
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self

from .._util.arrays import Array, Bits

HIDDEN_STREAM, VISIBLE_STREAM, SWAP_STREAM = range(3)  # independent random numbers of one step
Function = Literal["mean", "mode", "log_partition"]


class Compiled(NamedTuple):
    """A layer's functions of one x and of any further parameters, to be built into kernels."""

    mean: Callable[..., float]
    mode: Callable[..., float]
    log_partition: Callable[..., float]
    draw: Callable[..., float]
    peak: Callable[..., float] | None = None
    slopes: tuple[Callable[..., float], ...] = ()  # of Γ, along each further parameter


class Units(Protocol):
    """What a back end uses of a `rbm_core.Layer`."""

    states: ClassVar[tuple[float, ...] | None]
    limits: ClassVar[tuple[tuple[str, float, float], ...]]
    compiled: ClassVar[Compiled | None]

    @property
    def bias(self) -> Array: ...
    def log_partition(self, x: Array) -> Array: ...
    def draw(self, x: Array, u: Array) -> Array: ...
    def statistics(self, x: Array, mean: Array) -> dict[str, Array]: ...
    def map(self, change: Callable[[Array], Array]) -> Self: ...


class Machine(NamedTuple):
    """K machines of one shape, on a device."""

    weights: Array  # (K, N, M)
    visible: Any  # `Units` that are `Visible`, with parameters of shape (K, 1, N)
    hidden: Units  # and (K, 1, M)


class States(NamedTuple):
    """Visible states, with the net inputs x = I − θ that they give the hidden layer."""

    visible: Bits  # (K, R, N)
    inputs: Array  # (K, R, M)


class Path(NamedTuple):
    """Tempered laws between a machine (β = 1) and a base of independent units (β = 0).

    At β a unit's input is β times its input in the machine plus 1 − β times that in the base.
    Rows form equal groups, one a replica. For draws, each row may have a base of its own.
    """

    fields: Array  # (K, 1, N), the visible units' inputs in the base
    biases: Array  # (K, 1, M), and the hidden units'
    betas: Array  # (K, T, replicas): step t uses betas[:, t % T]
    clock: Array  # (1,), which holds t. As an array, it lets a GPU run steps without the host.


class Schedule(NamedTuple):
    """The constants of the learning rule."""

    rates: Array  # (K, T): update t uses rates[:, t % T]
    penalties: Array  # (K, 2): λ and x of supplement Eq. 2
    centre: Array  # (N,), subtracted from v in the weights' gradient; zeros for the plain one
    clock: Array


class Tally(NamedTuple):
    """Running totals of replica exchange."""

    acceptance: Array  # (K, replicas − 1): the mean chance of a swap, summed over its offers
    headings: Array  # (K, R): 1 once a state has been coldest, and 2 once it has then been hottest
    round_trips: Array  # (K, chains)
