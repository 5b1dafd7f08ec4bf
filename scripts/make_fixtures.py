"""Save a small model and a half-done checkpoint in today's formats, for the tests to keep.

Run it once after raising a format's version. It never replaces a fixture.
"""

from pathlib import Path

import numpy as np

import rbm_core as rc
from rbm_core import model
from rbm_core._util import storage
from rbm_core.training import checkpoint
from rbm_core.training.learner import Learner

FOLDER = Path(__file__).parents[1] / "tests" / "fixtures"
GREY = 200 * (np.arange(60 * 12).reshape(60, 3, 4) % 7 < 3)
OPTIONS = {
    "n_hidden": 3,
    "epochs": 4,
    "batch_size": 20,
    "n_chains": 5,
    "n_replicas": 2,
    "learning_rate": 0.05,
    "threshold": 128,
    "snapshots": [1],
}


class HalfDone(Exception):
    """Stops the run that leaves the checkpoint."""


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    if not (path := FOLDER / f"model-{model.FORMAT_VERSION}.npz").exists():
        rc.train(GREY, **OPTIONS).model.save(path)
    if not (path := FOLDER / f"checkpoint-{checkpoint.FORMAT_VERSION}.npz").exists():
        advance = Learner.advance

        def stop_halfway(self: Learner, pacer: object) -> None:
            if 2 * self.n_done >= self.n_updates:
                raise HalfDone
            advance(self, pacer)

        Learner.advance = stop_halfway
        checkpoint._SECONDS_BETWEEN, checkpoint._LARGEST_COST = 0, np.inf
        try:
            rc.train(GREY, checkpoint=path, **OPTIONS)
        except HalfDone:
            saved = storage.read(path, "checkpoint", checkpoint.FORMAT_VERSION)
            print(f"Stopped at update {saved['learner']['n_done']}")


if __name__ == "__main__":
    main()
