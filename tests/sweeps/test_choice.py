"""Held-out scores, and the choice that follows from them."""

import dataclasses
from pathlib import Path

import exact
import numpy as np
import pytest
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core import sweeps
from rbm_core.app.cli import main
from rbm_core.encoding import as_binary
from rbm_core.splitting import split_rows
from rbm_core.sweeps import choice, job
from rbm_core.sweeps.holdout import HeldOut, hold_out
from rbm_core.table import LabelledData

QUICK = {"measurement": sweeps.Measurement(4, 1, 2, 4), "progress": False}
SHORT = ["--epochs", "150", "--hidden-units", "2", "6", "--penalty-factor", "1", "16", "--quiet"]


def blank(n_rows, n_blocks=None, weights=None):
    rows = np.zeros((n_rows, 1), np.uint8)
    return hold_out(as_binary(rows), LabelledData(rows, weights=weights), n_blocks)[1]


@given(st.integers(40, 5000), st.floats(0.1, 0.6), st.none() | st.integers(2, 50))
def test_a_split_is_in_blocks_that_training_does_not_touch(n_rows, share, blocks):
    training, held = split_rows(n_rows, share, blocks)
    assert len(held) == round(share * n_rows)
    assert (np.diff(held) > 0).all()
    assert 0 <= held[0] < held[-1] < n_rows
    assert (np.diff(held) > 1).sum() < (blocks or 20)
    assert abs(training[:, None] - held).min() > len(held) // (blocks or 20) // 10
    assert len(training) >= n_rows - 1.2 * len(held)


def test_a_split_covers_a_sorted_file():
    quarters = split_rows(4000)[1] // 1000
    assert np.bincount(quarters) == pytest.approx([200] * 4, abs=40)


@pytest.mark.parametrize("weighted", [False, True])
def test_errors_cover_correlated_rows_only_in_blocks(weighted):
    random = np.random.default_rng(0)
    series = scipy.signal.lfilter([1], [1, -0.8], random.normal(size=(500, 2000)))
    weights = np.repeat(random.exponential(size=40), 50) if weighted else None

    def coverage(held_out):
        found = np.array([held_out.mean(held_out.sums(one)) for one in series])
        return (abs(found[:, 0]) < held_out.reach * found[:, 1]).mean()

    assert 0.91 < coverage(blank(2000, None, weights)) < 0.98
    assert coverage(blank(2000, 2000, weights)) < 0.7


@pytest.mark.parametrize("annealed", [False, True])
def test_the_likelihood_agrees_with_enumeration(annealed, steps, bars, tiny, tmp_path, monkeypatch):
    if annealed:
        monkeypatch.setattr(job, "_MOST_ENUMERATED", 0)
    rows, weights = bars[:, :12], np.random.default_rng(0).exponential(size=200) + 3 * bars[:, 0]
    data = LabelledData(rows, weights=weights)
    result = rc.sweep(data, tiny(), tmp_path, validation=0.25, n_betas=300, **QUICK)
    (row,), rbm, (training, held) = result.rows, result.model(0), split_rows(200, 0.25)
    alone = rc.train(
        rows[training], sample_weight=weights[training], **vars(result.machines[0]), progress=False
    )
    np.testing.assert_array_equal(rbm.weights, alone.model.weights)

    each, w = -exact.free_energy(rbm, rows[held]) - exact.log_z(rbm), weights[held]
    mean = np.average(each, weights=w)
    assert (0 < row["log_z_error"] < 0.03) == annealed
    assert abs(row["log_likelihood"] - mean) < 4 * row["log_z_error"] + 1e-4
    parts, shares = (x.reshape(10, 5).sum(axis=1) / w.sum() for x in (w * (each - mean), w))
    variance = parts @ parts / (1 - shares @ shares) + row["log_z_error"] ** 2
    assert row["log_likelihood_error"] ** 2 == pytest.approx(variance, rel=1e-4)
    p = np.average(rows[training], axis=0, weights=weights[training])
    independent = np.log(np.where(rows[held], p, 1 - p)).sum(axis=1)
    assert row["independent"] == pytest.approx(np.average(independent, weights=w))


