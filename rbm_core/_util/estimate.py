"""A measured number."""

import math
from typing import NamedTuple


class Estimate(NamedTuple):
    """A value and its standard error. It prints to one or two figures of the error."""

    value: float
    stderr: float

    def __str__(self) -> str:
        if math.isnan(self.value):
            return "–"
        if not self.stderr > max(1e-6 * abs(self.value), 1e-5):
            return f"{self.value:.3g}"
        digits = min(max(0, 1 - math.floor(math.log10(3 * self.stderr))), 5)
        return f"{self.value:z.{digits}f} ± {self.stderr:.{digits}f}"
