"""Does a machine match its data, what has it found, and which regime is it in?"""

from .examination import Diagnosis, examine
from .features import Assemblies, assemblies
from .match import Match
from .matching import active_counts, cluster_shares, compare_moments, copying
from .measures import Estimate, best_features, relative_loss
from .regimes import EVIDENCE, RULES

__all__ = [
    "EVIDENCE",
    "RULES",
    "Assemblies",
    "Diagnosis",
    "Estimate",
    "Match",
    "active_counts",
    "assemblies",
    "best_features",
    "cluster_shares",
    "compare_moments",
    "copying",
    "examine",
    "relative_loss",
]
