"""Traces of running chains, from which their verdict comes."""

import numpy as np

from .._util.arrays import Array
from ..backends.protocol import States
from ..model import RBM, cold_path
from ..proxies import feature_strengths
from . import mixing
from .chains import Chains

_UNITS, _CHAINS = 6, 256


class Watch:
    """Records a few slow observables of the first ``n_chains`` chains at β = 1."""

    def __init__(self, chains: Chains, rbm: RBM, n_records: int, n_chains: int) -> None:
        self._backend = chains.backend
        self._states = States(*(array[:, :n_chains] for array in chains.states))
        self._machine, self._cold = chains.machine, cold_path(self._backend, chains.machine)
        strongest = np.argsort(feature_strengths(rbm.weights))[-_UNITS:]
        self._units = self._backend.to_device(strongest, np.int64)
        self._energies = self._backend.zeros((n_records, 1, n_chains), np.float64)
        self._activities = self._backend.zeros((n_records, 1, n_chains), np.int32)
        self._unit_inputs = self._backend.zeros((n_records, 1, n_chains, len(strongest)))

    def record(self, index: int) -> None:
        """Note the free energy, the number of active units and the strongest units' inputs."""
        self._backend.free_energy(self._machine, self._states, self._cold, self._energies[index])
        self._states.visible.sum(2, np.int32, self._activities[index])
        self._states.inputs.take(self._units, 2, self._unit_inputs[index])

    def traces(self) -> Array:
        """Return the records, (observables, records, chains)."""
        records = self._energies, self._activities, self._unit_inputs
        energies, activities, inputs = (self._backend.peek(each)[:, 0] for each in records)
        return np.array([energies, activities, *np.moveaxis(inputs, 2, 0)])


def peers(n_chains: int, held: Array | None) -> list[Array]:
    """Return groups of chains to compare: those whose rows of ``held`` agree, and so their laws."""
    if held is None:
        return [np.arange(min(n_chains, _CHAINS))]
    _, laws, sizes = np.unique(held, return_inverse=True, return_counts=True, axis=0)
    shared = np.flatnonzero(sizes > 1)[: _CHAINS // 2]
    if not len(shared):
        return list(np.arange(min(n_chains, _CHAINS))[:, None])
    return [np.flatnonzero(laws.ravel() == law)[: _CHAINS // len(shared)] for law in shared]


def judge(traces: Array, groups: list[Array]) -> tuple[float, float]:
    """Return the autocorrelation time and R̂ of the worst observable, pooled over the groups."""
    if traces.shape[1] < 4:
        return float("nan"), float("nan")
    parts = [traces[..., group] for group in groups]
    centred = np.dstack([part - part.mean(axis=(1, 2), keepdims=True) for part in parts])
    time = max(mixing.autocorrelation_time(trace) for trace in centred)
    if len(groups) > 1 and len(groups[0]) == 1:  # a chain alone with its law may be stuck unseen
        return time, float("nan")
    squares = [mixing.r_hat(part) ** 2 for part in parts]
    return time, float(np.sqrt(np.average(squares, 0, [len(group) for group in groups]).max()))
