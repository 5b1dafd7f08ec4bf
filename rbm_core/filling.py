"""Filling in missing values by sampling them given the known ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from .backends import get_backend
from .binary import (
    Bits,
    LabelledData,
    as_array,
    check_counts,
    column_names,
    column_order,
    encode_like,
)
from .chains import Chains
from .memory import check_chains
from .model import RBM
from .progress import Pacer, progress_bar
from .sampling import equilibrate
from .tempering import Base

_MEASUREMENTS = 50
_BLOCK = 1 << 20  # values in the states that are sampled at once


@dataclass(frozen=True, repr=False)
class Filling:
    """The outcome of `fill_missing`. Both arrays have the data's shape, and its known values.

    Attributes
    ----------
    visible
        One sample of the missing units, in 0/1.
    mean
        The chance that each unit is on; ``mean > 0.5`` is the best guess.
    """

    visible: Bits
    mean: NDArray[np.float32]


def _as_mask(missing: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    mask = np.asarray(missing)
    if mask.shape not in (shape, shape[1:]) or (mask != mask.astype(bool)).any():
        raise ValueError(
            f"missing must be a mask of True and False, of shape {shape[1:]} or {shape}."
        )
    return np.broadcast_to(mask.astype(bool), shape)


def _mean_chances(chains: Chains, offsets: Any, n_steps: int, bar: Any) -> NDArray[np.float32]:
    """Run the chains, and average E[v | h] over their second half: it varies less than v does.

    ``offsets`` (rows, M) are the hidden inputs from units that the chains leave out.
    """
    backend = chains.backend
    offsets = backend.to_device(offsets[None])
    chains.inputs += offsets

    def step() -> None:
        chains.step()
        chains.inputs += offsets

    pacer = Pacer(backend.repeater(step), bar)
    spacing = max(1, n_steps // (2 * _MEASUREMENTS))
    count = -(-n_steps // 2) // spacing
    equilibrate(chains, pacer, n_steps - count * spacing)
    shape = 1, chains.n_chains, chains.visible.shape[2]
    chances, total = backend.zeros(shape), backend.zeros(shape)
    for _ in range(count):
        pacer.run(spacing)
        backend.visible_inputs(chains.machine, chains.hidden[:, : shape[1]], chances)
        backend.moments("bernoulli", "mean", chances, chances)
        total += chances
    return backend.to_host(total)[0] / count


def _fill(
    rbm: RBM,
    rows: Bits,
    holes: Any,
    n_steps: int,
    n_replicas: int,
    seed: int,
    device: str,
    progress: bool,
) -> tuple[Bits, NDArray[np.float32]]:
    visible, mean = rows.copy(), rows.astype(np.float32)
    incomplete = np.flatnonzero(holes.any(axis=1))
    if not len(incomplete):
        return visible, mean
    # A unit that no row lacks only shifts the hidden inputs. Swaps need the whole machine, though.
    sampled = holes.any(axis=0) | (n_replicas > 1)
    units, known = np.flatnonzero(sampled), rbm.metadata
    check_chains("Filling", len(units), rbm.n_hidden, n_replicas, 12.0 * len(units) * rbm.n_hidden)
    part = rbm
    if not sampled.all():
        known = {"data_mean": np.asarray(known["data_mean"])[units]} if "data_mean" in known else {}
        part = RBM(rbm.weights[units], rbm.fields[units], rbm.thresholds, rbm.hidden, known)
    backend, base, betas = get_backend(device), Base.of(part), np.linspace(1, 0, n_replicas)[None]
    step = _BLOCK // (max(len(units), rbm.n_hidden) * n_replicas) + 1
    firsts = range(0, len(incomplete), step)
    with progress_bar(progress, n_steps * len(firsts), "Filling", unit=" steps") as bar:
        for first in firsts:
            block = incomplete[first : first + step]
            places, copies = np.ix_(block, units), (n_replicas, 1)
            free = holes[places]
            start = np.where(free, base.draw(len(block), seed + first), rows[places])
            chains = base.chains(backend, part, betas, np.tile(start, copies), seed + first)
            chains.clamp(np.tile(~free, copies))
            offsets = np.tile(rbm.hidden_input(rows[block] & ~sampled), copies)
            mean[places] = np.where(free, _mean_chances(chains, offsets, n_steps, bar), start)
            visible[places] = backend.to_host(chains.visible[0, : len(block)])
    return visible, mean


def fill_missing(
    rbm: RBM,
    data: Any,
    missing: ArrayLike | None = None,
    n_steps: int = 500,
    n_replicas: int = 1,
    seed: int = 0,
    *,
    device: str = "cpu",
    progress: bool = True,
) -> Filling:
    """Sample the missing units of each row, with the known ones clamped.

    Parameters
    ----------
    data
        Rows or images, coded as the training data was. NaN and masked values are missing.
    missing
        A mask of other units to treat as missing, for one sample or for each.
    n_steps, n_replicas
        As for `rbm_core.sample`. ``mean`` averages over the second half of the steps.
    """
    check_counts(n_steps=n_steps, n_replicas=n_replicas)
    check_counts(0, seed=seed)
    values = as_array(np.ma.getdata(data) if np.ma.is_masked(data) else data)
    values = values.toarray() if scipy.sparse.issparse(values) else values
    holes = np.isnan(values) | (np.ma.getmaskarray(data) if np.ma.is_masked(data) else False)
    if missing is not None:
        holes |= _as_mask(missing, values.shape)
    single = values.size == rbm.n_visible
    # A 1 is valid in every coding, and is replaced below.
    known = np.where(holes, values.dtype.type(1), values)
    table = LabelledData(known.reshape(1, -1) if single else known, column_names(data))
    metadata = rbm.metadata
    rows = encode_like(table, rbm.n_visible, metadata)
    order = column_order(data, metadata.get("columns"))
    holes = holes.reshape(rows.shape)[:, order]
    visible, mean = _fill(rbm, rows, holes, n_steps, n_replicas, seed, device, progress)
    back = order if isinstance(order, slice) else np.argsort(order)
    return Filling(visible[:, back].reshape(values.shape), mean[:, back].reshape(values.shape))
