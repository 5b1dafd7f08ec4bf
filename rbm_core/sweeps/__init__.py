"""Train and measure a grid of machines, here or on a Dask cluster, and choose among them."""

from .grids import grid, small_grid
from .job import Measurement
from .runner import SweepWarning, sweep
from .table import Sweep

__all__ = ["Measurement", "Sweep", "SweepWarning", "grid", "small_grid", "sweep"]
