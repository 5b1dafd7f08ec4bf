"""Every call that takes data reads it in the same way."""

from pathlib import Path

import exact
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core.datasets import LabelledData, read
from rbm_core.diagnosis import best_features, relative_loss

FIXTURES = Path(__file__).with_name("fixtures")
NAMES = list("abcdef")
ROWS = exact.all_states(6)[3::5]
FRAME = pd.DataFrame(ROWS, columns=NAMES)
MACHINE = exact.small_machine("relu").replace(metadata={"columns": NAMES})
H = np.ones(4)
CALLS = {
    **{
        name: getattr(rc.RBM, name)
        for name in ("encode", "free_energy", "hidden_input", "hidden_mean", "hidden_mode")
    },
    "sample_hidden": lambda rbm, v: rbm.sample_hidden(v, seed=0),
    "energy": lambda rbm, v: rbm.energy(v, H),
    "log_likelihood": lambda rbm, v: rc.log_likelihood(rbm, v, 0.0),
    "pseudo_log_likelihood": rc.pseudo_log_likelihood,
    "relative_loss": relative_loss,
    "local_maxima": lambda rbm, v: rc.local_maxima(rbm, v).visible,
    "ground_states": lambda rbm, v: rc.ground_states(rbm, v).visible,
    "sample": lambda rbm, v: rc.sample(rbm, n_steps=1, seed=0, start=v).visible,
    "reverse": lambda rbm, v: (
        rc.log_partition(rbm, 2, 9, 0, direction="reverse", start=v, warn=False).value
    ),
    "mean_magnetization": rc.proxies.mean_magnetization,
    "normalized_thresholds": rc.proxies.normalized_thresholds,
    "diagnose": lambda rbm, v: rc.diagnose(rbm, v, n_chains=10, n_steps=20).data_proxies,
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_named_columns_are_matched_by_name(call):
    shuffled = FRAME[list("cabfde")]
    for data in (shuffled, shuffled.rename(columns=str.upper), pd.DataFrame(ROWS)):
        np.testing.assert_equal(call(MACHINE, data), call(MACHINE, ROWS))


@each_call
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (FRAME.add_prefix("x"), "lacks 'a' and has 'xa'"),
        (FRAME.rename(columns={"c": "z"}), "lacks 'c' and has 'z'"),
        (FRAME.assign(g=0), "has 'g'"),
        (FRAME.rename(columns={"c": "a"}), "repeat a name"),
    ],
)
def test_other_names_are_refused(call, data, message):
    with pytest.raises(ValueError, match=message):
        call(MACHINE, data)


@each_call
def test_a_threshold_applies_to_all_but_states(call):
    grey = MACHINE.replace(metadata={"threshold": 128.0})
    for data in (100 + 99 * ROWS, ROWS, 1.0 * ROWS, 2.0 * ROWS - 1):
        np.testing.assert_equal(call(grey, data), call(MACHINE, ROWS))


def test_small_counts_are_never_guessed_at():
    counts = MACHINE.replace(metadata={"threshold": 2.0})
    np.testing.assert_array_equal(counts.encode(1 + ROWS), ROWS)
    np.testing.assert_array_equal(counts.encode(ROWS == 1), ROWS)
    np.testing.assert_array_equal(counts.free_energy(ROWS), MACHINE.free_energy(ROWS))
    with pytest.raises(ValueError, match="Give booleans"):
        counts.encode(ROWS)
    with pytest.raises(ValueError, match=r"rbm\.encode"):
        counts.free_energy(1 + ROWS)


def test_files_with_the_same_columns_in_another_order_score_alike():
    named, reordered = (read(FIXTURES / name) for name in ("named.csv", "named_sorted.csv"))
    run = rc.train(named, 8, epochs=200, validation=reordered)
    own, other = (rc.pseudo_log_likelihood(run.model, data) for data in (named, reordered))
    np.testing.assert_array_equal(own, other)
    history = run.history
    assert history["validation_pseudo_log_likelihood"][-1] == history["pseudo_log_likelihood"][-1]
    assert own.mean() > rc.pseudo_log_likelihood(run.model, reordered.values).mean() + 0.1


def test_rows_masks_and_parts_go_by_name_too():
    shuffled = FRAME[list("cabfde")]
    assert MACHINE.free_energy(shuffled.iloc[2]) == MACHINE.free_energy(ROWS[2])
    np.testing.assert_equal(best_features(MACHINE, shuffled), best_features(MACHINE, ROWS))
    for mask in ([1, 0, 0, 0, 0, 0], pd.Series([0, 0, 1, 0, 0, 0], NAMES)):
        ends = rc.sample(MACHINE, start=shuffled, clamp=mask, n_steps=9, warn=False).visible
        assert list((ends == ROWS).all(axis=0)) == [name == "c" for name in NAMES]
        means = rc.fill_missing(MACHINE, shuffled, mask, n_steps=9).mean
        assert list((means == shuffled).all(axis=0)) == [name != "c" for name in shuffled]


def test_numbers_are_names_if_the_training_data_had_them_out_of_order():
    rbm = MACHINE.replace(metadata={"columns": list("201345")})
    np.testing.assert_array_equal(rbm.encode(pd.DataFrame(ROWS)), ROWS[:, [2, 0, 1, 3, 4, 5]])


@given(st.lists(st.floats(0, 100), min_size=1, max_size=30).filter(lambda w: sum(w) > 1e-3))
def test_an_epoch_has_each_row_as_often_as_its_weight_says(weights):
    table = LabelledData(np.zeros((len(weights), 1)), weights=np.array(weights))
    counts = np.bincount(table.shuffle(np.random.default_rng(0)), minlength=len(weights))
    assert (abs(counts - table.weights / table.weights.mean()) <= 1 + 1e-9).all()


def test_a_machine_learns_the_weighted_law(tmp_path):
    states = exact.all_states(6)
    law = exact.law(exact.small_machine("relu"))
    table, options = LabelledData(states, weights=law), {"epochs": 3000, "learning_rate": 0.05}
    rbm = rc.train(table, 6, **options, checkpoint=tmp_path / "run.npz").model
    assert abs(exact.law(rbm) - law).sum() / 2 < 0.06
    with pytest.raises(ValueError, match="the data was"):
        rc.train(states, 6, **options, checkpoint=tmp_path / "run.npz")


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan], [1, np.inf]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="one finite weight a row"):
        rc.train(LabelledData(ROWS[:2], weights=weights))


def test_a_huge_weighted_table_is_stood_for_by_a_fair_part_of_it():
    kinds = np.arange(30_000, dtype=np.uint8) % 2
    table = rc.datasets.LabelledData(
        np.broadcast_to(kinds[:, None], (30_000, 2**15)), weights=1.0 + 2 * kinds
    )
    rows = table.unweighted()
    assert rows.nbytes == 2**28
    assert rows[:, 0].mean() == pytest.approx(0.75, abs=0.02)
