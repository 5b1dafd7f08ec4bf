"""Plumbing that knows nothing of machines."""
