import gc
import os
import subprocess
import sys

import pytest
from numba.core.errors import TypingError

from rbm_core._util.jit import jit


@pytest.mark.parametrize("collecting", [True, False])
def test_a_failed_compilation_leaves_the_collector_as_it_was(collecting):
    kernel = jit()(lambda x: x.no_such_field)
    (gc.enable if collecting else gc.disable)()
    try:
        with pytest.raises(TypingError):
            kernel(1)
        assert gc.isenabled() == collecting
    finally:
        gc.enable()


def test_a_terminal_is_told_of_compilation_only_while_it_lasts(tmp_path):
    program = (
        "import sys; sys.stderr.isatty = lambda: True;"
        "import rbm_core as rc; rc.RBM([[2]], [0], [1]).hidden_input([1])"
    )
    options = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "capture_output": True}
    first, second = (
        subprocess.run([sys.executable, "-c", program], check=True, **options) for _ in range(2)
    )
    assert b"Compiling" in first.stderr
    assert first.stderr.endswith(b"\r")
    assert not second.stderr
