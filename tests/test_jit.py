import gc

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
