"""The restricted Boltzmann machine of Eq. 1."""

import copy
import functools
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import storage
from .backends import Parameters, Path, cpu
from .backends.units import UNITS, check_kind
from .binary import Bits, as_columns, as_visible, check_counts

FORMAT_VERSION = 1
_BLOCK = 1 << 19  # values in a block of rows: bounds the memory of a call, whatever its rows
_COLD, _STOPPED_CLOCK = np.ones((1, 1, 1), np.float32), np.zeros(1, np.int64)


def _frozen(values: Any, dtype: DTypeLike, name: str) -> Any:
    if scipy.sparse.issparse(values):
        array = scipy.sparse.csc_array(values, dtype=dtype, copy=True)
        array.sum_duplicates()
        parts = [array.data, array.indices, array.indptr]
    else:
        array = np.array(values, dtype=dtype, order="C")
        parts = [array]
    if not np.isfinite(parts[0]).all():
        raise ValueError(f"{name} must be finite, but some are NaN or infinite.")
    for part in parts:
        part.flags.writeable = False
    return array


def seed_words(*seeds: int) -> NDArray[np.uint64]:
    """Return the back end's key for each seed."""
    for seed in seeds:
        check_counts(0, seed=seed)
    return np.concatenate([np.random.SeedSequence(s).generate_state(1, np.uint64) for s in seeds])


