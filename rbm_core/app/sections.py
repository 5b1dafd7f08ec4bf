"""The sections of a report's page. Whatever comes from the user's data is escaped."""

from collections.abc import Iterable
from html import escape
from importlib.metadata import version

import numpy as np

from rbm_core.diagnosis import EVIDENCE, RULES, Assemblies, Diagnosis, Match
from rbm_core.plots import diagnosis as figures
from rbm_core.plots import match as comparisons
from rbm_core.plots.style import Table

_PROXIES = {
    "L_hat": "L̂, active hidden units",
    "S_hat": "Ŝ, silent hidden units",
    "m_tilde": "m̃, magnetisation",
    "ell": "ℓ = L̂ p̂",
    "q": "share of visible units on",
    "p_hat": "p̂, weight sparsity",
    "W2": "W₂, weight strength",
    "T_hat": "T̂ = p̂/W₂, temperature",
    "p_tilde_variance": "variance of p̃ᵢ",
    "g_tilde": "mean field g̃",
    "theta_tilde": "mean threshold θ̃, less the input",
}
_LISTED_FEATURES, _LISTED_MEMBERS = 20, 12


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    return Table(header, rows, 2)._repr_html_().replace(" ± ", " ±\u00a0")


def _section(title: str, *parts: str, shown: bool = True) -> str:
    return f"<details{' open' * shown}><summary>{title}</summary>{''.join(parts)}</details>"


def _text(words: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(words)}</p>'


def _match(found: Diagnosis, match: Match) -> str:
    score, near, pairs = match.likelihood, match.copying, match.moments["correlations"]
    rows_are = "Training" if match.on_training_rows else "Held-out"
    doubt = "" if score.converged else " (log Z has not converged, so it may be too high)"
    medians = [f"{np.median(each):g}" for each in near.distances]
    rows: list[list[object]] = [
        [
            f"{rows_are} log-likelihood, in nats a row{doubt}",
            score.machine,
            f"{score.independent} for independent units".replace("-", "−"),
        ],
        ["Gain over independent units", score.gain, ""],
        [
            "Samples in the wrong cluster",
            f"{match.clusters.off_by:.0%}",
            f"{match.cluster_noise:.0%} from noise",
        ],
        *(
            [f"{name.capitalize()}: rms error", each.rms_error, f"{each.noise:.2g} from noise"]
            for name, each in match.moments.items()
        ),
        ["Correlations: Pearson r", f"{pairs.r:.2f}", f"{pairs.ceiling:.2f} for a perfect machine"],
        ["Median distance to the nearest row", medians[1], f"{medians[0]} from another row"],
        [
            "Adversarial accuracy of rows, and of samples",
            "{:.2f}, {:.2f}".format(*near.accuracy),
            "0.5 if alike, and lower for copies",
        ],
    ]
    note = "Noise is what finite data and finite samples would give a perfect machine."
    if not match.sees_copies:
        note += " Only the training rows can show copying: give them as training= or --training."
    return _section(
        "Does the machine match the data?",
        _table(["", "the machine", "beside"], rows),
        _text(note),
        comparisons.frequencies(match, bool(found.rbm.n_categories))._repr_html_(),
        comparisons.details(match)._repr_html_(),
    )


def _features(found: Diagnosis, features: Assemblies | None) -> str:
    parts = [figures.features_and_samples(found)._repr_html_()]
    if features is not None:
        rows = [
            [
                int(units[0]),
                len(units) - 1,
                ", ".join(names[:_LISTED_MEMBERS])
                + f" and {len(names) - _LISTED_MEMBERS} more" * (len(names) > _LISTED_MEMBERS),
            ]
            for units, names in zip(features.units, features.names, strict=True)
        ]
        header, rest = ["unit", "others like it", "members"], rows[_LISTED_FEATURES:]
        count = (
            f"Hidden units that stand above noise: {sum(map(len, features.units))} of "
            f"{found.rbm.n_hidden}. Distinct features among them: {len(features)}."
        )
        if rows:
            count += " Each is numbered after the hidden unit most like it, counting from 0."
            parts.insert(0, _table(header, rows[:_LISTED_FEATURES]))
        if rest:
            parts.append(_section("The weaker features", _table(header, rest), shown=False))
        parts.insert(0, _text(count))
    return _section("What did it find?", *parts)