def test_categories_get_trains_machine_and_their_exact_likelihood(steps, tmp_path):
    codes = np.random.default_rng(0).integers(3, size=(150, 2)).repeat(2, axis=1)
    machines = sweeps.grid(defaults="train", n_hidden=4, epochs=60, penalty_factor=[1, 3])
    result = rc.sweep(
        codes[:110], machines, tmp_path, n_categories=3, validation=codes[110:], **QUICK
    )
    alone = rc.train(codes[:110], 4, n_categories=3, epochs=60, progress=False)
    assert result.machines[0] == alone.settings
    assert result["penalty"][1] == pytest.approx(3 * alone.settings.penalty)
    rbm, states = result.model(0), np.indices([3] * 4).reshape(4, -1).T
    np.testing.assert_array_equal(rbm.weights, alone.model.weights)
    law = np.exp(-rbm.free_energy(states))
    held = np.log(law / law.sum())[codes[110:] @ [27, 9, 3, 1]]
    assert result["log_likelihood"][0] == pytest.approx(held.mean(), abs=1e-4)
    shares = (codes[:110, :, None] == np.arange(3)).mean(axis=0)
    independent = np.log(shares[np.arange(4), codes[110:]]).sum(axis=1).mean()
    assert result["independent"][0] == pytest.approx(independent)


def test_other_held_out_rows_give_other_scores_at_no_cost(steps, bars, tiny, tmp_path):
    names = list("abcdefghijkl")
    data, others = LabelledData(bars[:100, :12], names), bars[100:, :12]

    def score(validation):
        result = rc.sweep(data, tiny(), tmp_path, validation=validation, **QUICK)
        return result["log_likelihood"][0]

    with pytest.raises(ValueError, match="needs held-out rows"):
        _ = rc.sweep(data, tiny(), tmp_path, **QUICK).best
    first = score(others)
    assert score(others[:, np.arange(12).reshape(3, 4).T.ravel()]) < first - 0.5
    assert score(LabelledData(others[:, ::-1], names[::-1])) == first
    assert steps == ["train_machines", "measure_machine", "normalise_machine"]


def judge(*machines):
    """Compare machines, each (gain, weights, error of log Z, converged), on uneven blocks."""
    random = np.random.default_rng(0)
    base = blank(20, 20)
    held_out = HeldOut(base.data, base.edges, random.normal(-50, 10, 20), 0)
    scores = []
    for gain, _, error, converged in machines:
        noise = random.normal(0, 0.2, 20)
        sums = held_out.sums(held_out.independent + gain + noise - noise.mean())
        scores.append(choice.Score(sums, {"log_z_error": error, "log_z_converged": converged}))
    rows = choice.compare(scores, held_out)
    rows = [row | {"n_weights": one[1]} for row, one in zip(rows, machines, strict=True)]
    return choice.best_of(rows), choice.sparsest_of(rows)


@pytest.mark.parametrize(
    ("machines", "expected"),
    [
        # Unpaired, all three would be within the error of about 2.
        ([(5, 90, 0, True), (4.95, 50, 0, True), (4.5, 10, 0, True)], (0, 1)),
        ([(5, 90, 0.3, True), (4.95, 50, 0, True), (4.5, 10, 0, True)], (0, 2)),
        ([(9, 10, 0.5, False), (5, 50, 0, True)], (1, 1)),
        ([(9, 10, 0.5, False)], (None, None)),
        ([(0.05, 90, 0, True), (-1, 50, 0, True)], (0, None)),
        ([(0.2, 90, 0.05, True), (0.06, 0, 0, True)], (0, 0)),
    ],
)
def test_the_choice(machines, expected):
    assert judge(*machines) == expected


def test_better_fields_alone_do_not_beat_independent_units():
    """Units that are never on are likelier under fields of −∞, and in every block alike."""
    held_out = hold_out(as_binary(np.zeros((60, 14), np.uint8)), 0.2, None)[1]
    rbm = rc.RBM(np.zeros((14, 1)), np.full(14, -30.0), np.zeros(1))
    log_z = {"log_z": exact.log_z(rbm), "log_z_error": 0, "log_z_converged": True}
    (row,) = choice.compare([choice.Score.of(rbm, log_z, held_out)], held_out)
    assert row["gain"] > 0.1 > 100 * row["gain_error"]
    assert not row["beats_independent"]


def test_dead_units_have_no_weights():
    weights = np.full((10, 3), 1e-6)
    weights[:4, 0] = 2
    assert choice.count_weights(rc.RBM(weights, np.zeros(10), np.zeros(3))) == pytest.approx(4)


