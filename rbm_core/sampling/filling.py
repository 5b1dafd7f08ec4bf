"""Filling in missing values by sampling them given the known ones."""

from dataclasses import dataclass, replace

import numpy as np

from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.memory import check_chains
from .._util.progress import Bar, Pacer, progress_bar
from ..backends import get_backend
from ..model import RBM
from ..table import Data, as_table, dense
from .base import Base
from .chains import Chains
from .exchange import Exchange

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
    mean: Array


def _mean_chances(chains: Chains, offsets: Array, n_steps: int, bar: Bar) -> Array:
    """Run the chains, and average E[v | h] over their second half: it varies less than v does.

    ``offsets`` (rows, M) are the hidden inputs from units that the chains leave out.
    """
    backend, inputs, exchange = chains.backend, chains.states.inputs, Exchange(chains)
    inputs += (offsets := backend.to_device(offsets))

    def step() -> None:
        nonlocal inputs
        chains.step()
        inputs += offsets

    pacer = Pacer(backend.repeater(step, chains.replay), bar)
    spacing = max(1, n_steps // (2 * _MEASUREMENTS))
    count = -(-n_steps // 2) // spacing
    exchange.warm_up(pacer, n_steps - count * spacing)
    shape = chains.coldest.visible.shape
    chances, total = backend.zeros(shape), backend.zeros(shape)
    for _ in range(count):
        pacer.run(spacing)
        backend.visible_inputs(chains.machine, chains.hidden[:, : shape[1]], chances)
        total += backend.apply(chains.machine.visible, "mean", chances, chances)
    return backend.to_host(total)[0] / count


def _fill(
    rbm: RBM,
    rows: Bits,
    holes: Array,
    n_steps: int,
    n_replicas: int,
    seed: int,
    device: str,
    progress: bool,
) -> tuple[Bits, Array]:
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
        part = RBM.from_layers(rbm.weights[units], rbm.fields[units], rbm.hidden_layer, known)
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
            chains.clamp(~free)
            offsets = np.tile(rbm.hidden_input(rows[block] & ~sampled), copies)
            mean[places] = np.where(free, _mean_chances(chains, offsets, n_steps, bar), start)
            visible[places] = backend.peek(chains.coldest.visible[0])
    return visible, mean


def fill_missing(
    rbm: RBM,
    data: Data,
    missing: Data | None = None,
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
    table = as_table(np.ma.getdata(data) if np.ma.is_masked(data) else data)
    values, encoder = dense(table.values), rbm.encoder
    holes = np.isnan(values) | (data.mask if isinstance(data, np.ma.MaskedArray) else False)
    order = encoder.order(table.columns)
    back = order if isinstance(order, slice) else np.argsort(order)
    shape = (1, -1) if values.size == rbm.n_visible else values.shape
    if missing is not None and values.size % rbm.n_visible == 0:
        chosen = encoder.mask("missing", missing, table, values.size // rbm.n_visible)
        holes |= chosen[:, back].reshape(values.shape)
    # A 1 is valid in every coding, and is replaced below.
    known = np.where(holes, values.dtype.type(1), values).reshape(shape)
    rows = encoder.encode(replace(table, values=known, weights=None)).values
    holes = holes.reshape(rows.shape)[:, order]
    filled = _fill(rbm, rows, holes, n_steps, n_replicas, seed, device, progress)
    return Filling(*(array[:, back].reshape(values.shape) for array in filled))
