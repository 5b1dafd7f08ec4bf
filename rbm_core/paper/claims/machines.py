"""Claims about the machine of Fig. 2."""

from collections.abc import Iterator

from .. import equilibrium, fig2, mnist, published, recovery, small_machines
from ..estimate import mean_of, published_text
from ..lab import Lab
from .rule import Claim, above, below, figure, printed, words


def claims(lab: Lab) -> Iterator[Claim]:
    """Measure them. Errors are over the three seeds, or over chains or digits for one machine."""
    link = "model.html#linear-units-make-a-hopfield-network"
    ratio = small_machines.beyond_pairs(small_machines.ten_units("linear"))
    claim = "Linear units couple only pairs: largest higher term over largest coupling"
    yield Claim("Main text", claim, ratio, below(1e-9), link)
    for part in (_counts, _weights, _landscape, _samples, _kinds, _proxies):
        yield from part(lab)


def _counts(lab: Lab) -> Iterator[Claim]:
    link, counts = "training.html#the-paper-s-machine", fig2.unit_counts(lab)
    for key, name, paper, peak in (
        ("mean L̂", "Number of strong units L̂", published.L_HAT, published.L_HAT_PEAK),
        ("mean Ŝ", "Number of silent units Ŝ", published.S_HAT, published.S_HAT_PEAK),
    ):
        claim = f"{name} (Fig. 2c peaks at {peak})"
        yield Claim("Main text", claim, counts[key], printed(paper), link)
    claim = "Spread of strong units L̂"
    yield Claim("Fig. 2c", claim, counts["s.d. of L̂"], figure(published.L_HAT_SPREAD), link)
    key, claim = "s.d. of Ŝ", "Spread of silent units Ŝ"
    real, eights = (fig2.unit_counts(lab, among)[key] for among in ("test", "eights"))
    cause = (
        f"Our samples are less varied than digits are. The same machines give {real} on all test "
        f"digits, and {eights} on the eights alone."
    )
    yield Claim("Fig. 2c", claim, counts[key], figure(published.S_HAT_SPREAD), link, cause)


def _weights(lab: Lab) -> Iterator[Claim]:
    link, rate = "training.html#sparse-and-cold", "at a fifth of the stated rate"
    # The rate was fitted to the early W₂, which is therefore no test.
    for key, name, curve, epoch, where, final in (
        ("p_hat", "p̂", published.P_HAT, 5, "Main text", published.FINAL_P_HAT),
        ("W2", "W₂", published.W2, 100, "Suppl. III.F", published.FINAL_W2),
    ):
        claim, paper = f"{name} at epoch {epoch}, {rate}", curve[published.EPOCHS.index(epoch)]
        yield Claim("Fig. 2d", claim, fig2.curve_at(lab, key, epoch), figure(paper), link)
        claim = f"Final {name}, {rate} (Fig. 2d ends at {curve[-1]})"
        yield Claim(where, claim, fig2.curve_at(lab, key, 200), printed(final), link)
    literal = mnist.training(lab, "literal").history["W2"][-1]
    link, claim = "training.html#where-we-differ-from-the-paper", "Final W₂, at the stated rate"
    cause = "The learning rate: a fifth of it gives all of Fig. 2d. Why a fifth is unknown."
    yield Claim("Suppl. I.B", claim, literal, printed(published.FINAL_W2), link, cause)


def _landscape(lab: Lab) -> Iterator[Claim]:
    link = "sampling.html#the-likelihood"
    claim = "The test likelihood rises steadily: smallest gain between measured epochs, in nats"
    yield Claim("Suppl. I.C", claim, equilibrium.smallest_gain(lab), above(0), link)

    link, pixels = "sampling.html#peaks-of-the-landscape", published.PIXELS_TO_MAXIMUM
    claim = "Local maxima multiply: last count over epoch 1's"
    yield Claim("Suppl. I.C", claim, equilibrium.growth_of_maxima(lab), above(1), link)
    for part, distance in equilibrium.peak_distances(lab).items():
        claim = f"Pixels from a {part} digit to its local maximum"
        yield Claim("Fig. 4, caption", claim, distance, printed(pixels), link)
    generated = equilibrium.tempered_samples(lab).visible
    novelty = mean_of(equilibrium.nearest(generated, mnist.digits(lab)[0])[1])
    claim = "Generated digits are new: pixels to the nearest training digit"
    yield Claim("Main text", claim, novelty, above(pixels), link)


