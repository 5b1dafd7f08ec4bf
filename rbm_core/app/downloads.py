"""The notebook that a page's download button gives: no outputs, and Markdown that Jupyter reads."""

import base64
import copy
import re
from collections.abc import Mapping
from pathlib import Path

import nbformat
import pybtex.database
from myst_nb.core.variables import format_plain_text
from nbformat import NotebookNode
from pybtex.style.formatting.plain import Style

from rbm_core.app.launch import Repository
from rbm_core.app.typography import with_minus_signs

_PREFACE = """\
*A chapter of the rbm-core book.* {install}
Then run all the cells to draw the figures. Click a folded cell to see its code. Numbers in the text
are the book's, and do not follow your changes."""
_FROM_A_CLONE = """In a clone of rbm-core, install what it needs with
`pip install ".[book]" jupyterlab`."""
_BY_A_CELL = "The first cell installs the package if it is missing."
_FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}

_DIRECTIVE = re.compile(r"^(:{3,}|`{3,})\{(\w+)\} *(.*)\n(?::\w+:.*\n)*((?s:.*?))^\1$", re.M)
_ROLE = re.compile(r"\{([a-z:]+)\}`([^`]+)`")
_EQUATION_LABEL = re.compile(r"\$\$ *\(([\w-]+)\) *$", re.M)
_EQUATION_ON_A_PAGE = re.compile(r'id="equation-([\w-]+)">\s*<span class="eqno">\(([\d.]+)\)')
_TARGET = re.compile(r"^\([\w-]+\)=\n?", re.M)
_LINK_IN_THE_BOOK = re.compile(r"\[([^][]+)\]\((?:\w+\.(?:ipynb|md))?(?:#[\w.-]+)?\)")


def offer(
    chapters: Mapping[str, NotebookNode],
    profile: str,
    stage: Path,
    html: Path,
    repository: Repository | None = None,
) -> None:
    """Put a plain copy of each chapter behind its page's button, and in ``repository``'s folder.

    ``chapters`` are the sources, and ``stage`` holds them as executed, beside the bibliography.
    """
    numbers = {
        f"{name}.ipynb::{key}": value
        for name in chapters
        for key, value in _glued(nbformat.read(stage / f"{name}.ipynb", as_version=4)).items()
    }
    library = pybtex.database.parse_file(stage / "references.bib", encoding="utf-8").entries
    pages = (page.read_text(encoding="utf-8") for page in html.glob("*.html"))
    equations = dict(pair for page in pages for pair in _EQUATION_ON_A_PAGE.findall(page))
    installer = repository.installer() if repository else None
    texts = {
        name: nbformat.writes(
            plain_copy(name, chapter, profile, numbers, equations, library, installer)
        )
        for name, chapter in chapters.items()
    }
    if repository:
        repository.write_branch(texts, html)
    for name, text in texts.items():
        (html / "_sources" / f"{name}.ipynb").write_text(text, encoding="utf-8")
        # A browser shows a link from file:// as text instead of saving it, but it saves data.
        data = f"data:application/x-ipynb+json;base64,{base64.b64encode(text.encode()).decode()}"
        link, page = f'href="_sources/{name}.ipynb"', html / f"{name}.html"
        saving = f'{link} download="{name}.ipynb" onclick="this.href=\'{data}\'"'
        page.write_text(page.read_text(encoding="utf-8").replace(link, saving), encoding="utf-8")


def plain_copy(
    name: str,
    chapter: NotebookNode,
    profile: str,
    numbers: Mapping[str, str],
    equations: Mapping[str, str],
    library: Mapping[str, pybtex.database.Entry],
    installer: str | None = None,
) -> NotebookNode:
    """Return ``chapter`` without MyST, and with the code of ``installer`` as its first cell.

    ``numbers`` holds the glued values, by "page.ipynb::key", and ``equations`` the number that the
    book gives to each label.
    """
    notebook = copy.deepcopy(chapter)
    texts = [cell for cell in notebook.cells if cell.cell_type == "markdown"]
    cited: set[str] = set()

    def role(match: re.Match[str]) -> str:
        kind, content = match.groups()
        if kind == "glue:text":
            return _number(content if "::" in content else f"{name}.ipynb::{content}", numbers)
        if kind.startswith("cite"):
            keys = [key.strip() for key in content.split(",")]
            cited.update(keys)
            return _citation([library[key] for key in keys], in_brackets=kind != "cite:t")
        if kind == "eq":  # a preview lacks those of its blank pages
            return f"({equations.get(content, '?')})"
        return content.split(" <")[0]

    for cell in texts:
        text = _ROLE.sub(role, _unfold(cell.source))
        text = _EQUATION_LABEL.sub(lambda m: rf"\tag{{{equations[m[1]]}}} $$", text)
        cell.source = _LINK_IN_THE_BOOK.sub(r"\1", _TARGET.sub("", text)).strip()
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "parameters" in tags:
            cell.source = cell.source.replace('profile = "paper"', f'profile = "{profile}"')
        elif _FOLDED.intersection(tags):
            cell.metadata.jupyter = {"source_hidden": True}
    if installer:
        notebook.cells.insert(0, nbformat.v4.new_code_cell(installer, id="install"))
    preface = _PREFACE.format(install=_BY_A_CELL if installer else _FROM_A_CLONE)
    notebook.cells.insert(0, nbformat.v4.new_markdown_cell(preface, id="preface"))
    if cited:
        entries = Style().format_entries([library[key] for key in cited])
        lines = "".join(f"\n- {entry.text.render_as('markdown')}" for entry in entries)
        references = nbformat.v4.new_markdown_cell(f"## References\n{lines}", id="references")
        notebook.cells.append(references)
    return notebook


def _glued(executed: NotebookNode) -> dict[str, str]:
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    return {
        scrap["name"]: output.data.get(scrap["mime_prefix"] + "text/plain", "")
        for output in outputs
        if (scrap := output.get("metadata", {}).get("scrapbook"))
    }


def _number(reference: str, numbers: Mapping[str, str]) -> str:
    page, _, rest = reference.partition("::")
    key, _, spec = rest.partition(":")
    value = numbers.get(f"{page}::{key}")  # a preview lacks those of its blank pages
    return "?" if value is None else with_minus_signs(format_plain_text(value, spec))


def _citation(entries: list[pybtex.database.Entry], in_brackets: bool) -> str:
    def one(entry: pybtex.database.Entry) -> str:
        names = [" ".join(map(str, person.rich_last_names)) for person in entry.persons["author"]]
        who = " and ".join(names) if len(names) < 3 else f"{names[0]} et al."
        year = entry.fields["year"]
        return f"{who}, {year}" if in_brackets else f"{who} ({year})"

    text = "; ".join(map(one, entries))
    return f"({text})" if in_brackets else text


def _unfold(text: str) -> str:
    """Turn dropdowns, and boxes such as notes, into HTML's own; drop directives with no text."""

    def box(match: re.Match[str]) -> str:
        _, kind, title, body = match.groups()
        if not body.strip():
            return ""
        tag = "details" if kind == "dropdown" else "details open"
        summary = f"<summary>{title or kind.capitalize()}</summary>"
        return f"<{tag}>{summary}\n\n{_unfold(body)}\n</details>\n"

    return _DIRECTIVE.sub(box, text)