def test_an_unconverged_log_z_is_tried_again_and_named(steps, bars, tiny, tmp_path, monkeypatch):
    asked = []

    def fail(rbm, n_betas, **options):
        asked.append(n_betas)
        found = rc.log_partition(rbm, 50, **options)
        return dataclasses.replace(found, effective_sample_size=2)

    monkeypatch.setattr(job, "_MOST_ENUMERATED", 0)
    monkeypatch.setattr(job, "log_partition", fail)
    with pytest.warns(sweeps.SweepWarning, match="has not converged"):
        result = rc.sweep(bars, tiny(), tmp_path, validation=0.2, **QUICK)
    assert asked == [None, 200]
    assert "log Z not converged" in result.summary()
    with pytest.raises(ValueError, match="No machine was chosen"):
        result.model(result.best)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"validation": 20}, "between 0 and 1"),
        ({"validation": 0.01}, "at least 4 held-out"),
        ({"validation": 0.999}, "too few to train"),
        ({"validation": np.zeros((9, 5))}, "18 visible units"),
        ({"validation": LabelledData(np.eye(18), weights=np.eye(18)[0])}, "one block"),
        ({"validation": 0.2, "blocks": 1}, "blocks must"),
        ({"validation": 0.2, "n_betas": 1}, "n_betas must"),
        ({"blocks": 5}, "Give validation"),
    ],
)
def test_bad_held_out_rows_are_refused_before_anything_is_made(changes, message, bars, tmp_path):
    with pytest.raises(ValueError, match=message):
        rc.sweep(bars, cache=tmp_path / "cache", **changes)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"defaults": "protocol"}, "needs defaults"),
        ({"penalty": 0.1}, "not both"),
        ({"penalty_factor": -1}, "zero or positive"),
        ({"penalty_exponent": 3}, "default penalty is 0"),
    ],
)
def test_a_factor_needs_a_default_to_multiply(choices, message, bars, tmp_path):
    choices = {"defaults": "train", "penalty_factor": 2} | choices
    with pytest.raises(ValueError, match=message):
        rc.sweep(bars, sweeps.grid(**choices), tmp_path)


def write_csv(rows):
    names = [f"unit_{letter}" for letter in "abcdefghijklmnopqr"[: rows.shape[1]]]
    np.savetxt("data.csv", rows, "%s", ",", header=",".join(names), comments="")
    return names


@pytest.mark.parametrize("kind", ["counts", "words"])
def test_one_command_takes_a_small_file_to_a_machine(kind, steps, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    codes = np.random.default_rng(0).integers(3, size=(60, 2)).repeat(4, axis=1)
    is_words = kind == "words"
    names = write_csv(np.array(["no", "maybe", "yes"])[codes] if is_words else 20 * codes)
    how = ["--categories"] if is_words else ["--threshold", "30"]
    assert main(["sweep", "data.csv", "--choose", "model.npz", *how, *SHORT]) == 0
    lines = capsys.readouterr().out.splitlines()
    (marked,) = (line.split() for line in lines if line.endswith("sparsest"))
    rbm = rc.load("model.npz")
    penalty = rbm.metadata["provenance"]["settings"]["penalty"]
    assert (rbm.n_hidden, penalty) == (int(marked[1]), float(marked[2]))
    assert rbm.metadata["columns"] == names
    if is_words:
        assert (rbm.hidden, set(rbm.metadata["alphabet"])) == ("drelu", {"no", "maybe", "yes"})
    else:
        assert rbm.metadata["threshold"] == 30
    assert main(["sample", "model.npz", "-o", "new.csv", "--steps", "20", "--quiet"]) == 0
    assert ('"maybe"' in Path("new.csv").read_text()) == is_words


def test_noise_gives_no_machine_unless_asked(steps, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(np.random.default_rng(0).integers(2, size=(60, 14)))
    argv = ["sweep", "data.csv", "--choose", "model.npz", *SHORT]
    assert main(argv) == 1
    assert "No machine beats independent units" in capsys.readouterr().out
    assert not Path("model.npz").exists()
    assert main([*argv, "--prefer", "best"]) == 0
    assert Path("model.npz").exists()


def test_choosing_alone_has_a_grid(bars, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(bars)
    assert main(["sweep", "data.csv", "--choose", "model.npz", "--dry-run"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "n_hidden=2, penalty_factor=0.25"
    assert lines[-2:] == ["n_hidden=36, penalty_factor=16.0", "12 machines"]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("--choose mine.csv", "--force"),
        ("--choose data.csv --force", "is an input"),
        ("--choose mine.csv --validation mine.csv --force", "is an input"),
        ("--choose nowhere/model.npz", "Cannot write"),
        ("--choose new.csv -o new.csv", "table or cache"),
        ("--choose new.npz --hold-out 0.2 --validation mine.csv", "not both"),
        ("--choose new.npz --hold-out 0", "between 0 and 1"),
        ("--seed 1 --prefer best", "needs --choose"),
        ("--seed 1 --blocks 5", "need --choose"),
    ],
)
def test_the_command_refuses_before_it_trains(argv, message, bars, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_csv(bars)
    Path("mine.csv").write_text("mine")
    assert main(["sweep", "data.csv", *argv.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path.name for path in tmp_path.iterdir()} == {"data.csv", "mine.csv"}
