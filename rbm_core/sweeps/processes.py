"""Workers on this computer.

Each is a process of its own, so one that dies takes only its job with it, which is not so in a
ProcessPoolExecutor. They do not import the caller's script, which thus needs no main guard. And
they stop when the sweep is killed, which loky's do not.
"""

import contextlib
import multiprocessing
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

import numba
from tqdm import tqdm

from .._util import limits
from ..table import LabelledData


class Processes:
    """Runs ``function(data, *arguments)`` in one process for each thread that calls."""

    shares_disk = True

    def __init__(self, data: LabelledData, n_workers: int | None, n_jobs: int) -> None:
        cores = limits.cores(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
        self.n_slots = min(n_workers or cores, n_jobs)
        self._environment = os.environ | {
            "NUMBA_NUM_THREADS": str(max(1, cores // self.n_slots)),
            "OPENBLAS_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }
        self._data, self._lock, self._closed = data, threading.Lock(), False
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def _own_process(self) -> Any:
        with self._lock:
            if self._closed:
                raise ChildProcessError("The sweep was stopped.")
            thread, pipe = threading.get_ident(), subprocess.PIPE
            if thread not in self._processes:
                command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
                self._processes[thread] = subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, env=self._environment, start_new_session=True
                )
            return self._processes[thread]

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the function's result, or raise its error."""
        process = self._own_process()
        try:
            pickle.dump((function, self._data, *arguments), process.stdin, protocol=5)
            process.stdin.flush()
            result, error = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            with self._lock:
                self._processes.pop(threading.get_ident(), None)
            raise ChildProcessError(f"The worker died, with code {_stop(process)}.") from None
        if error:
            raise error
        return result

    def close(self) -> None:
        """Stop the processes, busy or not."""
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                _stop(process)


def _stop(process: Any) -> int:
    process.kill()
    with contextlib.suppress(OSError):  # a request that it never read
        process.stdin.close()
    process.stdout.close()
    return int(process.wait())


def serve() -> None:
    """Answer requests until the pipe closes, as it does when the sweep ends or is killed."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # nothing that a library prints may land among the replies
    # Otherwise numba and tqdm each make a semaphore, and Python warns that a stopped worker leaks.
    multiprocessing.set_start_method("spawn")
    tqdm.set_lock(threading.RLock())
    requests: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        function, *arguments = requests.get()
        try:
            pickle.dump((function(*arguments), None), replies)
        except Exception as error:
            pickle.dump((None, error), replies)
        replies.flush()
