"""The experiment of Adams, Wallach & Ghahramani (2010): fill in the bottom halves of images."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import datasets, deep, proxies
from .._util.arrays import Array
from .._util.estimate import Estimate
from .estimate import mean_of
from .lab import Lab

NAMES = {"olivetti": "Olivetti", "frey": "Frey", "mnist": "MNIST"}
SHAPES = {"olivetti": (64, 64), "frey": (28, 20), "mnist": (28, 28)}
PUBLISHED_WIDTHS = {"olivetti": (70, 70, 70), "frey": (260, 120, 35), "mnist": (120, 100, 70)}
BUFFET = 50, 3.0, 1.0  # the K, α and β at which the prior is checked
FACES = ("olivetti", "frey")
SPLITS = (0, 1, 2)  # the defaults of rc.deep.fit were chosen on another, number 100
VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "untempered": {"power": 1.0},
    "one-layer": {"max_depth": 1},
    "empty-start": {"start": []},
}


@dataclass(frozen=True)
class Task:
    """Images whose first ``n_test`` rows have their bottom halves marked as ``missing``."""

    images: NDArray[np.uint8]
    missing: NDArray[np.bool_]
    n_test: int

    def first(self, n_images: int) -> "Task":
        """Return the task with only its first ``n_images`` rows, the test images among them."""
        return Task(self.images[:n_images], self.missing[:n_images], self.n_test)

    def error(self, guess: Array) -> float:
        """Return the root mean square error of ``guess`` on the missing pixels, in grey levels."""
        holes = self.missing[: self.n_test]
        wrong = guess[: self.n_test][holes] - self.images[: self.n_test][holes].astype(float)
        return float(np.sqrt(np.mean(wrong**2)))


def hide_bottom_halves(train: Array, test: Array) -> Task:
    """Return the task of completing ``test`` from its top halves and from ``train``."""
    images = np.concatenate([test, train])
    missing = np.zeros(images.shape, bool)
    missing[: len(test), images.shape[1] // 2 :] = True
    return Task(images, missing, len(test))


def task(name: str, split: int = 0) -> Task:
    """Return a random split of "olivetti" or "frey", or the one split of "mnist"."""
    if name not in SHAPES:
        raise ValueError(f"name must be one of {list(SHAPES)}, not {name!r}.")
    if name == "mnist":
        return hide_bottom_halves(*datasets.mnist_grey())
    faces = datasets.olivetti_faces() if name == "olivetti" else datasets.frey_faces()
    n_test = 50 if name == "olivetti" else 100
    faces = faces[np.random.default_rng(split).permutation(len(faces))]
    return hide_bottom_halves(faces[n_test:], faces[:n_test])


def faces_available() -> bool:
    """Say whether both sets of faces can be read without a download."""
    try:
        datasets.olivetti_faces(), datasets.frey_faces()
    except FileNotFoundError:
        return False
    return True


def baselines(task: Task) -> dict[str, float]:
    """Return the errors of the mean image, the nearest top half, and ridge regression.

    The ridge penalty minimises the leave-one-out error on the training images.
    """
    hole = task.missing[0]
    mean = task.images[task.n_test :].mean(axis=0)
    test, train = np.split(task.images - mean, [task.n_test])
    seen, tops, bottoms = test[:, ~hole], train[:, ~hole], train[:, hole]
    left, singular, right = np.linalg.svd(tops, full_matrices=False)
    projected = left.T @ bottoms

    def leave_one_out(penalty: float) -> float:
        kept = left * singular**2 / (singular**2 + penalty)
        leverage = (kept * left).sum(axis=1, keepdims=True) + 1 / len(train)
        return np.mean(((bottoms - kept @ projected) / (1 - leverage)) ** 2)

    penalty = min(singular[0] ** 2 * np.logspace(-5, 0, 21), key=leave_one_out)
    guesses = {
        "mean image": 0.0,
        "nearest neighbour": bottoms[((tops**2).sum(axis=1) - 2 * seen @ tops.T).argmin(axis=1)],
        "ridge regression": seen @ right.T * singular / (singular**2 + penalty) @ projected,
    }
    errors = {}
    for name, guess in guesses.items():
        test[:, hole] = guess
        errors[name] = task.error(test + mean)
    return errors


def completion(lab: Lab, name: str, split: int | str = 0, variant: str = "default") -> dict:
    """Return the "errors" of a network and of the baselines, and its "widths" at every sweep.

    No pixel is stored. Faces need their files and minutes of work, so without the files, or in the
    quick profile, the package's stored run is returned.
    """
    if name in FACES and (lab.profile == "quick" or (lab.runs_dir and not faces_available())):
        lab = Lab()
    options = {"n_sweeps": lab.size(500, 40), "seed": 0, **VARIANTS[variant]}

    def compute() -> dict[str, Any]:
        problem = task(name, int(split))
        result = deep.fit(problem.images, problem.missing, **options)
        errors = {"network": problem.error(result.reconstruction), **baselines(problem)}
        widths = result.trace["widths"].astype(np.int16)
        return {"errors": errors, "widths": widths, "layers": layer_proxies(result.network)}

    settings = {"data": name, "split": int(split), **options}
    return lab.stored(f"deep-{name}-{split}-{variant}", settings, compute, ["deep"]).content


def face_errors(lab: Lab, name: str) -> dict[str, Array]:
    """Return each method's error on every split of "olivetti" or "frey", with default settings."""
    runs = [completion(lab, name, split)["errors"] for split in SPLITS]
    return {method: np.array([run[method] for run in runs]) for method in runs[0]}


