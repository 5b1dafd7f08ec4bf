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
from ..backends import get_backend
from ..ensemble import feature_states
from ..likelihood import LogPartition
from ..model import RBM
from ..sampling import Samples, particles, sample
from ..table import Data, LabelledData
from . import controls, evidence, measures
from .features import Assemblies, assemblies
from .match import Match
from .measures import Estimate
from .regimes import RULES, TOO_FEW_ROWS, Rule, classify

_KEPT_STATES, _COMPARED_STATES, _MEASURED_ROWS = 10, 25, 2000
FROM_DATA, FROM_ANNEALING = "the data", "annealing"
FROM_NOISE, FROM_FEATURES = "independent units", "a few features"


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
    match, assemblies
        With data: how the machine's own law compares with it, and what `rbm_core.assemblies` gives.
    moments, fit
        The means and pair correlations of the "data" and of the samples from "annealing", and how
        they agree. ``fit["loss"]`` is the pseudo-likelihood loss over that of independent units.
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
    match: Match | None
    assemblies: Assemblies | None
    loss: Estimate | None
    cautions: list[str]
    settings: dict[str, Any]

    @property
    def regime(self) -> str:
        """One of "paramagnetic", "ferromagnetic", "compositional", "spin glass", "undecided"."""
        return self.rule.regime

    @property
    def _agreements(self) -> dict[str, Any]:
        return self.match.moments if self.match else {}

    @property
    def moments(self) -> dict[str, dict[str, Array]]:
        sides = {"data": "data", FROM_ANNEALING: "samples"} if self.match else {}
        pairs = self._agreements.items()
        return {key: {n: getattr(each, side) for n, each in pairs} for key, side in sides.items()}

    @property
    def fit(self) -> dict[str, Any]:
        pairs = self._agreements.items()
        own = {f"{n}_{key}": getattr(each, key) for n, each in pairs for key in ("rms_error", "r")}
        return {FROM_ANNEALING: own, "loss": self.loss} if own else {}

    def __repr__(self) -> str:
        lines = [f"Regime: {self.regime}. {self.rule.meaning}"]
        for name, relation, threshold in self.rule.conditions:
            lines.append(f"  {name} = {self.evidence[name]} (needs {relation} {threshold:g})")
        shown = ("L_hat", "p_hat", "W2", "m_tilde")
        lines.append("  " + ", ".join(f"{name} = {self.proxies[name]}" for name in shown))
        if self.match and self.assemblies is not None:
            lines += [str(self.match), str(self.assemblies).partition("\n")[0]]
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
        found = self.assemblies
        pairs = zip(found.units, found.names, strict=True) if found else ()
        features = [{"units": units.tolist(), "members": names} for units, names in pairs]
        return _plain(
            {"regime": self.regime, "meaning": self.rule.meaning, "machine": machine}
            | {name: getattr(self, name) for name in names}
            | {"match": self.match and self.match.to_dict(), "assemblies": features}
            | {"rules": rules, "mixing": mixing, "version": version("rbm-core")}
        )


def _plain(value: Any) -> Any:
    if isinstance(value, Estimate):
        value = value._asdict()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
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


def _as_booleans(table: LabelledData) -> LabelledData:
    """Return encoded rows in the form that encodes again to themselves, with no copy."""
    return dataclasses.replace(table, values=table.values.view(bool))


def _is_active(rbm: RBM, states: Bits) -> Array:
    """Tell in which states some unit is above its thermal noise."""
    return rbm.hidden_mode(states).max(axis=1) > 1


def _is_deeper(rbm: RBM, states: Bits, others: Bits) -> bool:
    """Tell whether states have a clearly lower free energy than others."""
    own, other = (measures.ratio(rbm.free_energy(each)) for each in (states, others))
    return other.value - own.value > 3 * math.hypot(own.stderr, other.stderr)


def _cautions(
    rbm: RBM, rule: Rule, verdicts: dict[str, Rule], match: Match | None
) -> Iterator[str]:
    if match is None and "n_rows" in rbm.metadata:
        yield "Without data, there is no telling whether the machine has learned or memorised."
    if match and match.on_training_rows:
        yield (
            "These are the training rows. The regime allows for that, but the likelihood and the "
            "agreement flatter the machine. Diagnose held-out rows too."
        )
    if match and match.sees_copies:
        rows, samples = (np.median(each) for each in match.copying.distances)
        if samples < 0.7 * (rows - 1):
            yield (
                f"The samples are near copies of training rows: {samples:g} units from one, where "
                f"the rows are {rows:g} from each other. Try a higher penalty or fewer units."
            )
    if match and match.likelihood.gain.value < -2 * match.likelihood.gain.stderr - 0.01:
        yield (
            "The machine predicts this data worse than independent units do. It may have "
            "overfitted, have wrong frequencies, or be of other data."
        )
    for start, other in verdicts.items():
        if other.regime != rule.regime:
            yield f"Chains that start from {start} give another verdict: {other.regime}."


