"""Build the book: stage its sources, run its notebooks, make the HTML, and put it in place."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from sphinx_external_toc.parsing import parse_toc_yaml

from rbm_core.app import chapters, downloads
from rbm_core.app.errors import CommandError
from rbm_core.app.launch import Repository

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the sources inside the package; a checkout has them beside it.
SOURCES = _PACKAGE / "_book" if (_PACKAGE / "_book").is_dir() else _PACKAGE.parent

_MANIFEST = ".rbm-core-files"  # lists what we wrote in html/, so that we delete nothing else
_BIBLIOGRAPHY = "references"  # built in a preview too, or citations would not resolve
_QUICK_NOTICE = "Quick profile: small runs, whose figures need not match the paper or the text."
_PREVIEW_NOTICE = "Preview: most pages are left blank."


def build(
    out: Path,
    *,
    profile: str = "paper",
    retrain: bool = False,
    only: Sequence[str] = (),
    sources: Path = SOURCES,
) -> Path:
    """Build the book into ``out/html`` and return the page to open.

    Notebooks run in the order of the contents, with ``out`` as their working directory. Nothing is
    written elsewhere, and ``out/html`` changes only once everything has succeeded.
    """
    out = out.resolve()
    _check_destination(out, sources.resolve())
    repository = Repository.from_environment()
    pages = list(parse_toc_yaml(sources / "book" / "_toc.yml"))  # in reading order
    if unknown := [name for name in only if name not in pages]:
        raise CommandError(f"No page is called {unknown[0]!r}. The pages: {', '.join(pages)}.")
    chosen = [name for name in pages if not only or name in (*only, _BIBLIOGRAPHY)]
    notebooks = {
        name: chapters.read(path)
        for name in chosen
        if (path := _source_of(name, sources)).suffix == ".ipynb"
    }
    notices = [_QUICK_NOTICE] * (profile == "quick") + [_PREVIEW_NOTICE] * bool(only)

    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".building-") as scratch:
        stage = Path(scratch) / "book"
        _copy_files(sources / "book", stage)
        for name in set(pages) - set(chosen):
            _leave_blank(name, stage)
        for number, (name, notebook) in enumerate(notebooks.items(), start=1):
            print(f"[{number}/{len(notebooks)}] {name}", flush=True)
            start = time.monotonic()
            runs_dir = out / "runs" if retrain else None
            chapters.execute(notebook, stage / f"{name}.ipynb", profile, runs_dir, cwd=out)
            print(f"      {time.monotonic() - start:.0f} s", flush=True)
        print("Making the HTML", flush=True)
        config = yaml.safe_load((sources / "_config.yml").read_text(encoding="utf-8"))
        config["html"]["announcement"] = " ".join(notices)
        config |= repository.buttons() if repository else {}
        html = _make_html(stage, config, preview=bool(only))
        downloads.offer(notebooks, profile, stage, html, repository)
        _publish(html, out / "html")
    return out / "html" / f"{only[0] if only else 'index'}.html"


def _check_destination(out: Path, sources: Path) -> None:
    if out.is_relative_to(sources / "book") or out.is_relative_to(sources / "notebooks"):
        raise CommandError(f"{out} is among the book's sources. Choose another --out.")
    html = out / "html"
    if html.exists() and any(html.iterdir()) and not (html / _MANIFEST).exists():
        raise CommandError(f"{html} was not made by rbm-core. Move it, or choose another --out.")


def _source_of(name: str, sources: Path) -> Path:
    candidates = [sources / "notebooks" / f"{name}.ipynb", sources / "book" / f"{name}.md"]
    found = [path for path in candidates if path.exists()]
    if len(found) != 1:
        raise CommandError(
            f"The contents list {name!r}: exactly one of notebooks/{name}.ipynb and "
            f"book/{name}.md must exist."
        )
    return found[0]


def _leave_blank(name: str, stage: Path) -> None:
    """Stand in for a page, so that links to it still resolve."""
    text = f"# {name}\n\nThis page is left out of the preview.\n"
    if (stage / f"{name}.md").exists():
        (stage / f"{name}.md").write_text(text, encoding="utf-8")
    else:
        chapters.write_text_only(text, stage / f"{name}.ipynb")


def _make_html(stage: Path, config: dict[str, Any], preview: bool) -> Path:
    if preview:  # blank pages have none of the numbers and labels that others quote
        missing = ["mystnb.glue", "mystnb.glue_ref", "myst.xref_missing"]
        config["sphinx"]["config"]["suppress_warnings"] = missing
    (stage / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    jupyter_book = [sys.executable, "-P", "-c", "from jupyter_book.cli.main import main; main()"]
    strictly = ["--warningiserror", "--nitpick", "--keep-going", "--quiet"]
    done = subprocess.run(
        [*jupyter_book, "build", stage, "--path-output", stage.parent, *strictly],
        env=os.environ | {"NO_COLOR": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        # Sphinx's own complaints come first; Jupyter Book then adds a traceback that says nothing.
        complaints = done.stderr.split("Traceback (most recent call last)")[0] or done.stderr
        complaints = complaints.replace(f"{stage}/", "").strip()
        raise CommandError(f"The HTML was not made; warnings count as errors.\n{complaints}")
    html = stage.parent / "_build" / "html"
    # Source maps, and all but one of MathJax's bundles, are 17 MB that no page loads.
    for file in [*html.glob("_static/**/*.map"), *html.glob("_static/mathjax/*.js")]:
        if file.name != "tex-chtml.js":
            file.unlink()
    return html


def _publish(built: Path, html: Path) -> None:
    """Copy ``built`` over ``html``, then remove what only an earlier build wrote."""
    manifest = html / _MANIFEST
    old = set(manifest.read_text(encoding="utf-8").splitlines()) if manifest.exists() else set()
    new = set(_files(built))
    html.mkdir(exist_ok=True)
    manifest.write_text("\n".join(sorted(old | new)), encoding="utf-8")  # true even if interrupted
    _copy_files(built, html)
    for name in (old - new).intersection(_files(html)):
        (html / name).unlink()
    manifest.write_text("\n".join(sorted(new)), encoding="utf-8")


def _files(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]


def _copy_files(source: Path, target: Path) -> None:
    """Copy contents alone: ``copytree`` would bring along a read-only install's permissions."""
    for name in _files(source):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
