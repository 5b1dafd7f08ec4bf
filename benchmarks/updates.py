"""PCD updates beside scikit-learn's, with both held to what most processors have."""

import itertools
from collections.abc import Iterator

from waits import python

SIZES, KINDS = (300, 400, 500), {"relu": "ReLU", "bernoulli": "Bernoulli"}
_BLAS = {"OPENBLAS_CORETYPE": "Haswell"}
_AVX2 = _BLAS | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
LIMITS = {
    "AVX2": _AVX2,
    "AVX2, one thread": _AVX2 | {"NUMBA_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
    "Generic code, beside AVX2": _BLAS | {"NUMBA_CPU_NAME": "generic"},
}


def table() -> Iterator[str]:
    """Yield a Markdown table, whose columns each come from a process with its own limits."""
    yield f"| Hidden units | {' | '.join(LIMITS)} |"
    yield "|---|" + "--:|" * len(LIMITS)
    columns = [python(__file__, **limits).splitlines() for limits in LIMITS.values()]
    for (kind, size), *cells in zip(itertools.product(KINDS, SIZES), *columns, strict=True):
        yield f"| {size} {KINDS[kind]} | {' | '.join(cells)} |"


if __name__ == "__main__":
    from machines import TORCH, training
    from timing import OURS, lead, milliseconds, race

    import rbm_core as rc

    digits = rc.datasets.mnist()[0][:20_000]
    for kind, size in itertools.product(KINDS, SIZES):
        case = training("", digits, size, hidden=kind, gradient="plain")
        del case.peers[TORCH]
        times = race(case)
        print(f"{milliseconds(times[OURS])} ms ({lead(times):.1f}×)")
