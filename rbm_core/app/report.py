"""A diagnosis as a page: shown in Jupyter, or saved as one HTML file or as JSON."""

import dataclasses
import json
from collections.abc import Iterable
from html import escape
from pathlib import Path

import numpy as np

from rbm_core._util.blas import one_blas_thread
from rbm_core._util.seeds import Seed, as_seed
from rbm_core._util.storage import PathLike, replacing
from rbm_core.diagnosis import EVIDENCE, RULES, Diagnosis, examine
from rbm_core.model import RBM
from rbm_core.table import Data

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
_NAMED_FEATURES, _NAMED_COLUMNS = 12, 8
_STYLE = """
:root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }
body { max-width: 54em; margin: 0 auto; padding: 1em; overflow-wrap: break-word }
table { border-collapse: collapse }
th, td { border-bottom: 1px solid #8884; vertical-align: top }
"""
# Scoped, since a notebook's page has styles of its own.
_SCOPED_STYLE = """
.rbm-report { overflow-wrap: break-word }
.rbm-report .rbm-table table :is(th, td) {
  text-align: left !important; white-space: normal; font-size: .875rem; padding: .25em .5em }
@media (min-width: 700px) { .rbm-report .rbm-table table td:nth-child(2) { min-width: 9.5em } }
.rbm-report summary { cursor: pointer; font-weight: 600; margin: .8em 0 .3em }
.rbm-report .rbm-verdict { border-left: 4px solid #1f83c4; padding: .3em .8em; font-size: 1.15em }
.rbm-report .rbm-lines { white-space: pre-line }
.rbm-report .rbm-caution { border-left: 4px solid #e69f00; padding: .3em .8em }
"""


def _table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    from rbm_core.plots.style import Table

    return Table(header, rows)._repr_html_().replace(" ± ", " ±\u00a0")


def _section(title: str, *parts: str, shown: bool = True) -> str:
    return f"<details{' open' * shown}><summary>{title}</summary>{''.join(parts)}</details>"


