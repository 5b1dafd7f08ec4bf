"""How likely data is: exactly, by annealing (supplement I.C), or one unit at a time."""

from .api import LogPartition, log_likelihood, log_partition
from .exact import exact_log_partition
from .held_out import Likelihood, held_out_likelihood
from .pseudo import pseudo_log_likelihood

__all__ = [
    "Likelihood",
    "LogPartition",
    "exact_log_partition",
    "held_out_likelihood",
    "log_likelihood",
    "log_partition",
    "pseudo_log_likelihood",
]
