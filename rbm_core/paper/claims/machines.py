"""Claims about the machine of Fig. 2."""

from collections.abc import Iterator

import numpy as np

from ... import proxies
from ..._util.estimate import Estimate
from .. import equilibrium, mnist, published, recovery, small_machines
from ..estimate import mean_of
from ..lab import Lab
from .rule import Claim, above, below


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over the three seeds, or over chains or digits for one machine."""
    yield from _training(lab)
    yield from _equilibrium(lab)
    yield from _proxies(lab)


def _training(lab: Lab) -> Iterator[Claim]:
    rbm, link = mnist.training(lab).model, "model.html#linear-units-make-a-hopfield-network"
    linear = rbm.replace(
        weights=rbm.weights[400:406].astype(float), fields=np.zeros(6), hidden="linear", metadata={}
    )
    terms = small_machines.largest_interactions(linear)
    claim = "Linear units couple only pairs: largest higher term over largest coupling"
    yield Claim("Fig. 1a–b", claim, terms[2:].max() / terms[1], below(1e-9), link)

    link = "training.html#the-paper-s-machine"
    claim = "Features are local: share of their squared weights in the best 14 × 14 window"
    squares = np.pad(rbm.weights.T.reshape(-1, 28, 28) ** 2, [(0, 0), (1, 0), (1, 0)])
    sums = squares.cumsum(axis=1).cumsum(axis=2)
    windows = sums[:, 14:, 14:] - sums[:, :-14, 14:] - sums[:, 14:, :-14] + sums[:, :-14, :-14]
    yield Claim(
        "Fig. 2a", claim, mean_of(windows.max(axis=(1, 2)) / sums[:, -1, -1]), above(0.5), link
    )
    samples = [equilibrium.order_parameters(lab, name) for name in mnist.SEEDS]
    for key, name, mean, spread in (
        ("L", "strong units L̂", published.L_HAT, published.L_HAT_SPREAD),
        ("S", "silent units Ŝ", published.S_HAT, published.S_HAT_SPREAD),
    ):
        for word, statistic, paper in (("Number", np.mean, mean), ("Spread", np.std, spread)):
            estimate = mean_of([statistic(values[key]) for values in samples])
            yield Claim("Fig. 2c", f"{word} of {name}", estimate, paper, link)

    link = "training.html#sparse-and-cold"
    histories = [mnist.training(lab, name).history for name in mnist.SEEDS]
    for key, name, curve in (("p_hat", "p̂", published.P_HAT), ("W2", "W₂", published.W2)):
        for epoch in (5, 200):
            ours = [np.interp(epoch, history["epoch"], history[key]) for history in histories]
            estimate = mean_of(ours)
            claim = f"{name} at epoch {epoch}, at a fifth of the stated rate"
            yield Claim("Fig. 2d", claim, estimate, curve[published.EPOCHS.index(epoch)], link)
    literal = mnist.training(lab, "literal").history["W2"][-1]
    link = "training.html#where-we-differ-from-the-paper"
    claim = "W₂ at epoch 200, at the stated rate"
    yield Claim("Suppl. I.B", claim, literal, published.W2[-1], link)


def _equilibrium(lab: Lab) -> Iterator[Claim]:
    rbm, (train, _) = mnist.training(lab).model, mnist.digits(lab)
    table, link = equilibrium.along_training(lab), "sampling.html#the-likelihood"
    gains = np.diff(equilibrium.log_likelihood(table, "test", "forward"))
    worst = gains.argmin()
    least = Estimate(gains[worst], np.hypot(*table["stderr_forward"][worst : worst + 2]))
    claim = "The test likelihood rises steadily: smallest gain between measured epochs, in nats"
    yield Claim("Suppl. Fig. 1a", claim, least, above(0), link)

    link = "sampling.html#peaks-of-the-landscape"
    growth = table["n_maxima"][-1] / table["n_maxima"][1]
    claim = "Local maxima multiply: last count over epoch 1's"
    yield Claim("Suppl. Fig. 1b", claim, growth, above(1), link)
    pixels = published.PIXELS_TO_MAXIMUM
    error = table["distance_test_stderr"][-1]
    for part, scale in (("train", 6**-0.5), ("test", 1)):  # six times as many training digits
        distance = Estimate(table[f"distance_{part}"][-1], scale * error)
        claim = f"Pixels from a {part} digit to its maximum"
        yield Claim("Suppl. Fig. 1b", claim, distance, pixels, link)
    samples = equilibrium.tempered_samples(lab)
    novelty = mean_of(equilibrium.nearest(samples.visible, train)[1])
    claim = "Generated digits are new: pixels to the nearest training digit"
    yield Claim("Main text", claim, novelty, above(pixels), link)

    link = "sampling.html#the-ladder-on-mnist"
    evenness = samples.swap_rates.min() / samples.swap_rates.max()
    claim = "The ladder adapts: lowest swap rate over highest"
    yield Claim("Suppl. Fig. 4", claim, evenness, above(0.5), link)
    runs = equilibrium.relaxation(lab)["noise"]
    early, late = runs["activity"][runs["steps"] <= 600][-1], runs["activity"][-10:].mean()
    claim = "600 tempered steps thermalise the chains: activity then, over its long-run value"
    yield Claim("Suppl. II.B", claim, mean_of(early / late), above(0.9), link)

    link = "sampling.html#how-cold-is-it"
    entropy = Estimate(*equilibrium.entropy_per_pixel(lab))
    yield Claim("Suppl. II.B", "Entropy, in bits a pixel", entropy, published.BITS_PER_PIXEL, link)
    frozen = equilibrium.frozen(equilibrium.conditional_means(rbm, samples.visible))
    claim = "Most pixels are frozen given h: share within 0.05 of 0 or 1"
    yield Claim("Fig. 2b, suppl. Fig. 6", claim, mean_of(frozen.mean(axis=1)), above(0.5), link)

    link = "sampling.html#other-kinds-of-hidden-unit"
    bernoulli = equilibrium.on_test_digits(lab, "bernoulli")
    claim = "Bernoulli units learn sparse weights too: p̂"
    yield Claim("Main text", claim, bernoulli["sparsity p̂"], below(0.15), link)
    claim = "Bernoulli units are compositional too, L ≪ M: share of the units that are on"
    share = bernoulli["strong units L̂"] / rbm.n_hidden
    yield Claim("Main text", claim, share, below(0.25), link)


def _proxies(lab: Lab) -> Iterator[Claim]:
    link = "proxies.html#counting-strong-units-why-a-3"
    count = recovery.counted_features([8000], n_features=5, p=0.1, alpha=0.5)[3][0]
    yield Claim("Suppl. III.B", "L̂ of states built from five features", count, 5, link)
    true, estimated = recovery.sweep_of_machines(10)["p"]
    link = "proxies.html#a-machine-with-known-parameters"
    yield Claim("Suppl. III.D", "p̂ over p in random machines", mean_of(estimated / true), 1, link)

    machines, train = (
        [mnist.training(lab, name).model for name in mnist.SEEDS],
        mnist.digits(lab)[0],
    )
    fields = np.array([proxies.normalized_fields(rbm) for rbm in machines])
    thresholds = np.array([proxies.normalized_thresholds(rbm, train) for rbm in machines])
    for source, name, values, mean, spread in (
        ("Suppl. III.G", "fields g̃", fields, published.FIELD_MEAN, published.FIELD_SPREAD),
        (
            "Suppl. III.H",
            "thresholds θ̃",
            thresholds,
            published.THRESHOLD_MEAN,
            published.THRESHOLD_SPREAD,
        ),
    ):
        link = "proxies.html#on-the-trained-machine"
        yield Claim(source, f"Mean of the {name}", mean_of(values.mean(axis=1)), mean, link)
        yield Claim(source, f"Spread of the {name}", mean_of(values.std(axis=1)), spread, link)
