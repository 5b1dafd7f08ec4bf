"""How likely data is: exactly, by annealing (supplement I.C), or one unit at a time."""

from .api import LogPartition, log_likelihood, log_partition
from .exact import exact_log_partition
from .pseudo import pseudo_log_likelihood

__all__ = [
    "LogPartition",
    "exact_log_partition",
    "log_likelihood",
    "log_partition",
    "pseudo_log_likelihood",
]
