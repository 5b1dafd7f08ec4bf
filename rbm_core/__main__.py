"""``python -m rbm_core``, the same as ``rbm-core``."""

from rbm_core.app.cli import program

raise SystemExit(program())