def _regime(found: Diagnosis) -> str:
    needs = {
        each.name: f"{each.relation}\u00a0{each.threshold:g}" for each in found.rule.conditions
    }
    rows = [
        [f"{name.capitalize()}: {EVIDENCE[name]}", found.evidence[name], bound]
        for name, bound in needs.items()
    ]
    others = [
        [f"{name.capitalize()}: {meaning}", found.evidence[name]]
        for name, meaning in EVIDENCE.items()
        if name not in needs
    ]
    rules = [
        [
            rule.regime,
            ", ".join(map(str, rule.conditions)),
            ", ".join(each.name for each in rule.conditions if not each.met(found.evidence))
            or "none",
        ]
        for rule in RULES
    ]
    method = (
        "The first rule whose bounds all hold, by two standard errors, gives the verdict. The "
        "thresholds are this package's: the paper defines its phases only for infinite size."
    )
    tables = _table(["regime", "bounds", "not met"], rules), _table(["", "value"], others)
    return _section(
        f"Why {found.regime}?",
        _table(["", "value", "needs"], rows),
        _section("All the rules and evidence", _text(method), *tables, shown=False),
    )


def _methods(found: Diagnosis) -> str:
    rbm, known = found.rbm, found.rbm.metadata
    kind = f"of {rbm.n_categories} categories" if rbm.n_categories else "binary"
    words = [
        f"The restricted Boltzmann machine has {rbm.n_visible:,} visible units ({kind}) and "
        f"{rbm.n_hidden:,} hidden ones ({rbm.hidden})."
    ]
    if "learning_rate" in (used := known.get("provenance", {}).get("settings", {})):
        sentence = (
            "It was trained on {n_rows:,} rows for {epochs:,} epochs by {name} with the {gradient} "
            "gradient (batch size {batch_size}, chains {n_chains}, replicas {n_replicas}, Gibbs "
            "steps {gibbs_steps}, learning rate {learning_rate:g} falling to "
            "{final_learning_rate:g}, penalty {penalty} with exponent {penalty_exponent:g}, seed "
            "{seed})."
        )
        words.append(sentence.format(**known | used, name=used["method"].upper()))
    if found.match:
        runs = found.chains["annealing"].visible
        words.append(
            f"Its partition function and {len(runs):,} starting states came from annealed "
            f"importance sampling, and were compared with {found.settings['n_rows']:,} "
            f"{'training ' * found.match.on_training_rows}rows."
        )
    words.append(
        "The regime was judged on {n_chains} chains of {n_steps:,} Gibbs steps, started from "
        "{start} (replicas {n_replicas}, seed {seed}), with rbm-core {version}.".format(
            **found.settings, start=found.start, version=version("rbm-core")
        )
    )
    return _section("Methods", _text(" ".join(words)))


def page(found: Diagnosis) -> str:
    """Return the verdicts and every section, as HTML."""
    proxies = [
        [label, found.proxies.get(name), found.data_proxies.get(name)]
        for name, label in _PROXIES.items()
        if name != "q" or not found.rbm.n_categories
    ]
    match, regime = found.match, f"<b>{found.regime.capitalize()}.</b> {escape(found.rule.meaning)}"
    mixing = (_text(f"From {start}:\n{each}", "rbm-lines") for start, each in found.chains.items())
    parts = [
        _text(match.verdict, "rbm-verdict" + " rbm-fault" * bool(match.fault)) if match else "",
        f'<p class="rbm-verdict">{regime}</p>',
        *(_text(caution, "rbm-caution") for caution in found.cautions),
        _match(found, match) if match else _text("Give data to compare the machine with it."),
        _features(found, found.assemblies),
        _regime(found),
        _section(
            "The paper's proxies",
            _table(["", "machine", "on the data"], proxies),
            figures.place(found)._repr_html_(),
            shown=False,
        ),
        _section("Mixing", *mixing, shown=False),
        _methods(found),
    ]
    return "".join(parts)