def _samples(lab: Lab) -> Iterator[Claim]:
    link, samples = "sampling.html#the-ladder-on-mnist", equilibrium.tempered_samples(lab)
    claim = "Tempering overcomes the slow mixing: R-hat of the chains"
    cause = "The run is too short: a chain keeps its digit, and ten times as many steps do not mix."
    yield Claim("Suppl. II.B", claim, samples.r_hat, below(1.05), link, cause)
    claim = "Averages settle in 600 tempered steps: activity then, over its long-run value"
    yield Claim("Suppl. II.B", claim, equilibrium.settling(lab, "activity"), words(1), link)

    link, entropy = "sampling.html#how-cold-is-it", equilibrium.entropy_per_pixel(lab)
    claim = "Entropy, in bits a pixel"
    yield Claim("Suppl. II.B", claim, entropy, printed(published.BITS_PER_PIXEL), link)
    means = equilibrium.conditional_means(mnist.training(lab).model, samples.visible)
    claim = "Most pixels are frozen given h: share within 0.05 of 0 or 1"
    yield Claim("Suppl. Fig. 6", claim, equilibrium.frozen(means), above(0.5), link)


def _kinds(lab: Lab) -> Iterator[Claim]:
    link = "sampling.html#other-kinds-of-hidden-unit"
    # Digits fill only the middle of the image, so even features that span them score over 1/2.
    local, spread = (equilibrium.locality(mnist.training(lab, k).model) for k in ("relu", "linear"))
    claim = "Features are local: squared weights in the best window, against a linear machine's"
    yield Claim("Fig. 2a", claim, local, above(round(spread.value, 3)), link)
    bernoulli = equilibrium.on_test_digits(lab, "bernoulli")
    claim = "Bernoulli units learn sparse weights too: p̂"
    yield Claim("Main text", claim, bernoulli["sparsity p̂"], below(0.15), link)
    claim = "Bernoulli units are compositional too, L ≪ M: L̂/M"
    cause = (
        "A Bernoulli unit cannot be strongly active, so L̂ counts every unit that is on. The paper "
        "gives no protocol, and we tried one."
    )
    yield Claim("Main text", claim, bernoulli["L̂/M"], below(0.25), link, cause)


def _proxies(lab: Lab) -> Iterator[Claim]:
    link = "proxies.html#counting-strong-units-why-a-3"
    count = recovery.counted_features(lab.size(8000, 4000))[3]
    claim = "L̂ counts the strong units: its value for five features that we planted"
    yield Claim("Suppl. III.B", claim, count, words(recovery.N_PLANTED), link)
    link = "proxies.html#a-machine-with-known-parameters"
    ratio = recovery.sparsity_ratio(recovery.sweep_of_machines(lab.size(60, 20)))
    yield Claim("Suppl. III.D", "p̂ = p in random machines: their ratio", ratio, printed(1), link)

    link, ranges = "proxies.html#on-the-trained-machine", fig2.rescaled_ranges(lab)
    for key, ours in fig2.rescaled(lab).items():
        paper, (low, high) = published.RESCALED[key], ranges[key]
        span = f"our penalised machines span {published_text((low, high))}"
        cause = (
            f"Unknown, but the supplement does not name its machine, and that is enough: {span}."
            if low <= paper <= high
            else f"Unknown. The penalty does not account for it: {span}."
        )
        where, name = ("G", "Fields") if key.startswith("g") else ("H", "Thresholds")
        claim = f"{name}: {fig2.RESCALED_NAMES[key]}"
        yield Claim(f"Suppl. III.{where}", claim, ours, printed(paper), link, cause)
