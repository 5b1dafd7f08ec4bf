"""The paper's protocols, its published values, and the stored runs that the book loads."""

import pkgutil

import lazy_loader

from .lab import Lab, Record

__all__ = ["Lab", "Record"]

# Each module loads on first use.
__getattr__ = lazy_loader.attach(__name__, {one.name for one in pkgutil.iter_modules(__path__)})[0]
