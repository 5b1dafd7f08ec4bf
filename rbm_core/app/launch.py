"""Colab and Binder: their buttons, the cell that installs the package, and the branch they open.

Both open notebooks from GitHub, where the sources are MyST and install nothing. So the build lays
out a branch of plain copies, which the publishing workflow pushes.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import requires
from pathlib import Path
from typing import Any, Self

from rbm_core.app.errors import CommandError

BRANCH = "book-notebooks"
FOLDER = "_launch"  # in the HTML; it holds the files of that branch
_ADDRESS = re.compile(r"(https://github\.com/[\w-]+/[\w.-]+?)(?:\.git)?/?(?:@([\w./-]+))?")
# Not the `book` extra, whose versions of ipykernel and ipywidgets would replace Colab's own.
_FOR_CHAPTERS = ["anywidget", "logomaker", "myst-nb", "scikit-learn"]

_INSTALLER = """\
import importlib.metadata, importlib.util, subprocess, sys


def pip_install(*arguments):
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"rbm-core could not be installed. pip said:\\n{{done.stderr}}")


if importlib.util.find_spec("rbm_core") is None:
    if sys.version_info < (3, 12):
        raise RuntimeError("This Python is too old for rbm-core. Choose a runtime with 3.14.")
    print("Installing rbm-core, which takes a minute or two.")
    pip_install(*{libraries!r})
    # Colab's Python lags behind the one that rbm-core asks for, but can run it.
    pip_install("--no-deps", "--ignore-requires-python", {archive!r})
    importlib.invalidate_caches()
    for name in {{"matplotlib", "numba", "numpy", "scipy"}} & set(sys.modules):
        if sys.modules[name].__version__ != importlib.metadata.version(name):
            raise RuntimeError(
                f"rbm-core is installed, with a newer {{name}} than the one that is loaded. "
                "Restart the session, then run all the cells again."
            )"""


@dataclass(frozen=True)
class Repository:
    """Where the book's sources are published, and the commit to install."""

    url: str
    revision: str = "HEAD"

    @classmethod
    def from_environment(cls) -> Self | None:
        """Return the repository that ``RBM_CORE_REPOSITORY`` names, if it is set."""
        if not (address := os.environ.get("RBM_CORE_REPOSITORY")):
            return None
        if not (parts := _ADDRESS.fullmatch(address)):
            raise CommandError(
                "RBM_CORE_REPOSITORY must be https://github.com/OWNER/NAME, with @COMMIT after it "
                f"if you like, not {address!r}. Colab opens notebooks from no other host."
            )
        return cls(*filter(None, parts.groups()))

    def buttons(self) -> dict[str, Any]:
        """Return the settings of Jupyter Book that put both buttons on each chapter."""
        return {
            "repository": {"url": self.url, "branch": BRANCH},
            "launch_buttons": {
                "colab_url": "https://colab.research.google.com",
                "binderhub_url": "https://mybinder.org",
                "notebook_interface": "jupyterlab",
            },
        }

    def installer(self) -> str:
        """Return code that installs this revision, unless rbm-core is there already."""
        needed = [line for line in requires("rbm-core") or [] if "extra ==" not in line]
        archive = f"{self.url}/archive/{self.revision}.tar.gz"
        return _INSTALLER.format(libraries=needed + _FOR_CHAPTERS, archive=archive)

    def write_branch(self, notebooks: Mapping[str, str], html: Path) -> None:
        """Write the notebooks, and the files from which Binder builds an image with the package."""
        files = {f"{name}.ipynb": text for name, text in notebooks.items()}
        files["binder/runtime.txt"] = "python-3.14\n"
        files["binder/postBuild"] = f"#!/usr/bin/env python\n{self.installer()}\n"
        (html / FOLDER / "binder").mkdir(parents=True)
        for name, text in files.items():
            (html / FOLDER / name).write_text(text, encoding="utf-8")
