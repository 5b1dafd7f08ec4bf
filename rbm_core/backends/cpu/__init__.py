"""The primitives as numba kernels. `backend` is their face."""
