"""Workers on a Dask cluster. Data and results travel over its connections, never by disk."""

import dataclasses
import uuid
from collections.abc import Callable
from typing import Any

import numpy as np

from ..table import LabelledData

_MOST_AT_ONCE = 1024


def _unpack(packed: LabelledData, n_visible: int) -> LabelledData:
    return dataclasses.replace(packed, values=np.unpackbits(packed.values, axis=1, count=n_visible))


class Cluster:
    """Runs ``function(data, *arguments)`` on the cluster. Dask redoes a dead worker's job."""

    shares_disk = False

    def __init__(self, data: LabelledData, scheduler: str, n_jobs: int) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise ValueError(
                "A scheduler needs Dask. Install rbm-core with its [dask] extra; "
                'in a checkout: pip install ".[dask]"'
            ) from None
        self.n_slots = min(n_jobs, _MOST_AT_ONCE)
        self._client = Client(scheduler, set_as_default=False)
        # Scattered data dies with its worker. The scheduler keeps a task, and can run it again.
        packed = dataclasses.replace(data, values=np.packbits(data.values, axis=1))
        self._data = self._client.submit(_unpack, packed, data.values.shape[1], pure=False)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the function's result, or raise its error."""
        key = f"{function.__name__}-{uuid.uuid4()}"  # names the task on the dashboard
        return self._client.submit(function, self._data, *arguments, key=key).result()

    def close(self) -> None:
        """Cancel what has not run, and leave the cluster up."""
        self._client.close()
