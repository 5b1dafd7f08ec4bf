"""Solutions of the replica equations at a fixed number of magnetised hidden units."""

import math
import numbers
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from numpy.typing import ArrayLike

from rbm_core.theory import equations
from rbm_core.theory.sites import Sparsity, overlap_law, sparsity_of

Echo = float | Literal["sticky"]
LARGEST_LOG = 709.0  # exp overflows just above


class Problem(NamedTuple):
    """Everything but α, in rescaled units. p = 0 stands for the limit p → 0."""

    sparsity: Sparsity
    ell: float
    g: float
    theta: float
    p: float = 0.0
    epsilon: float = 0.0
    echo_on: float = 0.5
    echo_off: float = 0.5
    branch: float = 1.0

    def arguments(self) -> tuple[equations.Sites, equations.Model]:
        sparsity, ell, g, theta, p, *options = self
        sites = sparsity.x, sparsity.share, overlap_law(sparsity, ell, p)
        return sites, (ell, g, theta, *options)  # type: ignore[return-value]


@dataclass(frozen=True)
class Solution:
    """Order parameters of one state.

    Attributes:
        ell: The index ℓ = Lp; 0 in the spin glass.
        m_tilde: Magnetisation m/(p/2) of the L strong hidden units.
        q: Mean of v_i, weighted by p_i/p.
        activity: Plain mean of v_i. It equals q for homogeneous sparsity.
        r: Mean square of the weak hidden units; divided by p in the limit p → 0.
        B: Response of a weak hidden unit to its input.
        C: Response of the visible layer, as a hidden unit feels it.
        energy: Ground-state energy per visible unit; divided by p in the limit p → 0 (e_ℓ).
        slope: de_ℓ/dℓ in the limit p → 0, else ``None``.
        alpha: The load at which it was solved.
        problem: The other parameters, rescaled.
    """

    ell: float
    m_tilde: float
    q: float
    activity: float
    r: float
    B: float
    C: float
    energy: float
    slope: float | None
    alpha: float = field(repr=False)
    problem: Problem = field(repr=False, compare=False)


def checked(name: str, value: float, low: float = -1e100, high: float = 1e100) -> float:
    """``value`` as a float, if it is a number in [low, high]."""
    if not isinstance(value, (float, int, numbers.Real)):  # the last alone is slow
        raise TypeError(f"{name} must be one real number, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {value}")
    return float(value)


def _whole(name: str, value: int, low: float) -> float:
    if checked(name, value, low) % 1:
        raise ValueError(f"{name} must be a whole number, not {value}")
    return float(value)


def sparse_problem(
    ell: float, theta_tilde: float, g_tilde: float, p_tilde: ArrayLike | None, branch: int = 1
) -> Problem:
    """Check the parameters of the limit p → 0."""
    return Problem(
        sparsity_of(p_tilde),
        checked("ell", ell, 1e-12),
        checked("g_tilde", g_tilde),
        checked("theta_tilde", theta_tilde, -1e6, 1e6),
        branch=_whole("branch", branch, -1e6),
    )


def _finite_problem(
    L: int,
    p: float,
    theta: float,
    g: float,
    p_tilde: ArrayLike | None,
    n_visible: int | None,
    branch: int,
    echo: Echo,
    hidden: str,
) -> Problem:
    p = checked("p", p, 1e-12, 1)
    rescaled = checked("theta", theta) / math.sqrt(p), checked("g", g) / p
    problem = sparse_problem(_whole("L", L, 1) * p, *rescaled, p_tilde, branch)
    if p * problem.sparsity.largest > 1 + 1e-9:
        raise ValueError("p times the largest p_tilde is a probability above 1: lower either")
    if hidden not in ("relu", "linear"):
        raise ValueError(f"the theory covers hidden='relu' and 'linear', not {hidden!r}")
    if hidden == "linear":
        if theta != 0:
            raise ValueError("linear hidden units have no threshold: pass theta=0")
        problem = problem._replace(theta=math.nan)
    size = math.inf if n_visible is None else _whole("n_visible", n_visible, 1)
    echo_on, echo_off = (1.0, 0.0) if echo == "sticky" else (checked("echo", echo, 0, 1),) * 2
    epsilon = 2 * rescaled[0] / math.sqrt(p * size)
    return problem._replace(p=p, epsilon=epsilon, echo_on=echo_on, echo_off=echo_off)


def _solution(
    problem: Problem, alpha: float, state: equations.State, slope: float | None = None
) -> Solution:
    m, q, activity, r, b, c = state
    # Each hidden unit sits at its optimum, where it contributes -h²/2.
    energy = -problem.ell * (m - problem.epsilon) ** 2 / 8 - problem.g * activity - alpha * r / 2
    unit = problem.p or 1.0
    return Solution(
        problem.ell, m, q, activity, r * unit, b, c, energy * unit, slope, alpha, problem
    )


