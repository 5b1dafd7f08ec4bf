"""Figures and widgets. Each module draws one chapter; `style` gives them all one look."""

import pkgutil

import lazy_loader

# Each module loads on first use.
__getattr__ = lazy_loader.attach(__name__, {one.name for one in pkgutil.iter_modules(__path__)})[0]
