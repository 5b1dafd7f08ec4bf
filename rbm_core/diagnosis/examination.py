"""Sampling a machine from two sides, and gathering the measurements into a verdict."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

import numpy as np

from .. import proxies
from .._util.arrays import Array, Bits
from .._util.checks import check_counts
from .._util.memory import check_chains
from ..ensemble import feature_states
from ..model import RBM
from ..sampling import Samples, sample
from ..table import Data, column_means
from . import measures
from .measures import Estimate
from .regimes import EVIDENCE, RULES, Rule, classify

_KEPT_STATES = 10
_PAIRED_UNITS, _COMPARED_ROWS, _MEASURED_ROWS = 200, 20_000, 2000
FROM_DATA, FROM_NOISE, FROM_FEATURES = "the data", "independent units", "a few features"


@dataclasses.dataclass(frozen=True, repr=False)
class Diagnosis:
    """A machine's regime, and all that was measured on the way.

    Attributes
    ----------
    proxies, data_proxies
        The paper's proxies, on the machine's samples and on the data: "p_hat", "W2", "T_hat",
        "p_tilde_variance", "g_tilde", "theta_tilde", "L_hat", "S_hat", "m_tilde", "q" and "ell".
        Each has a ``value`` and a ``stderr``.
    evidence, rule
        The quantities that decide the regime, and the rule that they met.
    chains, start
        The samples, by what the chains started from, and the start that the verdict rests on.
    moments, fit
        The means and pair correlations of the data and of each set of chains, and how well they
        agree. ``fit["loss"]`` is the pseudo-likelihood loss over that of independent units.
    cautions
        Reasons to doubt the verdict.
    """

    rbm: RBM
    rule: Rule
    evidence: dict[str, Estimate]
    proxies: dict[str, Estimate]
    data_proxies: dict[str, Estimate]
    chains: dict[str, Samples]
    start: str
    examples: Bits | None
    moments: dict[str, dict[str, Array]]
    fit: dict[str, Any]
    cautions: list[str]
    settings: dict[str, Any]

    @property
    def regime(self) -> str:
        """One of "paramagnetic", "ferromagnetic", "compositional", "spin glass", "undecided"."""
        return self.rule.regime

    def __repr__(self) -> str:
        lines = [f"Regime: {self.regime}. {self.rule.meaning}"]
        for name in [each.name for each in self.rule.conditions] or EVIDENCE:
            bounds = [each for each in self.rule.conditions if each.name == name]
            needs = "".join(f" (needs {b.relation} {b.threshold:g})" for b in bounds)
            lines.append(f"  {name} = {self.evidence[name]}{needs}")
        shown = ("L_hat", "p_hat", "W2", "m_tilde")
        lines.append(", ".join(f"{name} = {self.proxies[name]}" for name in shown))
        if self.fit:
            lines.append(f"Loss on the data, where independent units have 1: {self.fit['loss']}")
        text = "\n".join(lines + [f"Caution: {caution}" for caution in self.cautions])
        return text.replace("≥", ">=").replace("≤", "<=")  # which Windows can print

    def to_dict(self) -> dict[str, Any]:
        """Return the findings as JSON values. What could not be measured is None."""
        rules = [
            {
                "regime": rule.regime,
                "conditions": [
                    c._asdict() | {"met": c.met(self.evidence)} for c in rule.conditions
                ],
                "decides": rule == self.rule,
            }
            for rule in RULES
        ]
        mixing = {
            start: {
                name: getattr(chains, name) for name in ("mixed", "r_hat", "autocorrelation_time")
            }
            for start, chains in self.chains.items()
        }
        rbm = self.rbm
        machine = {"n_visible": rbm.n_visible, "n_hidden": rbm.n_hidden, "hidden": rbm.hidden}
        machine |= {"n_categories": rbm.n_categories} if rbm.n_categories else {}
        names = ("evidence", "proxies", "data_proxies", "fit", "start", "cautions", "settings")
        return _plain(
            {"regime": self.regime, "meaning": self.rule.meaning, "machine": machine}
            | {name: getattr(self, name) for name in names}
            | {"rules": rules, "mixing": mixing, "version": version("rbm-core")}
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _recall(rbm: RBM, run: Callable[[Bits], Samples], n_chains: int, seed: int) -> Samples | None:
    """Return chains that start on a few features, if those are stable.

    A cold machine may have stable features that no chain finds from elsewhere. As for ℓ*, the
    lowest energy tells how many of them, from 1 to 1/p̂, it prefers at once. As there, the energy
    leaves out the thresholds of the active units, whose share vanishes in a large machine.
    """
    random = np.random.default_rng(seed)

    def start_on(counts: Array | list[int]) -> Samples:
        lists = (random.permutation(rbm.n_hidden)[:count] for count in counts)
        return run(np.array([feature_states(rbm, features) for features in lists]))

    most = min(rbm.n_hidden, math.ceil(1 / max(proxies.weight_sparsity(rbm.weights), 0.02)))
    counts = 1 + np.arange(n_chains) % most
    ends = start_on(counts).visible
    held, inputs = _is_active(rbm, ends), rbm.hidden_input(ends)
    energies = -(ends @ rbm.fields) - (inputs**2 * (inputs > rbm.thresholds)).sum(axis=1) / 2
    stable = [count for count in np.unique(counts) if held[counts == count].mean() > 0.5]
    if not stable:
        return None
    best = min(stable, key=lambda count: energies[held & (counts == count)].mean())
    chains = start_on([best] * n_chains)
    return chains if _is_active(rbm, chains.visible).mean() > 0.5 else None


def _is_active(rbm: RBM, states: Bits) -> Array:
    """Tell in which states some unit is above its thermal noise."""
    return rbm.hidden_mode(states).max(axis=1) > 1


def _is_deeper(rbm: RBM, states: Bits, others: Bits) -> bool:
    """Tell whether states have a clearly lower free energy than others."""
    own, other = (measures.ratio(rbm.free_energy(each)) for each in (states, others))
    return other.value - own.value > 3 * math.hypot(own.stderr, other.stderr)


def _compare(
    rbm: RBM, rows: Bits, chains: dict[str, Samples], seed: int
) -> tuple[Any, dict[str, Any]]:
    means = column_means(rows := rbm.encoder.states(rows)[0])
    varying = np.flatnonzero(means * (1 - means) >= 0.1 * (means * (1 - means)).mean())
    units = np.random.default_rng(seed).permutation(varying)[:_PAIRED_UNITS]
    compared = measures.spread_out(rows, min(len(rows), _COMPARED_ROWS), seed)
    truth = measures.moments(compared, units) | {"means": means}
    moments, fit = {"data": truth}, {}
    for start, samples in chains.items():
        kept = rbm.encoder.states(samples.kept.reshape(-1, rbm.n_visible))[0]
        moments[start] = own = measures.moments(kept, units)
        fit[start] = {
            f"{name}_{statistic}": value
            for name in truth
            for statistic, value in _agreement(own[name], truth[name]).items()
        }
    return moments, fit


def _agreement(own: Array, truth: Array) -> dict[str, float]:
    varies = len(own) > 1 and own.std() > 0 and truth.std() > 0
    return {
        "rms_error": float(np.sqrt(((own - truth) ** 2).sum() / max(len(own), 1))),
        "r": float(np.corrcoef(own, truth)[0, 1]) if varies else math.nan,
    }


def _cautions(
    rule: Rule, verdicts: dict[str, Rule], chains: dict[str, Samples], fit: dict[str, Any]
) -> Iterator[str]:
    if fit and fit["loss"].value - 2 * fit["loss"].stderr > 1.01:
        yield (
            "The machine predicts this data worse than independent units do, so its regime says "
            "little about the data. It may have overfitted, or be of other data."
        )
    for start, other in verdicts.items():
        if other.regime != rule.regime:
            yield f"Chains that start from {start} give another verdict: {other.regime}."
    if not all(samples.mixed for samples in chains.values()):
        yield (
            "The chains have not mixed, as is usual in a cold machine. Averages describe the "
            "states that they reached, which may not have their equilibrium weights. More steps "
            "or replicas help."
        )


def examine(
    rbm: RBM, data: Data | None, n_chains: int | None, n_steps: int, seed: int, **options: Any
) -> Diagnosis:
    """Do the work of `rbm_core.diagnose`. ``options`` go to `rbm_core.sample`."""
    if not isinstance(rbm, RBM):
        raise TypeError(f"Give an RBM, such as a run's .model, not a {type(rbm).__name__}.")
    n_visible, n_hidden = rbm.fields.size, rbm.n_hidden
    if n_chains is None:
        n_chains = int(np.clip(5e7 / (n_visible * n_hidden), 50, 400))
    check_counts(10, n_chains=n_chains)
    check_counts(2 * _KEPT_STATES, n_steps=n_steps)
    rows = None if data is None else rbm.decode(rbm.encoder.encode(data).unweighted())
    other_bytes = n_hidden * (24.0 * n_visible + 8 * n_hidden)
    check_chains("Diagnosis", n_visible, n_hidden, 5 * _KEPT_STATES * n_chains, other_bytes)

    def run(first: Bits | None) -> Samples:
        spacing = n_steps // (2 * _KEPT_STATES)
        held: dict[str, Any] = {"start": first, "keep_every": spacing, "warn": False}
        return sample(rbm, n_chains, n_steps, seed=seed + len(chains), **held, **options)

    chains: dict[str, Samples] = {}
    if rows is not None:
        chains[FROM_DATA] = run(measures.spread_out(rows, n_chains, seed))
    chains[FROM_NOISE] = run(None)
    moments, fit = ({}, {}) if rows is None else _compare(rbm, rows, chains, seed)
    start = next(iter(chains))
    if rbm.hidden_layer.rectified and not rbm.n_categories:
        # Sparse data may itself leave most chains silent, so with data all of them must be.
        ends = chains[start].visible
        silent = _is_active(rbm, ends).mean() <= (0.5 if rows is None else 0)
        recalled = _recall(rbm, run, n_chains, seed) if silent or rows is None else None
        if recalled is not None and (silent or _is_deeper(rbm, recalled.visible, ends)):
            start, chains[FROM_FEATURES] = FROM_FEATURES, recalled
    evidence = {name: measures.evidence(rbm, each.kept, seed) for name, each in chains.items()}
    verdicts = {name: classify(each) for name, each in evidence.items()}

    examples, data_proxies = None, {}
    if rows is not None:
        examples = measures.spread_out(rows, min(len(rows), _MEASURED_ROWS), seed)
        fit["loss"] = measures.relative_loss(rbm, rows)
    own = measures.of_weights(rbm, chains[start].visible if examples is None else examples)
    if examples is not None:
        data_proxies = measures.of_states(rbm, examples[None], own["p_hat"])
    return Diagnosis(
        rbm=rbm,
        rule=verdicts[start],
        evidence=evidence[start],
        proxies=own | measures.of_states(rbm, chains[start].kept, own["p_hat"]),
        data_proxies=data_proxies,
        chains=chains,
        start=start,
        examples=examples,
        moments=moments,
        fit=fit,
        cautions=list(_cautions(verdicts[start], verdicts, chains, fit)),
        settings={"n_chains": n_chains, "n_steps": n_steps, "seed": seed}
        | {"n_replicas": len(chains[start].betas)},
    )
