"""What a user waits for as a whole: a new process, and the paper's training."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

from timing import OURS, Case, race

import rbm_core as rc
from rbm_core.paper import Lab, mnist

TRAINING = (
    "import rbm_core as rc;"
    "rc.train(rc.datasets.mnist()[0][:{}], {}, epochs=1, progress=False);"
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
)


def python(*arguments: str, **environment: str) -> str:
    """Run a new Python process, and return what it prints."""
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=os.environ | environment, text=True)


def once(call: partial) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median(call: partial) -> float:
    return race(Case("", call, {}))[OURS]


def processes() -> Iterator[str]:
    """Yield a Markdown table of the costs of whole programs."""
    yield "| Job | Cost |"
    yield "|---|--:|"
    yield f"| `rbm-core --help` | {median(partial(python, '-m', 'rbm_core', '--help')):.2f} s |"
    for label, options in {"PCD": "learning_rate=1e-3", "default": "batch_size=100"}.items():
        with tempfile.TemporaryDirectory() as cache:
            program = TRAINING.format(1000, f"50, {options}")
            small = partial(python, "-W", "ignore", "-c", program, NUMBA_CACHE_DIR=cache)
            yield f"| A first {label} epoch on 1,000 digits, which compiles | {once(small):.1f} s |"
            yield f"| The same, in each later process | {median(small):.1f} s |"
    protocol = mnist.protocol(Lab(), "relu") | {"epochs": 2, "progress": False}
    seconds = median(partial(rc.train, rc.datasets.mnist()[0], **protocol))
    yield f"| The paper's 600,000 updates, from the time of 6,000 | {seconds * 100 / 60:.1f} min |"
    kilobytes = int(python("-c", TRAINING.format(60_000, "400, learning_rate=1e-3")))
    yield f"| Peak memory of a process that trains on MNIST | {kilobytes * 1.024e-3:.0f} MB |"
