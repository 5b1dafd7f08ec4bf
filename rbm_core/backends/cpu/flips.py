"""The steps of descents, over sparse weights."""

import functools
from typing import Any

import numpy as np
from numba import prange

from ..._util.jit import jit, threaded
from ..numpy import DescentStep
from ..protocol import Function
from .scalar import inline
from .sparse import Lines, add_product, downward, is_crowded, layout, product, upward
from .units import Response, addresses, evaluate


@jit()
def _update_row(v: Any, counted: Any, rows: Lines, sums: Any, thresholds: Any, net: Any) -> None:
    changes = np.empty(len(v))
    for i in range(len(v)):
        changes[i], counted[i] = float(v[i]) - counted[i], v[i]
    add_product(rows, changes, sums)
    for mu in range(len(net)):
        net[mu] = sums[mu] - thresholds[mu]


@jit()
def _respond_row(hidden: Any, columns: Lines, fields: Any, v: Any) -> None:
    inputs = fields.copy()
    add_product(columns, hidden, inputs)
    for i in range(len(v)):
        v[i] = inputs[i] > 0


@threaded
def _update(
    moving: Any, states: Any, counted: Any, rows: Lines, sums: Any, thresholds: Any, net: Any
) -> None:
    """Bring the hidden inputs ``sums`` from the ``counted`` states up to the present ones."""
    for r in prange(len(moving)):
        _update_row(states[r], counted[moving[r]], rows, sums[moving[r]], thresholds, net[r])


@threaded
def _respond(hidden: Any, columns: Lines, fields: Any, states: Any) -> None:
    for r in prange(len(states)):
        _respond_row(hidden[r], columns, fields, states[r])


@functools.cache
def _flipper(peak: Any) -> Any:
    """Return a kernel for one sweep of single flips that raise g·v + Σ ``peak``(net input).

    It first finds the units that would gain from a flip, visiting only the hidden units that one
    flip could affect. It then takes them in order, and flips those that still gain.
    """

    @threaded
    def sweep(states: Any, net: Any, fields: Any, rows: Lines, columns: Lines, reach: Any) -> None:
        for r in prange(len(states)):
            v, x = states[r], net[r]
            gains = _field_gains(v, fields)
            for mu in range(len(x)):
                if peak(x[mu] + reach[mu]) > 0 or peak(x[mu] - reach[mu]) > 0:
                    before = peak(x[mu])
                    for k in range(columns.starts[2 * mu], columns.starts[2 * mu + 2]):
                        i, weight = columns.places[k], _weight(columns, mu, k)
                        gains[i] += peak(x[mu] + (1.0 - 2.0 * v[i]) * weight) - before
            for site in range(len(v)):
                if gains[site] > 0:
                    first, last = rows.starts[2 * site], rows.starts[2 * site + 2]
                    sign = 1.0 - 2.0 * v[site]
                    gain, total = sign * fields[site], 0.0
                    for k in range(first, last):
                        before = peak(x[rows.places[k]])
                        gain += peak(x[rows.places[k]] + sign * _weight(rows, site, k)) - before
                        total += before
                    if gain > 1e-13 * total:  # a tie must not flip back and forth on rounding
                        v[site] = 1 - v[site]
                        for k in range(first, last):
                            x[rows.places[k]] += sign * _weight(rows, site, k)

    return sweep


@jit()
def _field_gains(v: Any, fields: Any) -> Any:
    gains = np.empty(len(v))
    for i in range(len(v)):
        gains[i] = (1.0 - 2.0 * v[i]) * fields[i]
    return gains


@inline
def _weight(lines: Lines, line: int, k: Any) -> float:
    if len(lines.values):
        return lines.values[k]
    return lines.size if k < lines.starts[2 * line + 1] else -lines.size


def stepper(rbm: Any, function: Function, single_flips: bool, n_rows: int) -> DescentStep:
    """Return ``step(moving, states) -> (hidden, next states)`` for rows ``moving`` of a block.

    The hidden inputs of each row are kept between steps, and updated only for units that changed.
    """
    (rows, columns, reach), compiled = layout(rbm), rbm.hidden_layer.compiled
    fields, thresholds = rbm.fields.astype(np.float64), rbm.thresholds.astype(np.float64)
    sums, nets, hiddens = np.zeros((3, n_rows, rbm.n_hidden))
    counted = np.zeros((n_rows, rbm.n_visible), np.uint8)
    unit = Response(*addresses(getattr(compiled, function), nets.dtype), nets[None, :0])

    def step(moving: Any, states: Any) -> tuple[Any, Any]:
        net, hidden, new = nets[: len(moving)], hiddens[: len(moving)], states.copy()
        if is_crowded(states[:8] != counted[moving[:8]], len(moving)):
            sums[moving] = product(states, upward(rbm), np.zeros(rbm.n_hidden))
            counted[moving] = states
        _update(moving, states, counted, rows, sums, thresholds, net)
        evaluate(2 * net.size, (unit, net[None], hidden[None]))
        if single_flips:
            _flipper(compiled.peak)(new, net, fields, rows, columns, reach)
        elif is_crowded(hidden[:8], len(moving)):
            np.greater(
                product(hidden * (columns.size or 1), downward(rbm), fields), 0, new.view(bool)
            )
        else:
            _respond(hidden, columns, fields, new)
        return hidden, new

    return step