def over_nearest(lab: Lab, name: str) -> Estimate:
    """Return the network's error on faces over the nearest neighbour's, split by split."""
    errors = face_errors(lab, name)
    return mean_of(errors["network"] / errors["nearest neighbour"])


def typical_widths(lab: Lab, name: str, variant: str = "default") -> tuple[int, ...]:
    """Return the median widths over the second half of the run on the first split."""
    widths = completion(lab, name, 0, variant)["widths"]
    return tuple(
        int(width) for width in np.median(widths[len(widths) // 2 :], axis=0) if width >= 1
    )


def layer_proxies(network: deep.Network) -> list[dict[str, float]]:
    """Return the "width", weight "sparsity" p̂ and "active" units L̂ of each hidden layer.

    These units have no silent state, so L̂ is measured on their outputs' departures from the mean.
    """
    rows = []
    for m, width in enumerate(network.widths, start=1):
        outputs = network.outputs(m).T
        sparsity = proxies.weight_sparsity(network.layers[m - 1].weights)
        active = proxies.active_units(outputs - outputs.mean(axis=0)).mean()
        rows.append({"width": width, "sparsity": sparsity, "active": float(active)})
    return rows


def gaussian_active_units(width: int, seed: int = 0) -> float:
    """Return the mean L̂ of ``width`` independent Gaussian outputs: a code with no selectivity."""
    outputs = np.random.default_rng(seed).standard_normal((2000, width))
    return float(proxies.active_units(outputs).mean())


def mean_singletons(rate: float, ratio: deep.births.BirthRatio) -> float:
    """Return a unit's mean number of singleton parents without data, under a birth ratio.

    Detailed balance gives P(s+1)/P(s) = ratio(λ, s). The prior demands the mean λ = ``rate``.
    """
    log_weights = np.cumsum([0.0, *(np.log(ratio(rate, s)) for s in range(1000))])
    weights = np.exp(log_weights - log_weights.max())
    return float(np.arange(len(weights)) @ weights / weights.sum())


def degrees(n_draws: int = 3000) -> dict[str, Estimate]:
    """Simulate `BUFFET`. Return a unit's "parents", and children "per unit" and "per edge"."""
    rng = np.random.default_rng(0)
    draws = [deep.sample_ibp(*BUFFET, rng).sum(axis=0) for _ in range(n_draws)]
    groups = [np.concatenate(draws[first::20]) for first in range(20)]
    return {
        "parents": mean_of([children.sum() / BUFFET[0] for children in draws]),
        "per unit": mean_of([children.mean() for children in groups]),
        "per edge": mean_of([children @ children / children.sum() for children in groups]),
    }


def children_formulas() -> dict[str, float]:
    """Return the same in closed form. Ghahramani's slides give the one "per edge"."""
    n_rows, _, beta = BUFFET
    return {
        "per unit": n_rows / float(deep.buffet.harmonic(n_rows, beta)),
        "per edge": 1 + (n_rows - 1) / (1 + beta),
    }


def planted_causes(n_cases: int = 400, seed: int = 0) -> deep.Causes:
    """Return four causes of twelve signs. Each has four signs, and shares two with neighbours.

    The causes are drawn for ``n_cases`` cases.
    """
    edges = np.array([np.roll(np.arange(12) < 4, 3 * j) for j in range(4)]).T.astype(int)
    states = (np.random.default_rng(seed).random((n_cases, 4)) < 0.15).astype(int)
    return deep.Causes(edges, states, strength=0.9, leak=0.01, rate=0.15)


def causes_found() -> Estimate:
    """Return how many causes the sampler finds, over four draws of the planted ones' signs."""
    signs = [planted_causes().sample_signs(seed) for seed in range(4)]
    return mean_of([deep.fit_causes(x, progress=False).typical.edges.shape[1] for x in signs])
