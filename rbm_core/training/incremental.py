"""Training on rows that arrive a few at a time."""

import dataclasses
import math
from typing import Any

import numpy as np

from .._util.arrays import Bits
from .._util.progress import Pacer, progress_bar
from ..backends import get_backend
from ..model import RBM
from ..table import LabelledData, column_means
from .api import choose_settings
from .learner import Learner, named_parameters

_RECENT_ROWS = 500


@dataclasses.dataclass(frozen=True)
class Stream:
    """What training keeps between one lot of rows and the next."""

    model: RBM
    recent: Bits  # the last rows seen, which set the default rate
    chains: Bits | None = None
    n_calls: int = 0

    @classmethod
    def after(cls, model: RBM, rows: Bits) -> "Stream":
        """Return the stream that goes on from a machine trained on these rows."""
        chosen = np.random.default_rng(0).permutation(len(rows))[:_RECENT_ROWS]
        return cls(model, rows[chosen])


def learn_more(stream: Stream | None, rows: Bits, device: str = "cpu", **given: Any) -> Stream:
    """Make one pass over ``rows`` at a constant rate. ``given`` is as for `rbm_core.train`."""
    recent = rows[-_RECENT_ROWS:].copy()
    n_seen, means, n_calls = len(rows), column_means(rows), 0
    if stream is not None:
        recent = np.concatenate([stream.recent, recent])[-_RECENT_ROWS:]
        known, n_calls = stream.model.metadata, stream.n_calls + 1
        n_seen += known["n_rows"]
        means = (known["n_rows"] * known["data_mean"] + len(rows) * means) / n_seen
    batch_size = min(given.get("batch_size") or 100, len(rows))
    # The natural gradient needs a whole run, with an end at which to balance the machine.
    given |= {"epochs": None, "batch_size": batch_size, "gradient": "centred"}
    settings = choose_settings(recent, **given)
    if given.get("penalty") is None and not callable(settings.penalty):
        # It was chosen for the recent rows, but all of them count.
        penalty = settings.penalty * math.sqrt(len(recent) / n_seen)
        settings = dataclasses.replace(settings, penalty=penalty)
    # A new seed gives each pass random numbers of its own.
    seed = int(np.random.SeedSequence([settings.seed, n_calls]).generate_state(1)[0])
    settings = dataclasses.replace(
        settings, epochs=1, batch_size=batch_size, decay_start=1.0, seed=seed
    )
    backend = get_backend(device)
    learner = Learner(backend, LabelledData(rows), means, [settings])
    if stream is not None:
        model, state = stream.model, learner.state()
        if (model.n_hidden, model.hidden) != (settings.n_hidden, settings.hidden):
            raise ValueError(f"The hidden layer of {model} cannot change. Fit a new machine.")
        start = recent if stream.chains is None else stream.chains
        visible = np.resize(start, state["visible"].shape)
        inputs = model.hidden_input(visible[0]) - model.thresholds
        parameters = named_parameters(model.weights, model.fields, model.hidden_layer)
        learner.restore(state | parameters | {"visible": visible, "inputs": inputs})
    with progress_bar(False, learner.n_updates, "Training") as bar:
        pacer = Pacer(backend.repeater(learner.update, learner.replay), bar)
        while learner.n_done < learner.n_updates:
            learner.advance(pacer)
    model = learner.model(0, {"data_mean": means, "n_rows": n_seen})
    return Stream(model, recent, backend.to_host(learner.chains.states.visible)[0], n_calls)
