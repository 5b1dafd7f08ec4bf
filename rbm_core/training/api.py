"""The public call that trains one machine, with its defaults."""

import dataclasses
from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from .._util.memory import check_chains
from .._util.seeds import Seed, as_seed
from .._util.storage import PathLike
from ..encoding import Encoder, as_binary
from ..layers import DEFAULT, DEFAULT_FOR_CATEGORIES, Kind
from ..table import Data, LabelledData, as_table
from .checkpoint import saved_gradient
from .defaults import (
    default_batch_size,
    default_epochs,
    default_schedule,
    natural_gibbs_steps,
    natural_schedule,
)
from .rule import Penalty
from .run import TrainingRun, fit
from .settings import Settings

N_HIDDEN = 100


def train(
    data: Data,
    n_hidden: int = N_HIDDEN,
    *,
    hidden: Kind | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    n_chains: int = 100,
    n_replicas: int | None = None,
    gibbs_steps: int | None = None,
    method: str = "pcd",
    gradient: str | None = None,
    learning_rate: float | None = None,
    final_learning_rate: float | None = None,
    decay_start: float = 0.3,
    penalty: float | Penalty | None = None,
    penalty_exponent: float = 2.0,
    seed: Seed = 0,
    threshold: float | None = None,
    n_categories: int | None = None,
    sample_weight: ArrayLike | None = None,
    validation: Data | None = None,
    snapshots: Iterable[int] = (),
    checkpoint: PathLike | None = None,
    device: str = "cpu",
    progress: bool = True,
) -> TrainingRun:
    """Fit an RBM to binary or categorical data by stochastic gradient ascent on the likelihood.

    Weights start at ±√(0.1/N), fields at the data's log-odds and thresholds at 0. By default the
    run also balances the machine, so that it visits the data's clusters as often as the data does,
    and warns if that fails or if most hidden units end up dead.

    Parameters
    ----------
    data
        One sample a row, or a stack of images; 0/1 or ±1 unless ``threshold`` or
        ``n_categories`` is given, or it is a table with an alphabet.
    n_hidden, hidden
        The number of hidden units, and their kind: a subclass of `Layer`, or its name. By default
        "relu", or "drelu" for categories.
    epochs, batch_size
        Passes over the shuffled data, and rows an update (at most all of them). By default
        a run has from 2,000 updates for a small table to 30,000 for MNIST, in batches of 100.
        Batches are smaller if ``epochs`` is low and the rate is left to choose.
    n_chains, gibbs_steps
        Markov chains that estimate the model's averages, and their steps between updates: by
        default 4 to 8 with the natural gradient, and 1 otherwise.
    n_replicas
        Above 1, each chain is a ladder of that many temperatures, which adapts as the model learns.
        By default 1; or 4, if the gradient is not the natural one, the rate is left to choose and
        the data has two far-apart states.
    method
        "pcd" keeps its chains between updates. "cd" restarts them on each batch, one a row.
    gradient
        "plain" is the paper's. "centred" subtracts the data's mean from v in the weight gradient,
        and moves θ with the mean input. "natural" also divides the step by each layer's covariance,
        and it alone balances the machine. It is the default, unless a rate, ``n_replicas`` or
        ``method="cd"`` is given: then "centred" is.
    learning_rate, final_learning_rate, decay_start
        The rate is constant for the share ``decay_start`` of the run, then falls geometrically to
        the final one, by default a tenth of the first. A rate left to choose follows from the
        data's largest variances and the other settings, and falls to a hundredth. The natural
        gradient's depends only on the hidden layer, and falls to a thousandth. The result's
        ``settings`` has every choice.
    penalty, penalty_exponent
        λ and x in the cost (λ/x) Σ_μ (Σ_i \\|w_iμ\\|)^x of supplement Eq. 2. By default λ
        is a light one against overfitting, or 0 if x is not 2 or the centred or plain gradient has
        a given rate. Pass 0 to see how sparse the weights become by themselves. For another cost,
        pass a function from the weights, (N, M), to the cost's gradient.
    seed
        Fixes the result, whatever the number of threads.
    threshold
        Turns grey levels or counts into 1 where they are at least this. The model remembers it.
    n_categories
        Says that the values are codes from 0 to this less one, at most 255.
    sample_weight
        How much each row counts, in place of the table's own weights. Only ratios matter.
    validation
        Held-out data to follow in the history.
    snapshots
        Epochs at which to keep a copy of the machine.
    checkpoint
        A file that is saved every few seconds. If it exists, the run goes on from it and ends as
        an unbroken one would; if it is from other data or settings, it is refused.
    """
    if sample_weight is not None:
        data = dataclasses.replace(as_table(data), weights=sample_weight)  # type: ignore[arg-type]
    binary = as_binary(data, threshold, n_categories)
    encoder = Encoder.of(binary.values.shape[1], binary.coding)
    held_out = None if validation is None else encoder.encode(validation)
    snapshots = list(snapshots)
    settings = choose_settings(
        binary,
        n_hidden,
        len(snapshots),
        checkpoint,
        hidden=hidden,
        epochs=epochs,
        batch_size=batch_size,
        n_chains=n_chains,
        n_replicas=n_replicas,
        gibbs_steps=gibbs_steps,
        method=method,
        gradient=gradient,
        learning_rate=learning_rate,
        final_learning_rate=final_learning_rate,
        decay_start=decay_start,
        penalty=penalty,
        penalty_exponent=penalty_exponent,
        seed=as_seed(seed),
    )
    return fit(binary, [settings], held_out, snapshots, checkpoint, device, progress)[0]


