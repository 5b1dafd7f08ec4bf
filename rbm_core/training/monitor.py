"""Cheap measurements along a training run."""

from typing import Any

import numpy as np

from .. import proxies
from .._util.arrays import Array, Bits
from ..backends.protocol import Machine, States
from ..likelihood.pseudo import independent_log_chance, mean_log_conditional
from ..model import RBM
from .learner import Learner

_PROBE_ROWS = 500
_ROWS_BETWEEN_RECORDS = 100_000  # batch rows and chain steps; keeps a record near 1% of the work


class Probe:
    """A fixed random choice of rows and of units in them, for a stochastic pseudo-likelihood."""

    def __init__(self, learner: Learner, rows: Bits) -> None:
        self._backend = backend = learner.backend
        random = np.random.default_rng(0)
        chosen = rows[random.choice(len(rows), _PROBE_ROWS, replace=len(rows) < _PROBE_ROWS)]
        n_visible = len(learner.independent.by_site(learner.independent.bias))
        sites = random.integers(n_visible, size=(_PROBE_ROWS, np.clip(n_visible // 32, 4, 24)))
        self.independent = float(independent_log_chance(learner.independent, chosen, sites).mean())
        inputs = backend.zeros((1, _PROBE_ROWS, learner.settings[0].n_hidden))
        self._states = States(backend.to_device(chosen[None], np.uint8), inputs)
        self._sites = backend.to_device(sites, np.int64)

    def score(self, machine: Machine) -> float:
        """Return the estimate for one machine."""
        self._backend.hidden_inputs(machine, *self._states)
        return float(mean_log_conditional(self._backend, machine, self._states, self._sites).mean())


class Monitor:
    """The history and the snapshots of machine ``k`` of a learner."""

    def __init__(
        self,
        learner: Learner,
        k: int,
        rows: Bits,
        validation: Bits | None,
        snapshot_epochs: list[int],
        metadata: dict[str, Any],
    ) -> None:
        self._learner, self._k, self._metadata = learner, k, metadata
        self._probes = {"pseudo_log_likelihood": Probe(learner, rows)}
        if validation is not None:
            self._probes["validation_pseudo_log_likelihood"] = Probe(learner, validation)
        each = learner.settings[k]
        rows_per_update = each.batch_size + each.n_chains * each.n_replicas * each.gibbs_steps
        self._every = -(-_ROWS_BETWEEN_RECORDS // (rows_per_update * learner.updates_per_epoch))
        self._columns: dict[str, list[Any]] = {}
        self._snapshot_epochs = snapshot_epochs
        self.snapshots: dict[int, RBM] = {}

    def model(self) -> RBM:
        """Return the machine as it stands."""
        return self._learner.model(self._k, self._metadata)

    def finish_epoch(self, epoch: int) -> None:
        """Take the record and the snapshot that are due."""
        if epoch % self._every == 0 or epoch == self._learner.settings[self._k].epochs:
            for name, value in {"epoch": epoch, **self._measure()}.items():
                self._columns.setdefault(name, []).append(value)
        if epoch in self._snapshot_epochs:
            self.snapshots[epoch] = self.model()

    def _measure(self) -> dict[str, Any]:
        learner, k = self._learner, self._k
        learner.check_weights()
        weights, *layers = learner.machine
        machine = Machine(weights[k : k + 1], *(one.map(lambda p: p[k : k + 1]) for one in layers))
        on_host = machine.visible.by_site(learner.backend.peek(machine.weights)[0], 0)
        row: dict[str, Any] = {
            "p_hat": proxies.weight_sparsity(on_host),
            "W2": proxies.weight_strength(on_host),
            **{name: probe.score(machine) for name, probe in self._probes.items()},
        }
        if learner.exchange.n_replicas > 1:
            row["betas"] = learner.exchange.ladder()[k].tolist()
            row["swap_rates"] = learner.swap_rates[k].tolist()
        return row

    def history(self) -> dict[str, Array]:
        """Return the records as arrays."""
        return {name: np.array(values) for name, values in self._columns.items()}

    def summary(self) -> str:
        """Return the last record in a few words."""
        last = {name: values[-1] for name, values in self._columns.items()}
        return "epoch {epoch}, p {p_hat:.3f}, W2 {W2:.2f}, PL {pseudo_log_likelihood:.4f}".format(
            **last
        )

    def complaint(self) -> str | None:
        """Return a warning if the machine has trained and is worse than independent units."""
        for name, probe in self._probes.items():
            score = self._columns[name][-1]
            if self._learner.n_done and score < 1.01 * probe.independent:
                return (
                    f"The machine is worse than independent units: its {name} is {score:.4f} "
                    f"against {probe.independent:.4f}. The data may have no structure to learn; "
                    "otherwise try a lower learning_rate or more epochs."
                )
        return None

    def state(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        models = {str(epoch): model.to_dict() for epoch, model in self.snapshots.items()}
        return {"history": self.history(), "snapshots": models}

    def restore(self, state: dict[str, Any]) -> None:
        """Go back to a `state`."""
        self._columns = {name: column.tolist() for name, column in state["history"].items()}
        self.snapshots = {int(epoch): RBM.from_dict(m) for epoch, m in state["snapshots"].items()}