def row_blocks(n_rows: int, width: int) -> Sequence[slice]:
    """Cut rows into blocks that are small enough to work on at once."""
    step = max(256, _BLOCK // width)
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def cold_path(backend: Any, machine: Parameters) -> Path:
    """Return the path that stays at β = 1."""
    return Path(machine.fields, machine.biases, backend.to_device(np.ones((1, 1, 1))))


def _draw(kind: str, seeds: Any, clock: Any, inputs: Any, out: Any) -> None:
    """Sample units from their inputs at β = 1, and advance the clock."""
    values = inputs.astype(np.float32, copy=False)
    cpu.draw_hidden(kind, values, Path(None, values[:, :1], _COLD), seeds, clock, values)
    out[...] = values
    clock += 1


class RBM:
    """An immutable machine with energy E = −v·w·h − g·v + Σ U(h), where U(h) includes θ h.

    Methods take visible states as rows of 0/1 or ±1; one bare state gives one bare result.

    Parameters
    ----------
    weights
        w, of shape (N, M); a NumPy or SciPy sparse array. A machine with float32 weights computes
        in float32, and any other in float64. Samplers always work in float32.
    fields
        g, of shape (N,).
    thresholds
        θ, of shape (M,). A higher threshold makes a unit less active.
    hidden
        "relu" (a unit Gaussian truncated to h ≥ 0), "bernoulli" or "linear".
    metadata
        JSON values and arrays to keep with the machine.
    """

    def __init__(
        self,
        weights: Any,
        fields: ArrayLike,
        thresholds: ArrayLike,
        hidden: str = "relu",
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        check_kind(hidden)
        dtype = np.float32 if getattr(weights, "dtype", None) == np.float32 else np.float64
        self._weights = _frozen(weights, dtype, "weights")
        self._fields = _frozen(fields, dtype, "fields")
        self._thresholds = _frozen(thresholds, dtype, "thresholds")
        shape = self._weights.shape
        if len(shape) != 2 or 0 in shape or shape != self._fields.shape + self._thresholds.shape:
            raise ValueError(
                "weights, fields and thresholds must have shapes (N, M), (N,) and (M,), not "
                f"{shape}, {self._fields.shape} and {self._thresholds.shape}."
            )
        self._hidden, self._width = hidden, max(shape)
        self._metadata = copy.deepcopy(dict(metadata or {}))
        self._placed: dict[tuple[Any, Any], Parameters] = {}

    @property
    def weights(self) -> Any:
        """The weights w, (N, M), read-only."""
        return self._weights

    @property
    def fields(self) -> NDArray[Any]:
        """The visible fields g, (N,), read-only."""
        return self._fields.view()

    @property
    def thresholds(self) -> NDArray[Any]:
        """The hidden thresholds θ, (M,), read-only."""
        return self._thresholds.view()

    @property
    def hidden(self) -> str:
        """The kind of hidden unit."""
        return self._hidden

    @property
    def metadata(self) -> Mapping[str, Any]:
        """A read-only copy of what is known of the machine's data and origin."""
        return MappingProxyType(copy.deepcopy(self._metadata))

    @property
    def n_visible(self) -> int:
        """N."""
        return len(self._fields)

    @property
    def n_hidden(self) -> int:
        """M."""
        return len(self._thresholds)

    def __repr__(self) -> str:
        return f"RBM({self.n_visible} visible, {self.n_hidden} {self.hidden} hidden units)"

    def __reduce__(self) -> tuple[Any, ...]:
        return RBM, (self._weights, self._fields, self._thresholds, self._hidden, self._metadata)

    def replace(self, **changes: Any) -> "RBM":
        """Return a machine with some of the constructor's arguments changed."""
        names = ("weights", "fields", "thresholds", "hidden", "metadata")
        return RBM(**{name: getattr(self, name) for name in names} | changes)

    def dense_weights(self) -> NDArray[Any]:
        """Return the weights as a NumPy array, expanding them if they are sparse."""
        weights = self._weights
        return weights.toarray() if scipy.sparse.issparse(weights) else weights

    def on_device(self, backend: Any, dtype: DTypeLike | None = None) -> Parameters:
        """Return the parameters in a back end's buffers, which callers must not change."""
        dtype = np.dtype(dtype or self._fields.dtype)
        if (backend, dtype) not in self._placed:
            weights = backend.to_device(self.dense_weights()[None], dtype)
            self._placed[backend, dtype] = self._layers(backend, dtype)._replace(weights=weights)
        return self._placed[backend, dtype]

    def _layers(self, backend: Any, dtype: DTypeLike) -> Parameters:
        """Return the parameters without the weights, which may be too many to expand."""
        fields, biases = (
            backend.to_device(row[None, None], dtype) for row in (self._fields, -self._thresholds)
        )
        return Parameters(None, fields, biases, self.hidden)

    def encode(self, data: Any) -> Bits:
        """Return raw data as 0/1 rows, with the threshold and column order of the training."""
        threshold, names = (self._metadata.get(key) for key in ("threshold", "columns"))
        return as_columns(data, self.n_visible, threshold, names)

    @functools.cached_property
    def _on_cpu(self) -> Parameters:
        """The parameters in their own precision. Sparse weights are missing from them."""
        sparse = scipy.sparse.issparse(self._weights)
        return self._layers(cpu, self._fields.dtype) if sparse else self.on_device(cpu)

    def _up(self, visible: Any, out: Any) -> None:
        """Set ``out`` (1, R, M) to the net hidden inputs."""
        if self._on_cpu.weights is None:
            out[0] = visible[0] @ self._weights - self._thresholds
        else:
            cpu.hidden_inputs(self._on_cpu, visible, out)

    def _down(self, hidden: Any, out: Any) -> None:
        """Set ``out`` (1, R, N) to the visible inputs."""
        if self._on_cpu.weights is None:
            out[0] = hidden[0] @ self._weights.T + self._fields
        else:
            cpu.visible_inputs(self._on_cpu, hidden, out)

    def map_rows(self, v: Any, compute: Callable[[Any, Parameters, Any, Any], Any]) -> NDArray[Any]:
        """Join ``compute(backend, machine, visible, net inputs)`` over blocks of rows of ``v``.

        Sparse weights are not expanded, and are then missing from ``machine``.
        """
        rows, single = as_visible(v, self.n_visible)
        blocks = row_blocks(len(rows), self._width)
        inputs = np.empty((1, blocks[0].stop, self.n_hidden), self._fields.dtype)
        for block in blocks:
            visible, net = rows[None, block], inputs[:, : block.stop - block.start]
            self._up(visible, net)
            result = compute(cpu, self._on_cpu, visible, net)[0]
            if len(blocks) == 1:
                return result[0] if single else result
            if block.start == 0:
                out = np.empty((len(rows), *result.shape[1:]), result.dtype)
            out[block] = result
        return out

    def _layer(
        self,
        rows: Any,
        single: bool,
        width: int,
        product: Any,
        finish: Callable[..., Any],
        *how: Any,
    ) -> NDArray[Any]:
        """Return the other layer's inputs after ``finish(*how, inputs, out)``, done in place."""
        rows, out = rows[None], np.empty((1, len(rows), width), self._fields.dtype)
        if out.size <= _BLOCK:
            blocks = [(rows, out)]
        else:
            blocks = [(rows[:, b], out[:, b]) for b in row_blocks(out.shape[1], self._width)]
        for states, inputs in blocks:
            product(states, inputs)
            finish(*how, inputs, inputs)
        return out[0, 0] if single else out[0]

    def _hidden_layer(self, v: Any, finish: Callable[..., Any], *how: Any) -> NDArray[Any]:
        n_visible, n_hidden = self._weights.shape
        return self._layer(*as_visible(v, n_visible), n_hidden, self._up, finish, *how)

    def hidden_input(self, v: Any) -> NDArray[Any]:
        """Return the inputs I = v·w, (rows, M), before thresholds."""
        return self._hidden_layer(v, np.add, self._thresholds)

    def hidden_mean(self, v: Any) -> NDArray[Any]:
        """Return E[h | v], (rows, M)."""
        return self._hidden_layer(v, cpu.moments, self._hidden, "mean")

    def hidden_mode(self, v: Any) -> NDArray[Any]:
        """Return the most likely h given v, Φ(I), (rows, M)."""
        return self._hidden_layer(v, cpu.moments, self._hidden, "mode")

    def sample_hidden(self, v: Any, seed: int = 0) -> NDArray[Any]:
        """Draw h from P(h | v), (rows, M)."""
        return self._hidden_layer(v, _draw, self._hidden, seed_words(seed), np.zeros(1, np.int64))

    def free_energy(self, v: Any) -> NDArray[np.float64]:
        """Return F(v), with P(v) = exp(−F)/Z and all constants included (supplement Eq. 4)."""
        return self.map_rows(v, self._free_energies)

    def _free_energies(self, backend: Any, machine: Parameters, visible: Any, net: Any) -> Any:
        out, path = np.empty(net.shape[:2]), Path(machine.fields, machine.biases, _COLD)
        backend.free_energy(machine, visible, net, path, _STOPPED_CLOCK, out)
        return out

    def _as_hidden(self, h: ArrayLike) -> NDArray[Any]:
        hidden = np.asarray(h, self._fields.dtype, order="C")
        if hidden.ndim not in (1, 2) or hidden.shape[-1] != self.n_hidden:
            raise ValueError(
                f"The machine has {self.n_hidden} hidden units, but h has shape {hidden.shape}."
            )
        if np.count_nonzero(np.isfinite(hidden)) < hidden.size:
            raise ValueError("h must be finite, but some values are NaN or infinite.")
        return hidden

    def _visible_layer(self, h: ArrayLike, finish: Callable[..., Any], *how: Any) -> NDArray[Any]:
        hidden, (n_visible, n_hidden) = self._as_hidden(h), self._weights.shape
        rows = hidden.reshape(-1, n_hidden)
        return self._layer(rows, hidden.ndim == 1, n_visible, self._down, finish, "bernoulli", *how)

    def visible_mean(self, h: ArrayLike) -> NDArray[Any]:
        """Return E[v | h], (rows, N)."""
        return self._visible_layer(h, cpu.moments, "mean")

    def sample_visible(self, h: ArrayLike, seed: int = 0) -> Bits:
        """Draw v from P(v | h), (rows, N)."""
        seeds = ~seed_words(seed)  # not the draws that gave h, if one seed serves both
        return self._visible_layer(h, _draw, seeds, np.zeros(1, np.int64)).astype(np.uint8)

    def energy(self, v: Any, h: ArrayLike) -> NDArray[np.float64]:
        """Return E(v, h) of Eq. 1 for each pair of rows; infinite where h is not allowed."""
        (rows, single), hidden = as_visible(v, self.n_visible), self._as_hidden(h)
        states = hidden.reshape(-1, self.n_hidden)
        if len(rows) != len(states) and 1 not in (len(rows), len(states)):
            raise ValueError(f"v has {len(rows)} rows and h has {len(hidden)}. They must pair up.")
        net, states = np.broadcast_arrays(self._hidden_layer(rows, lambda *_: None), states)
        energies = np.empty(len(net))
        for block in row_blocks(len(net), 8 * self.n_hidden):
            terms = UNITS[self.hidden].potential(states[block]) - net[block] * states[block]
            energies[block] = np.einsum("ij->i", terms, dtype=np.float64)
        energies -= np.einsum("ij,j->i", rows, self._fields, dtype=np.float64)
        return energies[0] if single and hidden.ndim == 1 else energies

    def power(self, beta: int) -> "RBM":
        """Return the machine whose law is P(v)^β: each hidden unit β times (supplement II.D)."""
        check_counts(beta=beta)
        weights = np.tile(self.dense_weights(), beta)
        thresholds = np.tile(self._thresholds, beta)
        return self.replace(weights=weights, fields=beta * self._fields, thresholds=thresholds)

    def to_dict(self) -> dict[str, Any]:
        """Return the machine as plain values and NumPy arrays, as its file holds them."""
        weights = self._weights
        if scipy.sparse.issparse(weights):
            weights = {"data": weights.data, "indices": weights.indices, "indptr": weights.indptr}
        arrays = {"weights": weights, "fields": self._fields, "thresholds": self._thresholds}
        return arrays | {"hidden": self._hidden, "metadata": dict(self.metadata)}

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "RBM":
        """Rebuild a machine from `to_dict`."""
        weights = content["weights"]
        if isinstance(weights, Mapping):
            shape = len(content["fields"]), len(content["thresholds"])
            parts = weights["data"], weights["indices"], weights["indptr"]
            weights = scipy.sparse.csc_array(parts, shape=shape)
            weights.check_format()
        return cls(**{**content, "weights": weights})

    def save(self, path: storage.PathLike) -> None:
        """Write the machine to a .npz file. An existing file is replaced only by a whole one."""
        storage.write(path, "model", FORMAT_VERSION, self.to_dict())


def load(path: storage.PathLike) -> RBM:
    """Read a machine that `RBM.save` wrote."""
    return RBM.from_dict(storage.read(path, "model", FORMAT_VERSION))
