import nbformat
import pybtex.database
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rbm_core.app.downloads import plain_copy
from rbm_core.app.typography import with_minus_signs

NUMBERS = {"one.ipynb::gap": "-0.25", "two.ipynb::count": "70000"}
LIBRARY = pybtex.database.parse_string(
    r"""@misc{pair, author = {M{\'e}zard, M. and Parisi, G.}, title = {Glasses}, year = {1987}}
    @misc{trio, author = {A, X. and B, Y. and C, Z.}, title = {Machines}, year = {2001}}""",
    "bibtex",
).entries


def copy_of(*cells):
    notebook = plain_copy("one", new_notebook(cells=list(cells)), "paper", NUMBERS, LIBRARY)
    nbformat.validate(notebook)
    return notebook.cells[1:]


@pytest.mark.parametrize(
    ("myst", "plain"),
    [
        ("{glue:text}`gap:.0%` of {glue:text}`two.ipynb::count:,`", "−25% of 70,000"),
        ("{cite:t}`pair`", "Mézard and Parisi (1987)"),
        ("{cite:p}`pair,trio`", "(Mézard and Parisi, 1987; A et al., 2001)"),
        ("{eq}`b`\n$$x$$ (a)\n$$y$$ (b)", "(2)\n$$x\\tag{1} $$\n$$y\\tag{2} $$"),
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