def _verdicts(
    rbm: RBM, table: LabelledData | None, chains: dict[str, Samples], seed: int
) -> Iterator[dict[str, Estimate]]:
    """Yield the evidence of each set of chains. Without data, its own states stand in for it."""
    of_rows: dict[str, Estimate] = {}
    for samples in chains.values():
        if table is None or not of_rows:
            rows = table or rbm.encoder.encode(samples.visible, states=True)
            real, structure = controls.real_units(rbm, rows), controls.Structure.of(rbm, rows)
            share = structure.share_of_prototypes()
            if math.isnan(share.value) and not controls.training_edge(rbm, rows):
                share = Estimate(0, 0)  # a built machine's prototypes would be its features
            of_rows = {"found": Estimate(int(real.sum()), 0), "prototypes": share}
        kept = samples.kept[:: -max(len(samples.kept) // _KEPT_STATES, 1)]
        yield of_rows | evidence.of_states(rbm, kept, real, seed)


def examine(
    rbm: RBM,
    data: Data | None,
    training: Data | None,
    n_chains: int | None,
    n_steps: int,
    seed: int,
    **options: Any,
) -> Diagnosis:
    """Do the work of `rbm_core.diagnose`. ``options`` go to `rbm_core.sample`."""
    if not isinstance(rbm, RBM):
        raise TypeError(f"Give an RBM, such as a run's .model, not a {type(rbm).__name__}.")
    n_visible, n_hidden = rbm.fields.size, rbm.n_hidden
    if n_chains is None:
        n_chains = int(np.clip(5e7 / (n_visible * n_hidden), 50, 400))
    check_counts(10, n_chains=n_chains)
    check_counts(2 * _KEPT_STATES, n_steps=n_steps)
    data = training if data is None else data
    table, taught = (
        None if each is None else rbm.encoder.encode(each) for each in (data, training)
    )
    other_bytes = n_hidden * (24.0 * n_visible + 8 * n_hidden)
    check_chains("Diagnosis", n_visible, n_hidden, 5 * _KEPT_STATES * n_chains, other_bytes)

    def run(first: Bits | None, n_kept: int = _KEPT_STATES) -> Samples:
        spacing = max(n_steps // (2 * n_kept), 1)
        held: dict[str, Any] = {"start": first, "keep_every": spacing, "warn": False}
        count = n_chains if first is None else len(first)
        return sample(rbm, count, n_steps, seed=seed + len(chains), **held, **options)

    chains: dict[str, Samples] = {}
    examples = match = None
    if table is None:
        chains[FROM_NOISE] = run(None)
    else:
        rows, random = table.unweighted(), np.random.default_rng(seed)
        examples = rbm.decode(measures.spread_out(rows, min(len(rows), _MEASURED_ROWS), seed))
        chains[FROM_DATA] = run(np.resize(examples, (n_chains, rbm.n_visible)))
        # Small machines afford more runs.
        n_runs = int(n_chains * np.clip(5e4 / (n_visible * n_hidden), 1, 2.5))
        annealing = get_backend(options["device"]), rbm.flat, 3 * n_steps, n_runs, random
        runs = particles.anneal(*annealing, rows.view(bool), options["progress"])
        chains[FROM_ANNEALING] = run(rbm.decode(runs.resample(n_runs, random)), _COMPARED_STATES)
        log_z = LogPartition.of(runs.log_weights, runs.betas, seed)
        match = Match.of(rbm, table, taught, chains[FROM_ANNEALING].kept, log_z)
    start = next(iter(chains))
    if rbm.hidden_layer.rectified and not rbm.n_categories:
        # Sparse data may itself leave most chains silent, so with data all of them must be.
        ends = chains[start].visible
        silent = _is_active(rbm, ends).mean() <= (0.5 if table is None else 0)
        recalled = _recall(rbm, run, n_chains, seed) if silent or table is None else None
        if recalled is not None and (silent or _is_deeper(rbm, recalled.visible, ends)):
            start, chains[FROM_FEATURES] = FROM_FEATURES, recalled
    found = dict(zip(chains, _verdicts(rbm, taught or table, chains, seed), strict=True))
    verdicts = {name: classify(each) for name, each in found.items()}
    if verdicts[start] == RULES[0] and match and not match.on_training_rows:
        gain = match.likelihood.gain  # of which better fields alone could give N/2n
        if gain.value - 3 * gain.stderr > n_visible / rbm.metadata["n_rows"]:
            verdicts = dict.fromkeys(verdicts, TOO_FEW_ROWS)

    own = measures.of_weights(rbm, chains[start].visible if examples is None else examples)
    on_data = {} if examples is None else measures.of_states(rbm, examples[None], own["p_hat"])
    features = None
    if table is not None:
        features = assemblies(rbm, _as_booleans(table), taught and _as_booleans(taught))
    return Diagnosis(
        rbm=rbm,
        rule=verdicts[start],
        evidence=found[start],
        proxies=own | measures.of_states(rbm, chains[start].kept, own["p_hat"]),
        data_proxies=on_data,
        chains=chains,
        start=start,
        examples=examples,
        match=match,
        assemblies=features,
        loss=measures.relative_loss(rbm, table) if table else None,
        cautions=list(_cautions(rbm, verdicts[start], verdicts, match)),
        settings={"n_chains": n_chains, "n_steps": n_steps, "seed": seed}
        | {"n_replicas": len(chains[start].betas), "n_rows": table and len(table.values)},
    )
