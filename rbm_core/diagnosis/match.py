"""Every comparison of a machine with its data, and who is at fault if they differ."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._util.arrays import Array, Bits
from ..likelihood import Likelihood, LogPartition, held_out_likelihood
from ..model import RBM
from ..table import LabelledData
from . import matching

# A difference matters if it is both large and well above the noise.
_OFF_BY, _MEANS_ERROR, _TIMES_NOISE = 0.1, 0.1, 2.5


def is_training_data(rbm: RBM, table: LabelledData) -> bool:
    """Tell whether encoded rows have the very means of those that trained the machine."""
    means = rbm.metadata.get("data_mean")
    return means is not None and np.allclose(means, table.means(), rtol=0, atol=1e-7)


@dataclass(frozen=True, repr=False)
class Match:
    """How a machine's own law compares with the data. It prints as a few sentences.

    Attributes
    ----------
    likelihood, clusters, active, moments, copying
        What `held_out_likelihood`, `cluster_shares`, `active_counts`, `compare_moments` and
        `copying` give. The last is on the training rows, if they were given.
    cluster_noise
        How far off the shares of a perfect machine would be.
    fault
        None if no error stands above the noise. Otherwise "training" if the machine is wrong,
        "sampling" if the samples cannot be trusted to be the machine's, or "data" if these rows
        differ from the training rows.
    """

    likelihood: Likelihood
    clusters: matching.Clusters
    cluster_noise: float
    active: Array
    moments: dict[str, matching.Agreement]
    copying: matching.Copying
    fault: str | None
    on_training_rows: bool
    sees_copies: bool

    @classmethod
    def of(
        cls,
        rbm: RBM,
        table: LabelledData,
        training: LabelledData | None,
        samples: Bits,
        log_z: LogPartition,
    ) -> "Match":
        """Compare encoded rows with samples (times, chains, N) that the runs of ``log_z`` began."""
        n_rows = len(table.values)
        clusters = matching.cluster_shares(rbm, table, samples)
        noise = clusters.noise(n_rows, min(log_z.effective_sample_size, samples.shape[1]))
        moments = matching.compare_moments(rbm, table, samples)
        means, fault = moments["means"], None
        scale = math.sqrt((means.data * (1 - means.data)).mean())
        # Chains that share a start agree with each other, so their halves understate the noise.
        means_noise = max(means.noise, scale / math.sqrt(min(log_z.effective_sample_size, n_rows)))
        wrong_means = means.rms_error > max(_MEANS_ERROR * scale, _TIMES_NOISE * means_noise)
        if wrong_means or clusters.off_by > max(_OFF_BY, _TIMES_NOISE * noise):
            taught = rbm.metadata.get("data_mean", means.data)
            is_drift = np.linalg.norm(taught - means.data) > np.linalg.norm(taught - means.samples)
            fault = "sampling" if not log_z.converged else "data" if is_drift else "training"
        own = is_training_data(rbm, table)
        return cls(
            held_out_likelihood(rbm, replace(table, values=table.values.view(bool)), log_z),
            clusters,
            noise,
            matching.active_counts(rbm, table, samples),
            moments,
            matching.copying(rbm, training or table, samples),
            fault,
            own,
            own or training is not None,
        )

    @property
    def verdict(self) -> str:
        """Whether the frequencies agree, and if not, why and what to try."""
        if self.fault is None and self.clusters.off_by > _OFF_BY:
            return "The rows or the chains are too few to tell whether the frequencies agree."
        if self.fault is None:
            doubt = "" if self.likelihood.converged else ", but annealing has not converged"
            return f"The machine's frequencies agree with the data's{doubt}."
        return {
            "training": "The machine's frequencies are wrong, and its training is at fault: "
            "annealing converged, so the samples are the machine's own. Train with the default "
            "settings, or for longer.",
            "sampling": "The samples' frequencies are wrong, but sampling may be at fault: "
            "annealing has not converged. Diagnose with more steps.",
            "data": "The frequencies differ mostly because these rows differ from the training "
            "rows, as when a recording drifts. Hold out stretches from all over it.",
        }[self.fault]

    def __repr__(self) -> str:
        score, means = self.likelihood, self.moments["means"]
        rows = "the training rows, so not held out" if self.on_training_rows else "these rows"
        return (
            f"{self.verdict}\n"
            f"  log-likelihood {score.machine} on {rows}; independent units {score.independent}\n"
            f"  clusters' shares off by {self.clusters.off_by:.2f} (noise {self.cluster_noise:.2f})"
            f"\n  means off by {means.rms_error:.3f} (noise {means.noise:.3f})"
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the numbers, without the points of the figures."""
        numbers = "rms_error", "noise", "r", "ceiling"
        return {
            "verdict": self.verdict,
            "fault": self.fault,
            "on_training_rows": self.on_training_rows,
            "likelihood": self.likelihood._asdict(),
            "clusters": {
                "shares": self.clusters.shares.tolist(),
                "off_by": self.clusters.off_by,
                "noise": self.cluster_noise,
            },
            "active": self.active.tolist(),
            **{
                name: {key: getattr(each, key) for key in numbers}
                for name, each in self.moments.items()
            },
            "copying": {
                "on_training_rows": self.sees_copies,
                "median_distances": [float(np.median(d)) for d in self.copying.distances],
                "accuracy": list(self.copying.accuracy),
            },
        }
