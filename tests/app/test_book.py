import json
import shutil
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from rbm_core.app import book
from rbm_core.app.errors import CommandError


def write_chapter(sources, name, *cells, parameters='profile = "paper"'):
    cells = [new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
    head = [
        new_markdown_cell(f"# About {name}"),
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
    ]
    nbformat.write(new_notebook(cells=head + cells), sources / "notebooks" / f"{name}.ipynb")


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def sources(tmp_path, monkeypatch):
    """A book of two chapters, with the real configuration and assets."""
    monkeypatch.delenv("RBM_CORE_REPOSITORY", raising=False)
    folder = tmp_path / "sources"
    shutil.copytree(book.SOURCES / "book" / "_assets", folder / "book" / "_assets")
    shutil.copy(book.SOURCES / "_config.yml", folder)
    (folder / "notebooks").mkdir()
    (folder / "book" / "references.bib").touch()
    (folder / "book" / "_toc.yml").write_text("format: jb-book\nroot: one\nchapters: [{file: end}]")
    (folder / "book" / "end.md").write_text("# The end\n\nBack to [the start](one.ipynb).")
    write_chapter(folder, "one")
    return folder


@pytest.fixture
def out(tmp_path):
    """A folder with an earlier book, and files of the user's own, in it."""
    html = tmp_path / "out ü" / "html"
    html.mkdir(parents=True)
    (html / ".rbm-core-files").write_text("old.html\n../notes.txt")
    for path in [html / "old.html", html / "CNAME", html.parent / "notes.txt"]:
        path.write_text("was here")
    return html.parent


def test_a_whole_build(sources, out, tmp_path, monkeypatch):
    decoy = tmp_path / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text('{"argv": ["false"], "display_name": "Wrong"}')
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write_chapter(
        sources,
        "one",
        "import json, pathlib, sys\n"
        "seen = json.dumps([profile, runs_dir, sys.executable])\n"
        "pathlib.Path('seen.json').write_text(seen)",
        "from tqdm import trange\nprint('total', sum(trange(10, desc='sum' + 'ming')))",
        "from myst_nb import glue\nglue('gap', -0.25, display=False)",
        new_markdown_cell("**See** {glue:text}`gap:.2f`. $x$, so", metadata={"tags": ["caption"]}),
        parameters='profile = "paper"\nruns_dir = None',
    )
    before = snapshot(sources)

    assert book.build(out, profile="quick", retrain=True, sources=sources).exists()

    assert json.loads((out / "seen.json").read_text()) == ["quick", f"{out}/runs", sys.executable]
    one, end = ((out / "html" / name).read_text() for name in ["one.html", "end.html"])
    assert "total 45" in one
    assert "summing" not in one
    assert '<div class="rbm-caption">\n<p><strong>See</strong>' in one
    assert "Quick profile" in one
    assert "Quick profile" in end
    download = (out / "html" / "_sources" / "one.ipynb").read_text()
    assert json.loads(download)["metadata"]["kernelspec"]["name"] == "python3"
    assert ">−0.25<" in one
    assert r"\(x\)</span>,</span> so" in one
    assert "**See** −0.25." in download
    assert 'profile = \\"quick\\"' in download
    assert str(tmp_path) not in download + one
    assert "colab" not in one
    assert not (out / "html" / "_launch").exists()
    assert snapshot(sources) == before
    assert sorted(path.name for path in out.iterdir()) == ["html", "notes.txt", "seen.json"]
    assert (out / "html" / "CNAME").exists()
    assert not (out / "html" / "old.html").exists()


def test_a_published_chapter_opens_in_colab_and_binder(sources, out, monkeypatch):
    monkeypatch.setenv("RBM_CORE_REPOSITORY", "https://github.com/ada/rbm.core.git@c0ffee")
    (sources / "book" / "_toc.yml").write_text(
        "format: jb-book\nroot: end\nchapters: [{file: one}]"
    )
    (sources / "book" / "end.md").write_text("# The end\n\n$$x$$ (first)")
    write_chapter(sources, "one", new_markdown_cell("$$y$$ (second)\n\nSee {eq}`first`."))
    html = book.build(out, sources=sources).parent

    page, branch = (html / "one.html").read_text(), html / "_launch"
    assert "google.com/github/ada/rbm.core/blob/book-notebooks/one.ipynb" in page
    assert "mybinder.org/v2/gh/ada/rbm.core/book-notebooks?urlpath=lab/tree/one.ipynb" in page
    assert "mybinder" not in (html / "end.html").read_text()
    assert (branch / "one.ipynb").read_text() == (html / "_sources" / "one.ipynb").read_text()
    _, first, *_, last = nbformat.read(branch / "one.ipynb", as_version=4).cells
    assert "https://github.com/ada/rbm.core/archive/c0ffee.tar.gz" in first.source
    assert first.source in (branch / "binder" / "postBuild").read_text()
    assert '"eqno">(2)' in page
    assert last.source == "$$y\\tag{2} $$\n\nSee (1)."


@pytest.mark.parametrize("address", ["ada/rbm", "https://gitlab.com/ada/rbm"])
def test_an_address_that_colab_cannot_open_is_refused(sources, out, monkeypatch, address):
    monkeypatch.setenv("RBM_CORE_REPOSITORY", address)
    with pytest.raises(CommandError, match="OWNER/NAME"):
        book.build(out, sources=sources)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("1 / 0", r"(?s)one.ipynb, cell 3 \(1 / 0\) failed.*ZeroDivisionError"),
        ("import warnings\nwarnings.warn('odd')", r"(?s)one.ipynb, cell 3 .* warned.*odd"),
        ("import os\nos._exit(1)", r"one.ipynb, cell 3 \(import os\) killed Python"),
    ],
)
def test_a_bad_cell_is_named_and_the_last_book_survives(sources, out, code, message):
    write_chapter(sources, "one", code, "'a later cell'")
    before = snapshot(out)
    with pytest.raises(CommandError, match=message):
        book.build(out, sources=sources)
    assert snapshot(out) == before


