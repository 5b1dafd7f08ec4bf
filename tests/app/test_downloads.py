import importlib.util
import subprocess
import sys

import nbformat
import numpy as np
import pybtex.database
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rbm_core.app.downloads import plain_copy
from rbm_core.app.launch import Repository
from rbm_core.app.typography import with_minus_signs

NUMBERS = {"one.ipynb::gap": "-0.25", "two.ipynb::count": "70000"}
EQUATIONS = {"a": "7", "b": "8", "elsewhere": "2"}
LIBRARY = pybtex.database.parse_string(
    r"""@misc{pair, author = {M{\'e}zard, M. and Parisi, G.}, title = {Glasses}, year = {1987}}
    @misc{trio, author = {A, X. and B, Y. and C, Z.}, title = {Machines}, year = {2001}}""",
    "bibtex",
).entries


def copy_of(*cells):
    notebook = plain_copy(
        "one", new_notebook(cells=list(cells)), "paper", NUMBERS, EQUATIONS, LIBRARY
    )
    nbformat.validate(notebook)
    return notebook.cells[1:]


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("{glue:text}`gap:.0%` of {glue:text}`two.ipynb::count:,`", "−25% of 70,000"),
        ("{cite:t}`pair`", "Mézard and Parisi (1987)"),
        ("{cite:p}`pair,trio`", "(Mézard and Parisi, 1987; A et al., 2001)"),
        ("{eq}`b`\n$$x$$ (a)\n$$y$$ (b)", "(8)\n$$x\\tag{7} $$\n$$y\\tag{8} $$"),
        ("{eq}`elsewhere`, {eq}`on-a-blank-page`", "(2), (?)"),
        ("(here)=\n## [Two](two.ipynb#part) and [the API](api.md)", "## Two and the API"),
        ("[Web](https://example.org/a.md) $[a](b)$", "[Web](https://example.org/a.md) $[a](b)$"),
        ("Pages:\n```{tableofcontents}\n```", "Pages:"),
        (
            ":::{dropdown} Solution\n```python\nx\n```\n:::",
            "<details><summary>Solution</summary>\n\n```python\nx\n```\n\n</details>",
        ),
    ],
)
def test_myst_becomes_plain_markdown(myst, plain):
    assert copy_of(new_markdown_cell(myst))[0].source == plain


def test_only_cited_works_are_listed():
    references = copy_of(new_markdown_cell("{cite:t}`trio`"))[-1].source
    assert "Machines" in references
    assert "Glasses" not in references


def test_code_that_the_page_hides_is_kept_and_folded():
    shown, hidden = copy_of(
        new_code_cell("x"), new_code_cell("y", metadata={"tags": ["remove-cell"]})
    )
    assert "jupyter" not in shown.metadata
    assert (hidden.source, hidden.metadata.jupyter.source_hidden) == ("y", True)


def test_hyphens_that_are_not_signs_stay():
    assert with_minus_signs("-1.5e-07, x86-64, PCD-1") == "−1.5e−07, x86-64, PCD-1"


def run_installer(monkeypatch, *, installed=False, pip_says=""):
    """Run the first cell against a pip that does nothing, and return what it was asked."""
    calls, code = [], Repository("https://github.com/ada/rbm").installer()

    def pip(command, **options):
        calls.append(command)
        return subprocess.CompletedProcess(command, bool(pip_says), stderr=pip_says)

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", pip)
        patch.setattr(importlib.util, "find_spec", lambda name: installed or None)
        exec(code, {})
    return calls


def test_the_first_cell_installs_only_what_is_missing(monkeypatch):
    assert run_installer(monkeypatch, installed=True) == []
    libraries, package = run_installer(monkeypatch)
    assert {"numba", "anywidget"} <= {line.split(">")[0] for line in libraries}
    assert "--ignore-requires-python" not in libraries  # it would take versions that cannot run
    assert package[-1] == "https://github.com/ada/rbm/archive/HEAD.tar.gz"


def test_the_first_cell_says_why_it_stops(monkeypatch):
    with pytest.raises(RuntimeError, match="pip said:\nno network"):
        run_installer(monkeypatch, pip_says="no network")
    monkeypatch.setattr(np, "__version__", "2.0.2")  # as Colab had loaded it
    with pytest.raises(RuntimeError, match=r"newer numpy.*Restart"):
        run_installer(monkeypatch)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 11, 9))
        with pytest.raises(RuntimeError, match="too old"):
            run_installer(monkeypatch)
