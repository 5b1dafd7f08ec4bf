import os
import re
import shutil
import subprocess
import sys
import tomllib
import tracemalloc
from pathlib import Path

import numpy as np

import rbm_core as rc

ROOT = Path(__file__).parents[1]


def test_an_install_with_nowhere_to_write_runs(tmp_path):
    package = tmp_path / "rbm_core"
    skipped = shutil.ignore_patterns("__pycache__", "*.npz")
    shutil.copytree(Path(rc.__file__).parent, package, ignore=skipped)
    # Permissions do not bind root, so every cache folder is blocked by a file of its name.
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    blocked = str(package / "__pycache__")
    places = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "NUMBA_CACHE_DIR": blocked}
    before = sorted(tmp_path.rglob("*"))
    program = "import rbm_core as rc; print(rc.__file__, rc.RBM([[2]], [0], [1]).hidden_mode([1]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | places, text=True
    )
    assert printed.split() == [str(package / "__init__.py"), "[1.]"]
    assert sorted(tmp_path.rglob("*")) == before


def test_every_public_name_is_documented():
    reference = (ROOT / "book/api.md").read_text(encoding="utf-8")
    for name in rc.__all__:
        assert getattr(rc, name).__doc__, name
        assert re.search(rf"(:: |:: rbm_core\.|`rc\.){name}\b", reference), name


def test_every_documented_name_follows_a_plain_import():
    reference = (ROOT / "book/api.md").read_text(encoding="utf-8")
    names = re.findall(r"(?:::|:module:) rbm_core\.([\w.]+)", reference)
    assert {"diagnosis", "sklearn.RBMTransformer", "plots.style"} <= set(names)
    program = "import rbm_core as rc; " + "; ".join(f"rc.{name}" for name in names)
    subprocess.run([sys.executable, "-c", program], check=True)


def test_conda_installs_what_the_book_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = {line.split(";")[0] for line in project["dependencies"] + extras["book"]}
    environment = (
        (ROOT / "environment.yml").read_text("utf-8").replace("matplotlib-base", "matplotlib")
    )
    listed = set(re.findall(r"- (\S+)", environment))
    assert wanted - listed == {"rbm-core[logos,sklearn]"}
    assert listed >= set(extras["logos"] + extras["sklearn"])


def test_training_does_not_copy_or_expand_the_data():
    data = np.random.default_rng(0).integers(2, size=(40_000, 500), dtype=np.uint8)
    options = {"n_hidden": 8, "epochs": 1, "batch_size": 100, "learning_rate": 1e-3}
    rc.train(data[:200], **options)
    tracemalloc.start()
    rc.train(data, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 2
