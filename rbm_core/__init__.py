"""Restricted Boltzmann machines, and the theory of their compositional phase."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, so that importing the
# package does not wait for numba or SciPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__.remove("sklearn")  # or `import *` would need that extra
