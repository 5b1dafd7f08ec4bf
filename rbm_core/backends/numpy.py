"""The plain back end, ``device="numpy"``. It defines every primitive, and the others inherit it.

Arrays have the shapes of ``protocol.py``. A primitive that a step repeats writes into a buffer
``out``, whose rows must be contiguous.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._util.arrays import Array, Bits
from .protocol import (
    HIDDEN_STREAM,
    SWAP_STREAM,
    VISIBLE_STREAM,
    Function,
    Machine,
    Path,
    Schedule,
    States,
    Tally,
    Units,
)

Step = Callable[[], None]
# Given which rows of a block still move, and their states: their hidden values and next states.
DescentStep = Callable[[Array, Bits], tuple[Array, Bits]]


def seed_words(*seeds: int) -> Array:
    """Return the generator's key for each seed."""
    return np.concatenate([np.random.SeedSequence(s).generate_state(1, np.uint64) for s in seeds])


def _splitmix(key: Array, counter: Array | np.uint64) -> Array:
    """Return output number ``counter`` of the SplitMix64 generator started at ``key``."""
    z = key + (counter + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


class Backend:
    """The primitives, in plain NumPy."""

    xp: Any = np  # the module of array functions
    descent_blocks = 4  # descents take rows in blocks this many times the usual size

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
        """Return a new buffer."""
        return self.xp.zeros(shape, dtype)

    def to_device(self, array: ArrayLike, dtype: DTypeLike = np.float32) -> Array:
        """Return a copy of a NumPy array in a buffer."""
        buffer = self.zeros(np.shape(array), dtype)
        buffer[...] = array
        return buffer

    def share(self, array: Array) -> Array:
        """Return a contiguous NumPy array for the device to read, without a copy if possible."""
        return array

    def peek(self, buffer: Array) -> Array:
        """Return a buffer for NumPy to read at once, without a copy if possible."""
        return buffer

    def to_host(self, buffer: Array) -> Array:
        """Return a NumPy copy of a buffer."""
        return self.peek(buffer).copy()

    def repeater(self, step: Step, replay: bool) -> Callable[[int], None]:
        """Return a function that runs ``step`` a number of times.

        ``replay`` promises that the step only calls kernels, always the same, on fixed buffers.
        """

        def repeat(count: int) -> None:
            for _ in range(count):
                step()

        return repeat

    def together(self, first: Step, second: Step) -> None:
        """Run two parts of a step, neither of which writes a buffer that the other uses."""
        first()
        second()

    def uniforms(self, seeds: Array, clock: Array, stream: int, n_rows: int, width: int) -> Array:
        """Return numbers in (0, 1), (K, R, width), that depend on the seed, step and place alone.

        Each half of a 64-bit word gives one, and each row starts on a new word.
        """
        xp, n_words = self.xp, (width + 1) // 2
        keys = _splitmix(_splitmix(seeds, xp.full(1, stream, np.uint64)), clock.astype(np.uint64))
        words = _splitmix(keys[:, None], xp.arange(n_rows * n_words, dtype=np.uint64))
        halves = words.view(np.uint32).reshape(len(seeds), n_rows, -1)[..., :width]
        return ((halves >> 9) + 0.5) / 2**23

    def select_rows(self, data: Bits, order: Array, clock: Array, out: Bits) -> None:
        """Set ``out`` (K, R, N) to the rows of ``data`` that ``order[:, clock % T]`` lists."""
        out[...] = data[order[:, clock % order.shape[1]][:, 0]]

    def hidden_inputs(self, machine: Machine, visible: Bits, out: Array) -> None:
        """Set ``out`` (K, R, M) to the net inputs x = v w − θ."""
        out[...] = visible.astype(out.dtype) @ machine.weights + machine.hidden.bias

    def visible_inputs(self, machine: Machine, hidden: Array, out: Array) -> None:
        """Set ``out`` (K, R, N) to g + w h."""
        out[...] = hidden @ machine.weights.swapaxes(1, 2) + machine.visible.bias

    def correlate(self, visible: Bits, values: Array) -> Array:
        """Return the sum over rows of each v_i times each of ``values`` (K, R, M), as (K, N, M)."""
        return visible.swapaxes(1, 2).astype(values.dtype) @ values

    def apply(self, layer: Units, function: Function, x: Array, out: Array) -> Array:
        """Set ``out``, which may be ``x``, to a function of a layer's net inputs, and return it."""
        out[...] = getattr(layer, function)(x.astype(np.float64))
        return out

    def statistics(self, layer: Units, x: Array, mean: Array) -> dict[str, Array]:
        """Return ∂Γ/∂p for each of a layer's parameters."""
        return layer.statistics(x, mean)

    def _temper(self, path: Path, inputs: Array, base: Array) -> Array:
        """Return β·inputs + (1 − β)·base, with the β of each row's replica."""
        ladder = path.betas[:, path.clock % path.betas.shape[1]].swapaxes(1, 2)
        beta = ladder.repeat(inputs.shape[1] // ladder.shape[1], axis=1).astype(np.float64)
        return beta * inputs + (1 - beta) * base

    def draw_hidden(self, layer: Units, x: Array, path: Path, seeds: Array, out: Array) -> None:
        """Sample a layer from its tempered net inputs. ``out`` may be ``x``."""
        u = self.uniforms(seeds, path.clock, HIDDEN_STREAM, *out.shape[1:])
        out[...] = layer.draw(self._temper(path, x, path.biases), u)

    def draw_visible(self, machine: Machine, h: Array, path: Path, seeds: Array, out: Bits) -> None:
        """Sample the visible layer from its tempered law, given the hidden one."""
        self.visible_inputs(machine, h, inputs := self.zeros(out.shape))
        u = self.uniforms(seeds, path.clock, VISIBLE_STREAM, *out.shape[1:])
        out[...] = machine.visible.draw(self._temper(path, inputs, path.fields), u)

    def free_energy(self, machine: Machine, states: States, path: Path, out: Array) -> None:
        """Set ``out`` (K, R; float64) to F = −g·v − Σ Γ(x), with g and x tempered."""
        v, x = states
        fields = self._temper(path, v * machine.visible.bias, v * path.fields)
        hidden = machine.hidden.log_partition(self._temper(path, x, path.biases))
        out[...] = -fields.sum(axis=2) - hidden.sum(axis=2)

    def flip_costs(self, machine: Machine, states: States, sites: Array, out: Array) -> None:
        """Set ``out`` (K, R, S; float64) to the rise in F on flipping each of ``sites`` (R, S)."""
        v, x, gamma = states.visible, states.inputs.astype(np.float64), machine.hidden.log_partition
        rows, before = self.xp.arange(v.shape[1]), gamma(x)
        for s, site in enumerate(sites.T):
            sign = 1.0 - 2.0 * v[:, rows, site]
            gain = (gamma(x + sign[..., None] * machine.weights[:, site]) - before).sum(axis=2)
            out[..., s] = -sign * machine.visible.bias[:, 0, site] - gain

    def swap_replicas(
        self, gains: Array, states: States, seeds: Array, clock: Array, tally: Tally
    ) -> None:
        """Swap the states of replicas r and r + 1, for each r of the clock's parity, by Metropolis.

        ``gains`` (K, R) is each row's free energy at its own β less that at its partner's.
        """
        xp, n, n_rows = self.xp, tally.round_trips.shape[1], gains.shape[1]
        u = self.uniforms(seeds, clock, SWAP_STREAM, n_rows, 1)[..., 0]
        for first in range(int(clock[0]) % 2 * n, n_rows - n, 2 * n):
            cold, hot = slice(first, first + n), slice(first + n, first + 2 * n)
            chance = xp.exp(xp.minimum(gains[:, cold] + gains[:, hot], 0))
            tally.acceptance[:, first // n] += chance.mean(axis=1)
            taken = u[:, cold] < chance
            for array in (*states, tally.headings):
                ours, theirs = array[:, cold], array[:, hot]
                ours[taken], theirs[taken] = theirs[taken], ours[taken]
        coldest, hottest = tally.headings[:, :n], tally.headings[:, -n:]
        tally.round_trips[...] += coldest == 2
        coldest[...] = 1
        hottest[hottest == 1] = 2

    # Shortcuts: a tuned back end may do a whole step in one kernel. None means that it has none.

    def fused_update(
        self, machine: Machine, batch: States, chains: States, schedule: Schedule
    ) -> Step | None:
        """Return a faster `rbm_core.training.rule.update` with these arguments."""
        return None

    def sparse_descent(
        self, rbm: Any, function: Function, single_flips: bool, n_rows: int
    ) -> DescentStep | None:
        """Return a faster step of `rbm_core.landscape`, which visits only nonzero weights."""
        return None
