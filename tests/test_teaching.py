"""The book's map of the code, and its spelled-out training, against the library."""

import functools
import importlib
import re
from pathlib import Path

import nbformat
import numpy as np

import rbm_core as rc

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def cells(name):
    return [cell.source for cell in nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).cells]


def run_cells(name, *marks):
    names = {"rc": rc}
    for mark in marks:
        (source,) = (cell for cell in cells(name) if mark in cell)
        exec(source, names)
    return names


def test_the_map_leads_to_real_functions_on_a_short_path():
    names = run_cells("code", "PATH = ")
    on_path = {
        f"{folder}/{file}".lstrip("/")
        for folder, files in names["PATH"].items()
        for file in files.split()
    }
    places = re.findall(r"`([\w/]+)\.py` `([\w.]+)`", text := "".join(cells("code")))
    assert len(places) > 20
    for file, name in places:
        module = importlib.import_module(f"rbm_core.{file.replace('/', '.')}")
        assert callable(functools.reduce(getattr, name.split("."), module))
        assert file in on_path or file in text.partition("## Beyond the paper")[2]
    assert sum(n_lines for _, n_lines in names["rows"]) <= 1500


def test_the_chapters_pcd_is_the_librarys():
    names = run_cells("training", "def pcd", "class LibraryNumbers", "def library")
    arguments = rc.datasets.planted_parts(60, 20, 4, 5)[0], 5, 10, 8, 0.05
    ours, theirs = names["pcd"](*arguments, names["LibraryNumbers"]()), names["library"](*arguments)
    assert abs(theirs.thresholds).max() > 0.01
    for name in ("weights", "fields", "thresholds"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-5)
