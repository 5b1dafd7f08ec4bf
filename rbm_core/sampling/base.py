"""The independent units from which tempering and annealing start."""

from dataclasses import dataclass, replace

import numpy as np

from .._util.arrays import Array, Bits
from ..backends import Backend
from ..backends.numpy import seed_words
from ..backends.protocol import Path
from ..layers import Layer
from ..model import RBM
from .chains import Chains


@dataclass(frozen=True)
class Base:
    """Two layers with no weights between them, which resemble a machine's.

    Visible units have the means of the machine's data if it remembers them, or else even ones.
    Each hidden unit receives its mean input under those means, so that β scales only the
    fluctuations of its input. Fading the whole input out instead makes digits go blank halfway.
    """

    visible: Layer
    hidden: Layer

    @classmethod
    def of(cls, rbm: RBM) -> "Base":
        """Return the base of a machine."""
        rbm, metadata, kind = rbm.flat, rbm.metadata, type(rbm.visible_layer)
        means = np.asarray(metadata.get("data_mean", kind.soften(np.zeros(rbm.n_visible), 0.5)))
        if means.shape != (rbm.n_visible,):
            raise ValueError(f"metadata['data_mean'] must have {rbm.n_visible} values, one a unit.")
        fields = kind.fields_for(means, metadata.get("n_rows", 10_000)).astype(np.float32)
        inputs = np.einsum("i,ij->j", means, rbm.dense_weights()) - rbm.thresholds
        return cls(kind(fields), replace(rbm.hidden_layer, bias=inputs.astype(np.float32)))

    def draw(self, n_rows: int, seed: int) -> Bits:
        """Return exact samples of the visible layer."""
        u = np.random.default_rng([seed, 1]).random((n_rows, len(self.visible.bias)), np.float32)
        return self.visible.draw(self.visible.bias, u).astype(np.uint8)

    def log_partition(self) -> float:
        """Return log Z, which is a sum over the units."""
        layers = self.visible, self.hidden
        return float(sum(layer.log_partition(layer.bias.astype(float)).sum() for layer in layers))

    def machine_at(self, rbm: RBM, beta: float) -> RBM:
        """Return the machine whose law is that of a replica at ``beta``."""
        beta = float(beta)
        fields = beta * rbm.fields + (1 - beta) * self.visible.bias
        thresholds = beta * rbm.thresholds - (1 - beta) * self.hidden.bias
        return rbm.replace(weights=beta * rbm.weights, fields=fields, thresholds=thresholds)

    def chains(self, backend: Backend, rbm: RBM, betas: Array, start: Bits, seed: int) -> Chains:
        """Return chains of ``rbm`` on the path to this base. ``betas`` is (steps, replicas)."""
        arrays = self.visible.bias[None, None], self.hidden.bias[None, None], betas[None]
        fields, biases, betas = map(backend.to_device, arrays)
        path = Path(fields, biases, betas, backend.zeros((1,), np.int64))
        machine = rbm.on_device(backend, np.float32)
        return Chains(backend, machine, path, seed_words(seed), start[None])
