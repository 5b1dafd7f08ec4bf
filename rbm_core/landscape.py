"""Zero-temperature dynamics: local maxima of P(v), and ground states of E(v, h)."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from .backends import Parameters, cpu_flips, get_backend
from .binary import Bits, as_visible, check_counts
from .model import RBM, row_blocks
from .progress import progress_bar

# Given which rows of a block still move, and their states: their hidden values and next states.
Step = Callable[[Any, Any], tuple[Any, Any]]
_CYCLE_CHECKS = 8  # only rounding makes a cycle, so one is looked for every so many steps


@dataclass(frozen=True, repr=False)
class Descent:
    """Where descents ended, one a row.

    Attributes
    ----------
    visible, hidden
        The last states, (rows, N), and the values that the descent gives h there, (rows, M).
    converged
        True where the state is a fixed point. Elsewhere ``visible`` is merely the last state.
    cycled
        True where the descent was stopped because it went back and forth between two states.
        A row that neither converged nor cycled ran out of steps.
    n_steps
        How many steps changed the state.
    """

    visible: Bits
    hidden: NDArray[Any]
    converged: NDArray[np.bool_]
    cycled: NDArray[np.bool_]
    n_steps: NDArray[np.int64]

    def __repr__(self) -> str:
        total, converged, cycled = self.converged.size, self.converged.sum(), self.cycled.sum()
        stopped = total - converged - cycled
        return f"Descent({converged} converged, {cycled} cycled, {stopped} out of steps)"


def _dense_stepper(backend: Any, machine: Parameters, moment: str, n_rows: int) -> Step:
    _, n_visible, n_hidden = machine.weights.shape
    inputs, hidden, fields = (
        backend.zeros((1, n_rows, width), machine.weights.dtype)
        for width in (n_hidden, n_hidden, n_visible)
    )

    def step(moving: Any, states: Any) -> tuple[Any, Any]:
        n = len(moving)
        x, h, y = inputs[:, :n], hidden[:, :n], fields[:, :n]
        backend.hidden_inputs(machine, states[None], x)
        backend.moments(machine.hidden, moment, x, h)
        backend.visible_inputs(machine, h, y)
        return h[0], (y[0] > 0).view(np.uint8)

    return step


def _descend_block(xp: Any, step: Step, current: Any, max_steps: int, out: list[Any]) -> None:
    """Fill the arrays ``out``, which start at zero, with the fields of a `Descent`."""
    visible, last_hidden, converged, cycled, n_steps = out
    moving, previous = xp.arange(len(current)), current
    for count in range(max_steps + 1):
        hidden, new = step(moving, current)
        going = changed = (new != current).any(axis=1)
        if count == max_steps or count % _CYCLE_CHECKS == _CYCLE_CHECKS - 1:
            going = changed & (new != previous).any(axis=1)
            cycled[moving] = changed & ~going
            going &= count < max_steps
        stopped = ~going
        if len(done := moving[stopped]):
            visible[done], last_hidden[done] = current[stopped], hidden[stopped]
            converged[done], n_steps[done] = ~changed[stopped], count
            if len(done) == len(moving):
                return
            moving, current, new = moving[going], current[going], new[going]
        previous, current = current, new


def _descend(
    rbm: RBM, v: Any, moment: str, single_flips: bool, max_steps: int, device: str, progress: bool
) -> Descent:
    check_counts(0, max_steps=max_steps)
    rows, single = as_visible(v, rbm.n_visible)
    if single_flips and device != "cpu":
        raise ValueError("Single flips follow one another, so they run only with device='cpu'.")
    backend, width = get_backend(device), max(rbm.n_visible, rbm.n_hidden)
    stepper: Callable[[int], Step]
    if single_flips:
        stepper = functools.partial(cpu_flips.stepper, rbm, moment, True)
    elif scipy.sparse.issparse(rbm.weights):
        stepper = functools.partial(backend.sparse_stepper, rbm, moment)
    else:
        stepper = functools.partial(_dense_stepper, backend, rbm.on_device(backend), moment)
    n_rows = len(rows)
    columns = [
        np.zeros(rows.shape, np.uint8),
        np.zeros((n_rows, rbm.n_hidden), rbm.fields.dtype),
        *np.zeros((2, n_rows), bool),
        np.zeros(n_rows, np.int64),
    ]
    with progress_bar(progress, n_rows, "Descending", unit=" rows") as bar:
        for block in row_blocks(n_rows, width // backend.DESCENT_BLOCKS + 1):
            start, parts = backend.share(rows[block]), [column[block] for column in columns]
            on_host = backend.xp is np
            out = parts if on_host else [backend.zeros(part.shape, part.dtype) for part in parts]
            _descend_block(backend.xp, stepper(len(start)), start, max_steps, out)
            if not on_host:
                for part, result in zip(parts, out, strict=True):
                    part[...] = backend.to_host(result)
            bar.update(len(start))
    results: list[Any] = [column[0] for column in columns] if single else columns
    return Descent(*results)


def local_maxima(
    rbm: RBM, v: Any, *, max_steps: int = 1000, device: str = "cpu", progress: bool = True
) -> Descent:
    """Climb P(v) from each row by h ← E[h | v], v ← Θ(g + w h) (supplement Eq. 6).

    The free energy never rises. A fixed point of this map may still gain from a single flip.
    """
    return _descend(rbm, v, "mean", False, max_steps, device, progress)


def ground_states(
    rbm: RBM,
    v: Any,
    *,
    dynamics: str = "alternating",
    max_steps: int = 1000,
    device: str = "cpu",
    progress: bool = True,
) -> Descent:
    """Descend E(v, h) from each row. Sparse weights stay sparse.

    "alternating" dynamics repeats h ← Φ(I), v ← Θ(g + w h) (supplement Eq. 3). "single-flip"
    dynamics flips one unit at a time if that lowers min_h E(v, h); a step is a sweep, in order,
    over the units that stood to gain when it began. Its fixed points are those of the replica
    theory, and are fewer: it lets h respond to the flip.
    """
    if dynamics not in ("alternating", "single-flip"):
        raise ValueError(f"dynamics must be 'alternating' or 'single-flip', not {dynamics!r}.")
    return _descend(rbm, v, "mode", dynamics == "single-flip", max_steps, device, progress)
