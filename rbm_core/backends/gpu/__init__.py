"""The CuPy back end. `backend` is its face; `source` and `translate` work without CuPy."""


def require_gpu() -> None:
    """Raise a ValueError that says what to install, unless CuPy can reach a GPU."""
    try:
        import cupy
    except ImportError as error:
        raise ValueError(
            f"The GPU needs CuPy, which cannot be imported ({str(error).strip()}). On Linux or "
            "Windows with an NVIDIA card, run: pip install 'cupy-cuda13x[ctk]'. With a driver "
            "older than 580, or a V100 or older card, run instead: pip install 'cupy-cuda12x[ctk]'."
        ) from error
    try:
        capability = int(cupy.cuda.Device().compute_capability)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise ValueError(
            f"CuPy finds no usable GPU ({error}). It needs an NVIDIA card and its driver, which "
            "nvidia-smi should list: install version 580 or later for cupy-cuda13x, and 525 or "
            "later for cupy-cuda12x."
        ) from error
    if capability < 75 and cupy.cuda.nvrtc.getVersion()[0] >= 13:
        raise ValueError(
            f"This card has compute capability {capability / 10}, and CUDA 13 compiles only for "
            "7.5 or more. Run: pip uninstall cupy-cuda13x, then: pip install 'cupy-cuda12x[ctk]'."
        )
