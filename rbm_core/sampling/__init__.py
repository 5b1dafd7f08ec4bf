"""Markov chains on a machine (supplement II)."""

from .api import Samples, sample
from .filling import Filling, fill_missing
from .mixing import MixingWarning

__all__ = ["Filling", "MixingWarning", "Samples", "fill_missing", "sample"]
