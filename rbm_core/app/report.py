"""A diagnosis as a page: shown in Jupyter, or saved as one HTML file or as JSON."""

import dataclasses
import json
from html import escape
from pathlib import Path

from rbm_core._util.blas import one_blas_thread
from rbm_core._util.seeds import Seed, as_seed
from rbm_core._util.storage import PathLike, replacing
from rbm_core.diagnosis import Diagnosis, examine
from rbm_core.model import RBM
from rbm_core.table import Data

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
.rbm-report summary { cursor: pointer; font-weight: 600; margin: .8em 0 .3em }
.rbm-report .rbm-verdict { border-left: 4px solid #1f83c4; padding: .3em .8em; font-size: 1.15em }
.rbm-report .rbm-fault { border-color: #d55e00 }
.rbm-report details details summary { font-weight: 400 }
.rbm-report .rbm-lines { white-space: pre-line }
.rbm-report .rbm-caution { border-left: 4px solid #e69f00; padding: .3em .8em }
"""


@dataclasses.dataclass(frozen=True, repr=False)
class Report(Diagnosis):
    """The outcome of `diagnose`. It prints as a verdict, and Jupyter shows it whole."""

    title: str = ""

    def _repr_html_(self) -> str:
        from rbm_core.app.sections import page  # which loads Matplotlib

        return f'<div class="rbm-report"><style>{_SCOPED_STYLE}</style>{page(self)}</div>'

    def to_html(self) -> str:
        """Return a whole page, which needs no script, network or other file."""
        title = escape(self.title or "What has this RBM learned?")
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
        """Write the report to a .html or a .json file, or its `assemblies` to a .csv."""
        if (suffix := Path(path).suffix.lower()) == ".csv" and self.assemblies is not None:
            self.assemblies.to_csv(path)
            return
        render = {".html": self.to_html, ".json": self.to_json}.get(suffix)
        if render is None:
            raise ValueError(
                f"A report is a .html or a .json file, or a .csv if it has data: {path}"
            )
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
    training: Data | None = None,
    title: str = "",
    device: str = "cpu",
    progress: bool = True,
) -> Report:
    """Tell whether a machine matches its data, what it has found, and which regime it is in.

    The data is compared with annealed samples, which follow the machine's own law. The regime is
    judged on chains that start from the data, and only on hidden units that stand above noise.

    Parameters
    ----------
    data
        Rows coded as the training data was, or in 0/1; at best held out.
    training
        The training rows. They show whether the samples copy them, and being many, they then decide
        the regime and the features.
    n_chains
        Chains in each set. By default 400, and down to 50 for a large machine.
    n_steps, n_replicas
        As for `sample`. Annealing takes three times ``n_steps`` temperatures.
    title
        The heading of the saved page.
    """
    options = {"n_replicas": n_replicas, "device": device, "progress": progress}
    with one_blas_thread():
        found = examine(rbm, data, training, n_chains, n_steps, as_seed(seed), **options)
    return Report(**vars(found), title=title)
