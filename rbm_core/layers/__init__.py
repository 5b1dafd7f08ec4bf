"""The kinds of unit (Fig. 1b). Nothing outside this package depends on which ones exist."""

from .bernoulli import Bernoulli
from .layer import KINDS, Kind, Layer, kind_of
from .linear import Linear
from .relu import ReLU

VISIBLE = Bernoulli
DEFAULT = ReLU.name

__all__ = ["DEFAULT", "KINDS", "VISIBLE", "Bernoulli", "Kind", "Layer", "Linear", "ReLU", "kind_of"]
