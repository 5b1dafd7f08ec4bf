"""Check a chapter's notebook, run it with papermill, and tidy the result into a page."""

import logging
import re
import sys
from pathlib import Path

# On a new machine this builds the font cache, whose notice would otherwise fail the first chapter.
import matplotlib.font_manager  # noqa: F401
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from papermill.translators import PythonTranslator
from traitlets import default

from rbm_core.app.errors import CommandError

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_PROGRESS_BAR = re.compile(r"\r[^\r\n]*\n?")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


class _ThisInterpreter(AsyncKernelManager):
    """With no folder to search for kernels, Jupyter offers only the running Python."""

    @default("kernel_spec_manager")
    def _no_installed_kernels(self) -> KernelSpecManager:
        return KernelSpecManager(kernel_dirs=[])


def read(path: Path) -> NotebookNode:
    """Read a notebook, and check its parameters: papermill would only warn of a wrong name."""
    notebook: NotebookNode = nbformat.read(path, as_version=4)
    if len(_tagged(notebook, "parameters")) != 1 or "profile" not in _parameters(notebook):
        raise CommandError(
            f'{path.name} needs exactly one cell tagged "parameters", which sets profile = "paper".'
        )
    if unknown := _parameters(notebook) - {"profile", "runs_dir"}:
        raise CommandError(
            f"{path.name} has the parameter {min(unknown)!r}. Only profile and runs_dir are passed."
        )
    notebook.metadata.kernelspec = _KERNEL
    return notebook


def execute(
    notebook: NotebookNode, page: Path, profile: str, runs_dir: Path | None, *, cwd: Path
) -> None:
    """Run ``notebook`` in ``cwd`` and write it, with its outputs, to ``page``."""
    parameters = {"profile": profile}
    if runs_dir and "runs_dir" in _parameters(notebook):
        parameters["runs_dir"] = str(runs_dir)
    nbformat.write(notebook, page)
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported below
    try:
        executed = papermill.execute_notebook(
            page,
            page,
            parameters,
            cwd=cwd,
            kernel_manager_class=_ThisInterpreter,
            progress_bar={"leave": False, "disable": None},  # None: on a terminal only
            stderr_file=sys.stderr if sys.stderr.isatty() else None,  # the cells' progress bars
            extra_arguments=["--log-level=CRITICAL"],
        )
    except papermill.PapermillExecutionError as error:
        trace = _COLOUR_CODE.sub("", "\n".join(error.traceback))
        raise CommandError(f"{_name(page, notebook, error.source)} failed.\n{trace}") from error
    except DeadKernelError as error:
        cells = nbformat.read(page, as_version=4).cells
        last = [cell for cell in cells if cell.metadata.papermill.start_time][-1]
        where = _name(page, notebook, last.source)
        raise CommandError(f"{where} killed Python. It may have run out of memory.") from error
    for cell in executed.cells:
        if complaint := _take_stderr(cell):
            where = _name(page, notebook, cell.source)
            raise CommandError(f"{where} warned; warnings count as errors.\n{complaint}")
    _tidy(executed, profile)
    nbformat.write(executed, page)


def write_text_only(text: str, page: Path) -> None:
    """Write a notebook that holds nothing but ``text``."""
    cells = [nbformat.v4.new_markdown_cell(text)]
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL}), page)


def _tagged(notebook: NotebookNode, tag: str) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", [])]


def _parameters(notebook: NotebookNode) -> set[str]:
    cell = _tagged(notebook, "parameters")[0]
    return {parameter.name for parameter in PythonTranslator.inspect(cell)}


def _name(page: Path, notebook: NotebookNode, source: str) -> str:
    """Name a cell by its place in the source notebook, and by its first line."""
    number = [cell.source for cell in notebook.cells].index(source) + 1
    return f"{page.name}, cell {number} ({source.strip().splitlines()[0]})"


def _take_stderr(cell: NotebookNode) -> str:
    """Remove what the cell wrote to stderr, and return all of it but the progress bars."""
    streams = [output for output in cell.get("outputs", []) if output.get("name") == "stderr"]
    for stream in streams:
        cell.outputs.remove(stream)
    return _PROGRESS_BAR.sub("", "".join(stream.text for stream in streams)).strip()


def _tidy(notebook: NotebookNode, profile: str) -> None:
    """Readers can download this notebook, so it keeps no path of the machine that built it."""
    del notebook.metadata["papermill"]
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
    (injected,) = _tagged(notebook, "injected-parameters")
    injected.source = f'profile = "{profile}"'
    injected.metadata.tags.append("remove-cell")
    if profile == "paper":
        notebook.cells.remove(injected)
    (parameters,) = _tagged(notebook, "parameters")
    parameters.metadata.tags.append("hide-input")
    parameters.metadata.mystnb = {"code_prompt_show": "Show the default parameters"}
    for cell in _tagged(notebook, "caption"):
        # The blank lines keep the text inside Markdown, for the book and for JupyterLab alike.
        cell.source = f'<div class="rbm-caption">\n\n{cell.source}\n\n</div>'
