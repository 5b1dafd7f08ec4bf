"""Machines of the WW domain over a range of penalties, and what they say of its structure."""

import itertools
import warnings
from typing import Any

import numpy as np

from .. import datasets, proxies
from .._util.arrays import Array, Bits
from ..likelihood import log_likelihood, log_partition
from ..model import RBM
from ..sequences import contact_scores
from ..table import LabelledData
from ..training import train
from .lab import Lab

KINDS = ("drelu", "relu")
SPARSE = 1e-3  # the penalty of the machine whose features are shown
TOUCHING, APART = 8.0, 5  # ångström between the nearest heavy atoms, and sites along the chain


def ranked_pairs(scores: Array) -> tuple[Array, Array]:
    """Return the pairs of sites that are `APART` and in the structure, the best-scored first."""
    first, second = np.nonzero(np.triu(np.isfinite(datasets.ww_distances()), APART))
    order = np.argsort(-scores[first, second])
    return first[order], second[order]


def hits(scores: Array) -> Array:
    """Tell for each of the `ranked_pairs` whether it touches."""
    return datasets.ww_distances()[ranked_pairs(scores)] < TOUCHING


def per_site(log_chances: Array, table: LabelledData) -> float:
    """Return the weighted mean of the rows' log chances, in nats a site."""
    return float(np.average(log_chances, weights=table.weights) / table.values.shape[1])


def independent_sites(known: LabelledData, test: LabelledData) -> float:
    """Return the test score of independent sites, as a training starts from them."""
    fields = train(known, 1, epochs=0, gradient="plain", learning_rate=1).model.fields
    return per_site(fields[np.arange(len(fields)), test.values].sum(axis=1), test)


def differences(sequences: Bits, others: Bits) -> Array:
    """Return at how many sites each sequence differs from the nearest of the others."""
    return np.array([(others != row).sum(axis=1).min() for row in sequences])


def _sweep(lab: Lab) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "penalties": lab.size([None, 3e-5, 4e-4, SPARSE, 2.5e-3], [None, SPARSE]),
        "kinds": lab.size(KINDS, KINDS[:1]),
        "training": {"seed": 0} | lab.size({}, {"epochs": 5, "batch_size": 100, "n_hidden": 30}),
        "annealing": {"n_betas": lab.size(3000, 100), "n_runs": 100, "seed": 0},
    }

    def compute() -> dict[str, Any]:
        (known, test), rows, models = datasets.ww(), [], {}
        for hidden, penalty in itertools.product(settings["kinds"], settings["penalties"]):
            options = {"hidden": hidden, "penalty": penalty, "device": lab.device}
            with warnings.catch_warnings(action="ignore"):  # heavy penalties are meant to harm
                run = train(known, **settings["training"] | options)
            rbm, used = run.model, run.settings.penalty
            log_z = log_partition(rbm, **settings["annealing"], warn=False, device=lab.device)
            active = proxies.active_units(rbm.hidden_mode(test))
            rows.append(
                {
                    "kind": KINDS.index(hidden),
                    "penalty": used,
                    "is_default": penalty is None,
                    "p_hat": proxies.weight_sparsity(rbm.weights),
                    "L_hat": np.average(active, weights=test.weights),
                    "test": per_site(log_likelihood(rbm, test, log_z), test),
                    "effective_runs": log_z.effective_sample_size,
                    "contacts": hits(contact_scores(rbm, known))[: rbm.n_visible].sum(),
                }
            )
            if hidden == KINDS[0] and penalty in (None, SPARSE):
                models["sparse" if penalty else "default"] = rbm.to_dict()
        rows.sort(key=lambda row: (row["kind"], row["penalty"]))
        return {"table": {key: np.array([row[key] for row in rows]) for key in rows[0]}} | models

    return lab.stored("ww-penalties", settings, compute, ["natural", "annealing"]).content


def table(lab: Lab) -> dict[str, Array]:
    """Return a column for each measure of the machines. "kind" is a place in `KINDS`."""
    return _sweep(lab)["table"]


def machine(lab: Lab, name: str = "default") -> RBM:
    """Return the dReLU machine with the "default" penalty, or the "sparse" one."""
    return RBM.from_dict(_sweep(lab)[name])


def slope(columns: dict[str, Array], kind: str) -> float:
    """Return the slope of log L̂ against log p̂ among the machines of one kind."""
    chosen = columns["kind"] == KINDS.index(kind)
    logs = (np.log(columns[key][chosen]) for key in ("p_hat", "L_hat"))
    return float(np.polyfit(next(logs), next(logs), 1)[0]) if chosen.any() else np.nan