def test_a_preview_runs_no_other_chapter_and_fails_on_a_broken_link(sources, out):
    write_chapter(sources, "one", "1 / 0")
    with (sources / "book" / "end.md").open("a") as page:
        page.write(" {glue:text}`one.ipynb::gap:.2f`. On to {doc}`nowhere`.")
    before = snapshot(out)
    with pytest.raises(CommandError, match=r"end.md:3: WARNING: .*nowhere") as failure:
        book.build(out, only=["end"], sources=sources)
    assert str(failure.value).count("WARNING") == 1  # the blank chapter may be quoted
    assert snapshot(out) == before


@pytest.mark.parametrize(
    ("parameters", "message"),
    [("profil = 'paper'", "sets profile"), ("profile = 'paper'\nrun_dir = None", "'run_dir'")],
)
def test_a_misspelt_parameter_is_refused(sources, out, parameters, message):
    write_chapter(sources, "one", parameters=parameters)
    with pytest.raises(CommandError, match=message):
        book.build(out, sources=sources)


def test_a_page_without_a_source_is_refused(sources, out):
    (sources / "book" / "end.md").unlink()
    with pytest.raises(CommandError, match=r"book/end\.md must exist"):
        book.build(out, sources=sources)


def test_someone_elses_html_is_left_alone(sources, out):
    (out / "html" / ".rbm-core-files").unlink()
    with pytest.raises(CommandError, match="not made by rbm-core"):
        book.build(out, sources=sources)


def test_building_among_the_sources_is_refused(sources):
    with pytest.raises(CommandError, match="among the book's sources"):
        book.build(sources / "book" / "out", sources=sources)


@pytest.mark.parametrize(
    "path", sorted(book.SOURCES.glob("notebooks/*.ipynb")), ids=lambda p: p.stem
)
def test_chapters_are_listed_and_kept_without_outputs(path):
    assert f": {path.stem}\n" in (book.SOURCES / "book" / "_toc.yml").read_text()
    assert not any(cell.get("outputs") for cell in nbformat.read(path, as_version=4).cells)