_DEFAULTS: dict[str, Any] = train.__kwdefaults__ or {}
_FIELDS = [field.name for field in dataclasses.fields(Settings)]
_BY_HAND = "learning_rate", "final_learning_rate", "n_replicas"  # these ask for the centred one
# Stand-ins for what is left to choose, so that what was given is checked first.
_UNCHOSEN: dict[str, Any] = dict.fromkeys(
    ["epochs", "batch_size", "learning_rate", "final_learning_rate", "penalty", "n_replicas"], 1
) | {"gibbs_steps": 1}


def complete_choices(**given: Any) -> dict[str, Any]:
    """Check these arguments of `train`, and add the others. None marks one left to the data."""
    chosen: dict[str, Any] = {name: _DEFAULTS.get(name) for name in _FIELDS} | given
    chosen["hidden"] = chosen["hidden"] or DEFAULT
    if chosen["gradient"] is None:
        by_hand = any(chosen[name] is not None for name in _BY_HAND) or chosen["method"] == "cd"
        chosen["gradient"] = "centred" if by_hand else "natural"
    natural = chosen["gradient"] == "natural"
    if natural and chosen["n_replicas"] is None:
        chosen["n_replicas"] = 1
    Settings(**chosen | {name: value for name, value in _UNCHOSEN.items() if chosen[name] is None})
    if chosen["gibbs_steps"] is None:
        chosen["gibbs_steps"] = natural_gibbs_steps(chosen["n_hidden"]) if natural else 1
    if (rate := chosen["learning_rate"]) is not None and not natural:
        following = {"final_learning_rate": rate / 10, "penalty": 0.0, "n_replicas": 1}
        chosen |= {name: value for name, value in following.items() if chosen[name] is None}
    return chosen


def settings_for(data: LabelledData, **given: Any) -> Settings:
    """Return the settings that `train` uses on encoded data, given these of its arguments."""
    rows, q = data.unweighted(whole=True), data.coding.get("n_categories") or 1
    if given.get("hidden") is None and q > 1:
        given["hidden"] = DEFAULT_FOR_CATEGORIES
    chosen, n_rows = complete_choices(**given), len(rows)
    if chosen["batch_size"] is None:
        epochs = chosen["epochs"] if chosen["learning_rate"] is None else None
        chosen["batch_size"] = default_batch_size(n_rows, epochs, chosen["gradient"])
    batch_size = chosen["batch_size"] = min(chosen["batch_size"], n_rows)
    if chosen["method"] == "cd":
        chosen["n_chains"] = batch_size
    if chosen["epochs"] is None:
        chosen["epochs"] = default_epochs(rows.shape, chosen, q)
    if (natural := chosen["gradient"] == "natural") or chosen["learning_rate"] is None:
        schedule = natural_schedule(rows, chosen, q) if natural else default_schedule(rows, chosen)
        chosen |= {name: value for name, value in schedule.items() if chosen[name] is None}
    return Settings(**chosen)


def choose_settings(
    data: Data,
    n_hidden: int = N_HIDDEN,
    n_snapshots: int = 0,
    checkpoint: PathLike | None = None,
    **given: Any,
) -> Settings:
    """Return `settings_for` encoded data, if the training fits in this computer's memory."""
    if given.get("gradient") is None and saved_gradient(checkpoint) == "centred":
        given["gradient"] = "centred"  # once the default, so the same call must go on with it
    table = as_table(data)
    settings, (n_rows, n_visible) = (
        settings_for(table, n_hidden=n_hidden, **given),
        table.values.shape,
    )
    # Measuring the weights takes double-precision copies of them, and some hundreds of states.
    n_states = int(settings.n_chains) * int(settings.n_replicas) + settings.batch_size + 200
    other_bytes = (28.0 + 8 * n_snapshots) * n_visible * n_hidden + 32 * n_rows
    if settings.gradient == "natural":
        other_bytes += 44.0 * n_hidden * (n_hidden + n_visible)
        n_states += 3000  # to judge the frequencies
    check_chains("Training", n_visible, n_hidden, n_states, other_bytes)
    return settings
