"""The kinds of unit (Fig. 1b). Nothing outside this package depends on which ones exist."""

from typing import Any

from .bernoulli import Bernoulli as Bernoulli
from .categorical import categorical
from .drelu import DReLU as DReLU
from .layer import KINDS as KINDS
from .layer import Kind as Kind
from .layer import Layer as Layer
from .layer import kind_of as kind_of
from .linear import Linear as Linear
from .relu import ReLU as ReLU

VISIBLE = Bernoulli
DEFAULT, DEFAULT_FOR_CATEGORIES = ReLU.name, DReLU.name


def visible_kind(n_categories: int | None) -> Any:
    """Return the kind of visible layer, a `Layer` that is `Visible`. None means binary."""
    return VISIBLE if n_categories is None else categorical(n_categories)
