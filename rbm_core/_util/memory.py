"""The refusal, before it starts, of a job that cannot fit in memory."""

from .limits import free_memory

_ALWAYS_FITS = 1 << 26


def check_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise a `MemoryError` that gives the estimate, unless ``n_bytes`` are available."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (free := free_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"available. {remedy}"
        )


def check_chains(
    job: str, n_visible: int, n_hidden: int, n_states: int, other_bytes: float
) -> None:
    """Refuse a job that holds ``n_states`` states of both layers, and ``other_bytes`` besides."""
    check_memory(
        n_states * (10.0 * n_visible + 12.0 * n_hidden) + other_bytes,
        f"{job} with {n_visible:,} visible and {n_hidden:,} hidden units",
        "Use fewer units, chains or replicas, or keep fewer states along the way.",
    )
