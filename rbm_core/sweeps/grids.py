"""Lists of machines to sweep, and the settings that each comes to on given data."""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np

from ..table import Data, LabelledData, as_table
from ..training import Settings, train
from ..training.api import N_HIDDEN, complete_choices, settings_for
from .job import PROTOCOL

type Request = Settings | dict[str, Any]  # a dictionary leaves something to the data

FACTOR = "penalty_factor"
_TRAIN = {name: (train.__kwdefaults__ or {}).get(name, N_HIDDEN) for name in PROTOCOL}
_FACTORS = [0.25, 1, 4, 16]


def _by_protocol(given: dict[str, Any]) -> Request:
    """Follow the protocol, except in what `rbm_core.train` derives from a given choice."""
    if FACTOR in given:
        raise ValueError(f'{FACTOR} needs defaults="train" (--defaults train).')
    protocol = dict(PROTOCOL)
    if "learning_rate" in given:
        del protocol["final_learning_rate"]
    if given.get("method") == "cd" or given.get("gradient") == "natural":
        protocol["n_replicas"] = 1
    chosen = complete_choices(**protocol | given)
    return chosen if None in chosen.values() else Settings(**chosen)


def _by_train(given: dict[str, Any]) -> Request:
    if FACTOR in given and given.get("penalty") is not None:
        raise ValueError(f"Give penalty or {FACTOR}, not both.")
    if not 0 <= given.get(FACTOR, 1) < math.inf:
        raise ValueError(f"{FACTOR} must be zero or positive, not {given[FACTOR]!r}.")
    complete_choices(**_arguments(_TRAIN | given))  # only to check them
    return _TRAIN | given


def _arguments(request: dict[str, Any]) -> dict[str, Any]:
    return {name: request[name] for name in PROTOCOL}


def grid(*, defaults: str = "protocol", **choices: Any) -> list[Any]:
    """Return the `Settings` of one machine for every combination of the choices.

    A choice is an argument of `rbm_core.train`, with one value or a list of them. The others
    follow the supplement's protocol: 196 ReLU units, 150 epochs, batches of 100, 100 chains of 10
    replicas, and the plain gradient at a rate of 0.01 that falls to 0.0001 after epoch 90.

    With ``defaults="train"`` they are instead those of `rbm_core.train`, which suit any data. The
    choice ``penalty_factor`` then gives penalties as multiples of its default one.

    As in `rbm_core.train`, a given rate falls to a tenth, "cd" and "natural" have one replica, and
    None leaves a setting to the data. Such a machine is a dictionary of arguments, until `sweep`
    sees the data.
    """
    if defaults not in ("protocol", "train"):
        raise ValueError(f"defaults must be 'protocol' or 'train', not {defaults!r}.")
    names = [*PROTOCOL, FACTOR]
    if unknown := sorted(choices.keys() - names):
        raise ValueError(f"{unknown[0]!r} is not a setting. Choose among {', '.join(names)}.")
    axes = {name: np.atleast_1d(choices[name]).tolist() for name in names if name in choices}
    if any(map(callable, axes.get("penalty", ()))):
        raise ValueError(
            "A sweep's penalty must be a number: its workers cannot run your function."
        )
    request = _by_train if defaults == "train" else _by_protocol
    combinations = itertools.product(*axes.values())
    return [request(dict(zip(axes, values, strict=True))) for values in combinations]


def small_grid(data: Data, **choices: Any) -> list[Any]:
    """Return a first grid for the data: 3 widths and 4 penalties, on `rbm_core.train`'s defaults.

    The widest machine has twice as many hidden units as the data has columns, or as many as it has
    rows if that is less, but from 32 to 100. The others have a quarter and a sixteenth of that.
    Penalties are ¼, 1, 4 and 16 times the default. ``choices`` replace these or add to them.
    """
    n_rows, *sample = as_table(data).values.shape
    widest = int(np.clip(min(2 * math.prod(sample), n_rows), 32, N_HIDDEN))
    usual: dict[str, Any] = {"n_hidden": [round(widest / step) for step in (16, 4, 1)]}
    if "penalty" not in choices:
        usual[FACTOR] = _FACTORS
    return grid(defaults="train", **usual | choices)


def is_request(machine: object) -> bool:
    """Tell whether `grid` could have given this."""
    is_open = isinstance(machine, dict) and machine.keys() - {FACTOR} == PROTOCOL.keys()
    return is_open or isinstance(machine, Settings)


def choices_of(request: Request) -> dict[str, Any]:
    """Return what a machine was asked to be."""
    return request if isinstance(request, dict) else dataclasses.asdict(request)


def settle(request: Request, data: LabelledData) -> Settings:
    """Return the settings that `rbm_core.train` would use on encoded data."""
    given = choices_of(request)
    settings: Any = settings_for(data, **_arguments(given))
    if FACTOR not in given:
        return settings
    if not settings.penalty:
        raise ValueError(
            "The default penalty is 0 here, so its multiples are too. That happens with a given "
            "rate, an exponent other than 2, or constant data. List the penalties themselves."
        )
    return dataclasses.replace(settings, penalty=float(f"{given[FACTOR] * settings.penalty:.6g}"))


def label(machine: Request) -> str:
    """Name a machine by the ways in which it departs from its defaults."""
    choices = choices_of(machine)
    usual = _TRAIN if None in choices.values() else PROTOCOL
    changes = [f"{name}={value}" for name, value in choices.items() if value != usual.get(name)]
    return ", ".join(changes) or "the default machine"
