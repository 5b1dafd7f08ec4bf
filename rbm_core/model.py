"""The restricted Boltzmann machine of Eq. 1: two layers, and the weights between them."""

import copy
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from ._util import storage
from ._util.arrays import SPARSE_PARTS, Array, Bits, Weights, frozen, frozen_sparse, row_blocks
from ._util.checks import check_counts
from ._util.seeds import Seed, as_seed
from .backends import Backend, get_backend
from .backends.numpy import seed_words
from .backends.protocol import Function, Machine, Path, States
from .encoding import Encoder
from .layers import DEFAULT, VISIBLE, Kind, Layer, kind_of, visible_kind
from .table import Data, dense

FORMAT_VERSION = 1


def cold_path(backend: Backend, machine: Machine) -> Path:
    """Return the path that stays at β = 1."""
    betas, clock = backend.to_device([[[1]]]), backend.zeros((1,), np.int64)
    return Path(machine.visible.bias, machine.hidden.bias, betas, clock)


class RBM:
    """An immutable machine with energy E = −v·w·h − g·v + Σ U(h), where U(h) includes θ h.

    Methods take visible states as `encode` does; one bare state gives one bare result. If a visible
    unit has q categories, states hold codes from 0 to q − 1, and weights, fields and visible means
    have the axes (N, q) in place of N.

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
        The kind of hidden unit: a subclass of `Layer`, or its name.
    metadata
        JSON values and arrays to keep with the machine.
    parameters
        The further parameters that this kind of unit declares, if any, each of shape (M,).
    """

    def __init__(
        self,
        weights: ArrayLike | Weights,
        fields: ArrayLike,
        thresholds: ArrayLike,
        hidden: Kind = DEFAULT,
        metadata: Mapping[str, Any] | None = None,
        parameters: Mapping[str, ArrayLike] | None = None,
    ) -> None:
        dtype = np.dtype("f4" if getattr(weights, "dtype", None) == np.float32 else "f8")
        self._sparse, sites = scipy.sparse.issparse(weights), np.shape(fields)
        if self._sparse:
            self._weights = frozen_sparse(weights, dtype, "weights")
        else:
            self._weights = frozen(weights, dtype, "weights")
        layer = kind_of(hidden)(-frozen(thresholds, dtype, "thresholds"), **(parameters or {}))
        self._hidden = layer.map(lambda values: frozen(values, dtype, "parameters"))
        self._hidden.check()
        shape = self._weights.shape
        for each in vars(self._hidden).values():
            if (
                len(sites) not in (1, 2)
                or 0 in shape
                or shape != (*sites, each.size)
                or each.ndim != 1
            ):
                raise ValueError(
                    "weights, fields and thresholds must have shapes (N, M), (N,) and (M,), or "
                    f"(N, q, M), (N, q) and (M,), not {shape}, {sites} and {each.shape}."
                )
        self._shown = kind = visible_kind(sites[1] if len(sites) > 1 else None)
        self._visible = kind(frozen(kind.by_bit(np.asarray(fields)), dtype, "fields"))
        if kind.n_categories:
            self._weights = frozen(kind.by_bit(self._weights), dtype, "weights")
        self._metadata = copy.deepcopy(dict(metadata or {}))
        self._placed: dict[tuple[Backend, DTypeLike], Machine] = {}

    @property
    def weights(self) -> Weights:
        """The weights w, (N, M), read-only."""
        # A sparse array can be given new parts, so each caller gets its own around the same ones.
        return copy.copy(self._weights) if self._sparse else self._by_site(self._weights, 0)

    @property
    def fields(self) -> Array:
        """The visible fields g, (N,), read-only."""
        return self._by_site(self._visible.bias, 0)

    @property
    def thresholds(self) -> Array:
        """The hidden thresholds θ, (M,), read-only."""
        return frozen(-self._hidden.bias, self.fields.dtype, "thresholds")

    @property
    def visible_layer(self) -> Any:
        """The visible units, with their fields."""
        return self._visible

    @property
    def hidden_layer(self) -> Layer:
        """The hidden units, with their parameters."""
        return self._hidden

    @property
    def hidden(self) -> str:
        """The name of their kind."""
        return self._hidden.name

    @property
    def metadata(self) -> Mapping[str, Any]:
        """A read-only copy of what is known of the machine's data and origin."""
        return MappingProxyType(copy.deepcopy(self._metadata))

    @property
    def encoder(self) -> Encoder:
        """What turns data into this machine's states."""
        coding = self._metadata | {"n_categories": self.n_categories}
        return Encoder.of(len(self._visible.bias), coding, takes_bits=self._shown is VISIBLE)

    @property
    def flat(self) -> "RBM":
        """The machine as algorithms see it, with each category of a unit a bit of its own."""
        twin = object.__new__(RBM)
        vars(twin).update(vars(self), _shown=VISIBLE)
        return twin

    def _by_site(self, array: Array, axis: int = -1) -> Array:
        return self._shown.by_site(array.view(), axis)

    @property
    def n_categories(self) -> int | None:
        """q, or None if the visible units are binary."""
        return self._visible.n_categories

    @property
    def n_visible(self) -> int:
        """N."""
        return len(self.fields)

    @property
    def n_hidden(self) -> int:
        """M."""
        return self._weights.shape[1]

    def __repr__(self) -> str:
        each = f" of {self.n_categories} categories" if self.n_categories else ""
        return f"RBM({self.n_visible} visible{each}, {self.n_hidden} {self.hidden} hidden units)"

    def _arguments(self) -> dict[str, Any]:
        further = {name: p for name, p in vars(self._hidden).items() if name != "bias"}
        return {
            "weights": self.weights,
            "fields": self.fields,
            "thresholds": self.thresholds,
            "hidden": type(self._hidden),
            "metadata": dict(self.metadata),
        } | ({"parameters": further} if further else {})

    def __reduce__(self) -> tuple[Any, ...]:
        return RBM, tuple(self._arguments().values())

    def replace(self, **changes: Any) -> "RBM":
        """Return a machine with some of the constructor's arguments changed."""
        stale: dict[str, Any] = {"parameters": None} if "hidden" in changes else {}
        return RBM(**self._arguments() | stale | changes)

    def dense_weights(self) -> Array:
        """Return the weights as a NumPy array, expanding them if they are sparse."""
        return dense(self.weights)

    def encode(self, data: Data) -> Bits:
        """Return data as states, with the threshold and the column order of the training."""
        return self.decode(self.encoder.encode(data).values)

    def decode(self, bits: Bits) -> Bits:
        """Return states of the `flat` machine as this one's."""
        return self._shown.decode(bits)

    def on_device(self, backend: Backend, dtype: DTypeLike | None = None) -> Machine:
        """Return the machine in a back end's buffers, which callers must not change."""
        dtype = np.dtype(dtype or self.fields.dtype)
        if (backend, dtype) not in self._placed:
            weights = backend.to_device(dense(self._weights)[None], dtype)
            self._placed[backend, dtype] = Machine(weights, *self._layers(backend, dtype))
        return self._placed[backend, dtype]

    def _layers(self, backend: Backend, dtype: DTypeLike) -> Iterator[Layer]:
        for layer in (self._visible, self._hidden):
            yield layer.map(lambda values: backend.to_device(values[None, None], dtype))

    def blocks(self, rows: Bits, backend: Backend) -> Iterator[tuple[Machine, States]]:
        """Yield the machine with one block of rows after another. Sparse weights stay sparse."""
        dtype, blocks = self.fields.dtype, row_blocks(len(rows), max(self._weights.shape))
        inputs = backend.zeros((1, blocks[0].stop, self.n_hidden), dtype)
        if self._sparse:
            machine = Machine(self._weights, *self._layers(backend, dtype))
        for block in blocks:
            states = States(backend.share(rows[None, block]), inputs[:, : len(rows[block])])
            if self._sparse:
                states.inputs[0] = backend.share(rows[block] @ self._weights + self._hidden.bias)
            else:
                backend.hidden_inputs(machine := self.on_device(backend), *states)
            yield machine, states

    def _net_hidden_input(self, v: Data) -> Array:
        """Return x = v w − θ in a new array."""
        (rows, bare), cpu = self.encoder.states(v), get_backend("cpu")
        out = np.empty((len(rows), self.n_hidden), self.fields.dtype)
        if self._sparse:
            for block in row_blocks(len(rows), self.n_visible):
                out[block] = rows[block] @ self._weights + self._hidden.bias
        else:
            cpu.hidden_inputs(self.on_device(cpu), rows[None], out[None])
        return out[bare]

    def _visible_input(self, h: ArrayLike) -> Array:
        """Return g + w h in a new array."""
        hidden, cpu = self._as_hidden(h), get_backend("cpu")
        if self._sparse:
            return np.ascontiguousarray(hidden @ self._weights.T + self.fields)
        out = np.empty((*hidden.shape[:-1], len(self._weights)), hidden.dtype)
        cpu.visible_inputs(self.on_device(cpu), _stacked(hidden), _stacked(out))
        return out

    def _as_hidden(self, h: ArrayLike) -> Array:
        hidden = np.require(h, self.fields.dtype, ["C", "W", "E"])
        if hidden.ndim not in (1, 2) or hidden.shape[-1] != self.n_hidden:
            raise ValueError(
                f"The machine has {self.n_hidden} hidden units, but h has shape {hidden.shape}."
            )
        if not np.isfinite(hidden).all():
            raise ValueError("h must be finite, but some values are NaN or infinite.")
        return hidden

    def hidden_input(self, v: Data) -> Array:
        """Return the inputs I = v·w, (rows, M), before thresholds."""
        inputs = self._net_hidden_input(v)
        inputs -= self._hidden.bias
        return inputs

    def hidden_mean(self, v: Data) -> Array:
        """Return E[h | v], (rows, M)."""
        return _apply(self._hidden, "mean", self._net_hidden_input(v))

    def hidden_mode(self, v: Data) -> Array:
        """Return the most likely h given v, Φ(I), (rows, M)."""
        return _apply(self._hidden, "mode", self._net_hidden_input(v))

    def sample_hidden(self, v: Data, seed: Seed = None) -> Array:
        """Draw h from P(h | v), (rows, M)."""
        return _draw(self._hidden, self._net_hidden_input(v), seed_words(as_seed(seed)))

    def visible_mean(self, h: ArrayLike) -> Array:
        """Return E[v | h], (rows, N)."""
        return self._by_site(_apply(self._visible, "mean", self._visible_input(h)))

    def sample_visible(self, h: ArrayLike, seed: Seed = None) -> Bits:
        """Draw v from P(v | h), (rows, N)."""
        seeds = ~seed_words(as_seed(seed))  # not the draws that gave h, if one seed serves both
        return self.decode(_draw(self._visible, self._visible_input(h), seeds).astype(np.uint8))

    def free_energy(self, v: Data, *, device: str = "cpu") -> Array:
        """Return F(v), with P(v) = exp(−F)/Z and all constants included (supplement Eq. 4)."""
        (rows, bare), backend, found = self.encoder.states(v), get_backend(device), []
        for machine, states in self.blocks(rows, backend):
            out = backend.zeros(states.inputs.shape[:2], np.float64)
            backend.free_energy(machine, states, cold_path(backend, machine), out)
            found.append(backend.peek(out)[0])
        return np.concatenate(found)[bare]

    def energy(self, v: Data, h: ArrayLike) -> Array:
        """Return E(v, h) of Eq. 1 for each pair of rows; infinite where h is not allowed."""
        (rows, bare), hidden = self.encoder.states(v), self._as_hidden(h)
        if hidden.ndim == 2 and len(rows) != len(hidden) and 1 not in (len(rows), len(hidden)):
            raise ValueError(f"v has {len(rows)} rows and h has {len(hidden)}. They must pair up.")
        terms = self._hidden.potential(hidden) - self._net_hidden_input(v) * hidden
        fields = np.einsum("...i,i", rows[bare], self._visible.bias, dtype=np.float64)
        return terms.sum(axis=-1, dtype=np.float64) - fields

    def power(self, beta: int) -> "RBM":
        """Return the machine whose law is P(v)^β: each hidden unit β times (supplement II.D)."""
        check_counts(beta=beta)
        layer = self._hidden.map(lambda values: np.tile(values, beta))
        weights, visible = np.tile(dense(self._weights), beta), self._visible
        return RBM.from_layers(weights, visible.map(lambda g: beta * g), layer, self._metadata)

    @classmethod
    def from_layers(
        cls, weights: Weights, visible: Any, hidden: Layer, metadata: Mapping[str, Any]
    ) -> "RBM":
        """Return the machine that has these layers, and these weights when it is `flat`."""
        further = dict(vars(hidden))
        weights, fields = visible.by_site(weights, 0), visible.by_site(visible.bias)
        return cls(weights, fields, 0 - further.pop("bias"), type(hidden), metadata, further)

    def to_dict(self) -> dict[str, Any]:
        """Return the machine as plain values and NumPy arrays, as its file holds them."""
        content = self._arguments() | {"hidden": self.hidden}
        if self._sparse:
            content["weights"] = {name: getattr(self._weights, name) for name in SPARSE_PARTS}
        return content

    @classmethod
    def from_dict(cls, content: Mapping[str, Any]) -> "RBM":
        """Rebuild a machine from `to_dict`."""
        weights = content["weights"]
        if isinstance(weights, Mapping):
            shape = len(content["fields"]), len(content["thresholds"])
            weights = scipy.sparse.csc_array(tuple(map(weights.get, SPARSE_PARTS)), shape=shape)
            weights.check_format()
        return cls(**{**content, "weights": weights})

    def save(self, path: storage.PathLike) -> None:
        """Write the machine to a .npz file. An existing file is replaced only by a whole one."""
        storage.write(path, "model", FORMAT_VERSION, self.to_dict())


def load(path: storage.PathLike) -> RBM:
    """Read a machine that `RBM.save` wrote."""
    return RBM.from_dict(storage.read(path, "model", FORMAT_VERSION))


def _stacked(rows: Array) -> Array:
    """Return a view of one row or many as (1, R, width), which is how a back end takes them."""
    return rows.reshape(1, -1, rows.shape[-1])


def _apply(layer: Layer, function: Function, x: Array) -> Array:
    """Replace net inputs by a function of them."""
    get_backend("cpu").apply(layer, function, _stacked(x), _stacked(x))
    return x


def _draw(layer: Layer, x: Array, seeds: Array) -> Array:
    """Replace net inputs by samples."""
    cpu, values = get_backend("cpu"), _stacked(x.astype(np.float32, copy=False))
    nothing = cpu.zeros((1, 1, x.shape[-1]))
    path = Path(nothing, nothing, cpu.to_device([[[1]]]), cpu.zeros((1,), np.int64))
    cpu.draw_hidden(layer, values, path, seeds, values)
    return values.reshape(x.shape).astype(x.dtype, copy=False)
