"""Filling in missing values by sampling them given the known ones."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._util.arrays import Array
from .._util.checks import check_counts
from .._util.memory import check_chains
from .._util.progress import Bar, Pacer, progress_bar
from .._util.seeds import Seed, as_seed
from ..backends import Backend, get_backend
from ..model import RBM
from ..table import Data, dense
from . import mixing
from .base import Base
from .chains import Chains
from .conditional import Conditional
from .exchange import Exchange
from .watch import Watch

_MEASUREMENTS = 50
_R_HAT_LIMIT = 1.1  # looser than for `sample`: a row has few chains, so its R̂ is noisy
_BLOCK = 1 << 20  # values in the states that are sampled at once


@dataclass(frozen=True, repr=False)
class Filling:
    """The outcome of `fill_missing`. Printing it says whether the chains mixed.

    Attributes
    ----------
    visible
        One sample of the missing units, with the data's shape and known values: in ±1 if the data
        is, and else in 0/1.
    mean
        Likewise, the chance that each unit is on; ``mean > 0.5`` is the best guess. For categories
        it has a last axis more, with the chance of each.
    r_hat
        For each row, the R̂ of its chains, as in `Samples`: 1 if nothing is missing, and NaN if
        they are too short or there is only one.
    seed
        Gives this filling again, with the same other arguments.
    """

    visible: Array
    mean: Array
    r_hat: Array
    seed: int

    @property
    def mixed(self) -> bool:
        """Whether R̂ < 1.1 in every row."""
        return bool((self.r_hat < _R_HAT_LIMIT).all())

    def __repr__(self) -> str:
        if np.isnan(self.r_hat).any():
            return "The chains are too few or too short to tell whether they have mixed."
        n_rows, n_bad = len(self.r_hat), (self.r_hat >= _R_HAT_LIMIT).sum()
        verdict = "mixed" if self.mixed else f"NOT mixed in {n_bad:,} of {n_rows:,} rows"
        worst = f"R-hat: at most {self.r_hat.max():.2f} (limit {_R_HAT_LIMIT})"
        return f"The chains have {verdict}.\n  {worst}"


def _measuring(n_steps: int) -> tuple[int, int]:
    """Return how many measurements fit in the second half of the steps, and their spacing."""
    spacing = max(1, n_steps // (2 * _MEASUREMENTS))
    return -(-n_steps // 2) // spacing, spacing


def _mean_chances(
    chains: Chains, step: Callable[[], None], n_steps: int, bar: Bar, watch: Watch | None = None
) -> Array:
    """Run the chains, and average E[v | h] over their second half: it varies less than v does."""
    backend, exchange, (count, spacing) = chains.backend, Exchange(chains), _measuring(n_steps)
    pacer = Pacer(backend.repeater(step, chains.replay), bar)
    exchange.warm_up(pacer, n_steps - count * spacing)
    shape = chains.coldest.visible.shape
    chances, total = backend.zeros(shape), backend.zeros(shape)
    for index in range(count):
        pacer.run(spacing)
        backend.visible_inputs(chains.machine, chains.hidden[:, : shape[1]], chances)
        total += backend.apply(chains.machine.visible, "mean", chances, chances)
        if watch is not None:
            watch.record(index)
    return backend.to_host(total)[0] / count


def _fill_by_jumps(
    source: Conditional, rbm: RBM, out: Filling, holes: Array, n_steps: int, progress: bool
) -> None:
    """Run several chains a row, from far-apart starts, so that they can be compared."""
    incomplete, n = np.flatnonzero(holes.any(axis=1)), source.n_chains
    firsts = range(0, len(incomplete), source.block)
    with progress_bar(progress, n_steps * len(firsts), "Filling", unit=" steps") as bar:
        for first in firsts:
            block = incomplete[first : first + source.block]
            rows, free = out.visible[block], holes[block]
            chains = source.chains(rows, free)
            watch = Watch(chains, rbm, _measuring(n_steps)[0], chains.n_chains)
            chances = _mean_chances(chains, chains.step, n_steps, bar, watch)
            out.mean[block] = np.where(free, chances.reshape(len(block), n, -1).mean(axis=1), rows)
            out.visible[block] = chains.backend.peek(chains.states.visible)[0, ::n]
            traces = watch.traces()
            by_row = traces.reshape(*traces.shape[:2], len(block), n).swapaxes(1, 2)
            out.r_hat[block] = mixing.r_hat(by_row).max(axis=0)


def _shifted_step(chains: Chains, offsets: Array) -> Callable[[], None]:
    """Return a step with ``offsets`` (rows, M): the hidden inputs from units that are left out."""
    inputs = chains.states.inputs
    inputs += (offsets := chains.backend.to_device(offsets))

    def step() -> None:
        nonlocal inputs
        chains.step()
        inputs += offsets

    return step


def _fill_plainly(
    backend: Backend,
    rbm: RBM,
    out: Filling,
    holes: Array,
    n_steps: int,
    n_replicas: int,
    seed: int,
    progress: bool,
) -> None:
    """Run one chain a row, from noise."""
    incomplete = np.flatnonzero(holes.any(axis=1))
    # A unit that no row lacks only shifts the hidden inputs. Swaps need the whole machine, though.
    sampled = holes.any(axis=0) | (n_replicas > 1)
    units, known = np.flatnonzero(sampled), rbm.metadata
    check_chains("Filling", len(units), rbm.n_hidden, n_replicas, 12.0 * len(units) * rbm.n_hidden)
    part = rbm
    if not sampled.all():
        known = {"data_mean": np.asarray(known["data_mean"])[units]} if "data_mean" in known else {}
        visible = rbm.visible_layer.map(lambda fields: fields[units])
        part = RBM.from_layers(rbm.weights[units], visible, rbm.hidden_layer, known).flat
    base, betas = Base.of(part), np.linspace(1, 0, n_replicas)[None]
    size = _BLOCK // (max(len(units), rbm.n_hidden) * n_replicas) + 1
    firsts = range(0, len(incomplete), size)
    with progress_bar(progress, n_steps * len(firsts), "Filling", unit=" steps") as bar:
        for first in firsts:
            block = incomplete[first : first + size]
            places, copies = np.ix_(block, units), (n_replicas, 1)
            free = holes[places]
            start = np.where(free, base.draw(len(block), seed + first), out.visible[places])
            chains = base.chains(backend, part, betas, np.tile(start, copies), seed + first)
            chains.clamp(~free)
            offsets = np.tile(rbm.hidden_input(out.visible[block] & ~sampled), copies)
            chances = _mean_chances(chains, _shifted_step(chains, offsets), n_steps, bar)
            out.mean[places] = np.where(free, chances, start)
            out.visible[places] = backend.peek(chains.coldest.visible[0])
            out.r_hat[block] = np.nan


def fill_missing(
    rbm: RBM,
    data: Data,
    missing: Data | None = None,
    n_steps: int = 500,
    n_replicas: int | None = None,
    seed: Seed = None,
    *,
    warn: bool = True,
    device: str = "cpu",
    progress: bool = True,
) -> Filling:
    """Sample the missing units of each row, with the known ones clamped.

    By default each row has 4 to 24 chains, which start in different modes of its conditional law
    and jump between them. Given ``n_replicas``, it has one chain from noise, and so no verdict.

    Parameters
    ----------
    data
        Rows or images, coded as the training data was. NaN and masked values are missing.
    missing
        A mask of other units to treat as missing, for one sample or for each.
    n_steps, n_replicas
        As for `rbm_core.sample`. ``mean`` averages over the second half of the steps.
    warn
        Give a `MixingWarning` if the chains of some row have not mixed.
    """
    check_counts(n_steps=n_steps, n_replicas=1 if n_replicas is None else n_replicas)
    seed = as_seed(seed)
    encoder = rbm.encoder
    table = encoder.table(np.ma.getdata(data) if np.ma.is_masked(data) else data)
    values = dense(table.values)
    holes = np.isnan(values) | (data.mask if isinstance(data, np.ma.MaskedArray) else False)
    order = encoder.order(table.columns)
    back = order if isinstance(order, slice) else np.argsort(order)
    shape = (1, -1) if values.size == rbm.n_visible else values.shape
    if missing is not None and values.size % rbm.n_visible == 0:
        chosen = encoder.mask("missing", missing, table, values.size // rbm.n_visible)
        holes |= chosen[:, : rbm.n_visible][:, back].reshape(values.shape)
    # A copy of a known value cannot change how the data is read. It is replaced below.
    known = np.where(holes, 0 if holes.all() else values.flat[holes.argmin()], values)
    known = known.astype(values.dtype, copy=False).reshape(shape)
    signed = (known == -1).any() or rbm.metadata.get("coding") == "spins"
    spins = signed and bool(((abs(values) == 1) | holes).all())
    rows = encoder.encode(replace(table, values=known, weights=None)).values
    holes = np.tile(holes.reshape(len(rows), -1)[:, order], rbm.n_categories or 1)
    sites, rbm = rbm.visible_layer, rbm.flat
    out = Filling(rows.copy(), rows.astype(np.float32), np.ones(len(rows)), seed)
    backend = get_backend(device)
    if holes.any() and n_replicas is None:
        source = Conditional(backend, rbm, rows, holes, seed)
        _fill_by_jumps(source, rbm, out, holes, n_steps, progress)
    elif holes.any() and n_replicas is not None:
        _fill_plainly(backend, rbm, out, holes, n_steps, n_replicas, seed, progress)
    arrays = sites.decode(out.visible), sites.by_site(out.mean)
    visible, mean = (each[:, back].reshape(values.shape + each.shape[2:]) for each in arrays)
    if warn and (out.r_hat >= _R_HAT_LIMIT).any():
        advice = "Raise n_steps before trusting the rows whose r_hat is above the limit."
        warnings.warn(f"{out}\n{advice}", mixing.MixingWarning, stacklevel=2)
    return replace(out, visible=2 * visible.astype(np.int8) - 1 if spins else visible, mean=mean)