def _text(words: str, kind: str = "") -> str:
    return f'<p class="{kind}">{escape(words)}</p>'


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Diagnosis):
    """The outcome of `diagnose`. It prints as a verdict, and Jupyter shows it whole."""

    title: str = ""

    def _evidence(self) -> str:
        needs = {
            each.name: f"{each.relation}\u00a0{each.threshold:g}" for each in self.rule.conditions
        }
        rows = [
            [f"{name.capitalize()}: {meaning}", self.evidence[name], needs.get(name, "")]
            for name, meaning in EVIDENCE.items()
        ]
        rules = [
            [
                rule.regime,
                ", ".join(map(str, rule.conditions)),
                ", ".join(each.name for each in rule.conditions if not each.met(self.evidence))
                or "none",
            ]
            for rule in RULES
        ]
        method = (
            "The first rule whose bounds all hold, by two standard errors, gives the verdict. The "
            "thresholds are this package's: the paper defines its phases only for infinite size."
        )
        return _section(
            "Evidence",
            _text(f"Measured on chains that start from {self.start}, with standard errors."),
            _table(["", "value", "needs"], rows),
        ) + _section(
            "The rules", _text(method), _table(["regime", "bounds", "not met"], rules), shown=False
        )

    def _named_features(self) -> str:
        from rbm_core.plots.diagnosis import strongest_units

        rbm, rows = self.rbm, []
        names = rbm.metadata.get("columns")
        if rbm.n_categories:
            labels = rbm.metadata.get("alphabet") or range(rbm.n_categories)
            sites = names or range(1, rbm.n_visible + 1)
            names = [f"{site}:\u00a0{label}" for site in sites for label in labels]
        if not names:
            return ""
        for unit in strongest_units(rbm, _NAMED_FEATURES):
            weights = rbm.dense_weights()[..., unit].ravel()
            largest = np.argsort(-np.abs(weights))[:_NAMED_COLUMNS]
            rows.append([int(unit), ", ".join(f"{names[i]} ({weights[i]:+.2f})" for i in largest)])
        table = _table(["hidden unit", "largest weights"], rows)
        return _section("The strongest features, by column", table, shown=False)

    def _fit(self) -> str:
        if not self.fit:
            return _text("Give data to compare the samples with it.")
        rows = [
            [f"{name.capitalize()}, from {start}", fit[f"{name}_rms_error"], fit[f"{name}_r"]]
            for start, fit in self.fit.items()
            if start != "loss"
            for name in ("means", "correlations")
        ]
        return _table(["", "rms error", "Pearson r"], rows) + _text(
            f"The pseudo-likelihood loss is {self.fit['loss']} times that of independent units. "
            "Only held-out data shows whether the machine generalises."
        )

    def _repr_html_(self) -> str:
        from rbm_core.plots import diagnosis as figures

        proxies = [
            [label, self.proxies.get(name), self.data_proxies.get(name)]
            for name, label in _PROXIES.items()
            if name != "q" or not self.rbm.n_categories
        ]
        rbm, visible = self.rbm, f"{self.rbm.n_visible:,} visible"
        visible += f" units of {rbm.n_categories} categories," if rbm.n_categories else ""
        run = "Chains from each start: {n_chains}. Steps: {n_steps}. Replicas: {n_replicas}."
        parts = [
            f'<p class="rbm-verdict"><b>{self.regime.capitalize()}.</b> {self.rule.meaning}</p>',
            _text(f"{visible} and {rbm.n_hidden:,} {rbm.hidden} hidden units."),
            *(_text(caution, "rbm-caution") for caution in self.cautions),
            self._evidence(),
            _section("Place and features", figures.place_and_features(self)._repr_html_()),
            self._named_features(),
            _section("The paper's proxies", _table(["", "machine", "on the data"], proxies)),
            _section("Samples", figures.samples_and_data(self)._repr_html_(), self._fit()),
            _section(
                "Mixing",
                _text(run.format(**self.settings)),
                *(
                    _text(f"From {start}:\n{chains}", "rbm-lines")
                    for start, chains in self.chains.items()
                ),
            ),
        ]
        return f'<div class="rbm-report"><style>{_SCOPED_STYLE}</style>{"".join(parts)}</div>'

    def to_html(self) -> str:
        """Return a whole page, which needs no script, network or other file."""
        title = escape(self.title or "Is this RBM compositional?")
        return (
            '<!doctype html><html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{_STYLE}</style></head>"
            f"<body><main><h1>{title}</h1>{self._repr_html_()}</main></body></html>\n"
        )

    def to_json(self) -> str:
        """Return `to_dict` as JSON text."""
        return json.dumps({"title": self.title} | self.to_dict(), indent=1, allow_nan=False) + "\n"

    def save(self, path: PathLike) -> None:
        """Write the report to a .html or a .json file."""
        render = {".html": self.to_html, ".json": self.to_json}.get(Path(path).suffix.lower())
        if render is None:
            raise ValueError(f"A report is a .html or a .json file, not {path}.")
        with replacing(path) as file:
            file.write(render().encode(errors="replace"))


def diagnose(
    rbm: RBM,
    data: Data | None = None,
    n_chains: int | None = None,
    n_steps: int = 1000,
    n_replicas: int = 1,
    seed: Seed = 0,
    *,
    title: str = "",
    device: str = "cpu",
    progress: bool = True,
) -> Report:
    """Tell whether a machine is paramagnetic, ferromagnetic, compositional or a spin glass.

    One set of chains starts from the data and another from independent units. The verdict rests on
    the first, and the report says if the second disagrees.

    Parameters
    ----------
    data
        Rows coded as the training data was, or in 0/1; at best held out.
    n_chains
        Chains in each set. By default 400, and down to 50 for a large machine.
    n_steps, n_replicas
        As for `sample`. Ten states of each chain's second half are measured.
    title
        The heading of the saved page.
    """
    options = {"n_replicas": n_replicas, "device": device, "progress": progress}
    with one_blas_thread():
        found = examine(rbm, data, n_chains, n_steps, as_seed(seed), **options)
    return Report(**vars(found), title=title)