def solve_problem(problem: Problem, alpha: float) -> Solution | None:
    """Solve a problem whose parameters have been checked."""
    target = math.log(alpha) if alpha else -math.inf
    sites, model = problem.arguments()
    reached, state = equations.follow(sites, model, target)
    if not reached >= target - 1e-10:
        return None
    m, _, _, r, b, _ = state
    if problem.p:
        return _solution(problem, alpha, state)
    slope = equations.energy_slope(sites, problem.g, m, math.sqrt(alpha * r), alpha * b)
    return _solution(problem, alpha, state, slope)


def glass_of(problem: Problem, alpha: float) -> Solution | None:
    """The spin glass that competes with a problem's magnetised state."""
    problem = problem._replace(ell=0.0)
    sites, model = problem.arguments()
    state = equations.glass(sites, (1.0, *model[1:]), alpha) if alpha else (math.nan,) * 6
    return None if math.isnan(state[0]) else _solution(problem, alpha, state)


def _fold(problem: Problem) -> float | None:
    reached, _ = equations.follow(*problem.arguments(), LARGEST_LOG)
    if math.isnan(reached):
        return None
    return math.inf if reached == LARGEST_LOG else math.exp(reached)


def solve(
    L: int,
    p: float,
    alpha: float,
    theta: float,
    g: float,
    p_tilde: ArrayLike | None = None,
    *,
    n_visible: int | None = None,
    branch: int = 1,
    echo: Echo = 0.5,
    hidden: str = "relu",
) -> Solution | None:
    """The state of a random RBM with L magnetised hidden units (Eq. 2), or ``None`` if it has none.

    Args:
        L: Number of magnetised hidden units.
        p: Fraction of non-zero weights.
        alpha: Hidden units per visible unit.
        theta: Threshold of the hidden units, in the paper's raw units.
        g: Field on the visible units, in the paper's raw units.
        p_tilde: Equally weighted values of p_i/p, with mean 1; ``None`` is homogeneous. More than
            32 distinct values are replaced by their 32-point Gauss rule.
        n_visible: N, to include the threshold's pull on the magnetised units. Default: infinite.
        branch: The state continues from v_i = [W_i ≥ branch] at α = 0.
        echo: Share κ of its own echo that a visible unit feels. 1/2 is the replica result, and
            describes single flips. ``"sticky"`` (all if on, none if off) is a heuristic for
            alternating updates.
        hidden: ``"relu"`` or ``"linear"``.
    """
    problem = _finite_problem(L, p, theta, g, p_tilde, n_visible, branch, echo, hidden)
    return solve_problem(problem, checked("alpha", alpha, 0))


def critical_alpha(
    L: int,
    p: float,
    theta: float,
    g: float,
    p_tilde: ArrayLike | None = None,
    *,
    n_visible: int | None = None,
    branch: int = 1,
    echo: Echo = 0.5,
    hidden: str = "relu",
) -> float | None:
    """The α at which the state of :func:`solve` folds and disappears (Fig. 3a).

    ``None`` if the state does not exist even at α = 0, and ``inf`` if α_c exceeds every float.

    ``L``, ``p``, ``theta``, ``g``, ``p_tilde``, ``n_visible``, ``branch``, ``echo`` and ``hidden``
    are as for :func:`solve`.
    """
    return _fold(_finite_problem(L, p, theta, g, p_tilde, n_visible, branch, echo, hidden))


def solve_sparse(
    ell: float,
    alpha: float,
    theta_tilde: float,
    g_tilde: float,
    p_tilde: ArrayLike | None = None,
    *,
    branch: int = 1,
) -> Solution | None:
    """:func:`solve` for p → 0 at fixed ℓ = Lp, θ̃ = θ/√p and g̃ = g/p. Its energy is e_ℓ.

    ``ell`` is ℓ, and ``branch`` is as for :func:`solve`. ``alpha``, ``theta_tilde``, ``g_tilde``
    and ``p_tilde`` are as for :func:`phase`.
    """
    problem = sparse_problem(ell, theta_tilde, g_tilde, p_tilde, branch)
    return solve_problem(problem, checked("alpha", alpha, 0))


def critical_alpha_sparse(
    ell: float,
    theta_tilde: float,
    g_tilde: float,
    p_tilde: ArrayLike | None = None,
    *,
    branch: int = 1,
) -> float | None:
    """:func:`critical_alpha` for p → 0.

    ``ell``, ``theta_tilde``, ``g_tilde``, ``p_tilde`` and ``branch`` are as for
    :func:`solve_sparse`.
    """
    return _fold(sparse_problem(ell, theta_tilde, g_tilde, p_tilde, branch))


def spin_glass(
    alpha: float, theta_tilde: float, g_tilde: float, p_tilde: ArrayLike | None = None
) -> Solution | None:
    """The state with m = 0 and q > 0, or ``None``. It is rescaled, and the same at every p.

    ``alpha``, ``theta_tilde``, ``g_tilde`` and ``p_tilde`` are as for :func:`phase`.
    """
    return glass_of(sparse_problem(1, theta_tilde, g_tilde, p_tilde), checked("alpha", alpha, 0))
