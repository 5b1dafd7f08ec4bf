import dataclasses
import functools
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rbm_core as rc
from rbm_core import sweeps
from rbm_core.app.cli import main
from rbm_core.encoding import as_binary
from rbm_core.sweeps import runner
from rbm_core.sweeps.cache import Cache
from rbm_core.sweeps.code import code_digest
from rbm_core.sweeps.job import measure_machine
from rbm_core.sweeps.processes import Processes
from rbm_core.training.checkpoint import Checkpoint
from rbm_core.training.learner import Learner


@pytest.fixture
def cache(reference, tmp_path):
    return shutil.copytree(reference[1], tmp_path / "cache")


def test_a_row_holds_the_machine_that_train_gives(reference, bars):
    result, _ = reference
    alone = rc.train(bars, **dataclasses.asdict(result.machines[3]), progress=False)
    assert np.array_equal(result.model(3).weights, alone.model.weights)
    assert np.array_equal(result.history(3)["W2"], alone.history["W2"])
    origin = result.provenance(3)
    assert origin["training"]["settings"] == dataclasses.asdict(result.machines[3])
    assert origin["measurement"]["settings"]["n_chains"] == 200
    assert origin["training"]["command"] == "rbm_core.sweep"


@pytest.mark.filterwarnings("ignore:The machine is worse")
@pytest.mark.parametrize(
    "choices",
    [
        {"method": "cd", "learning_rate": 0.1},
        {"method": "cd", "n_replicas": 1, "batch_size": 20, "learning_rate": 0.1},
        {"learning_rate": 1e-5, "n_replicas": 1},
        {"batch_size": 1000, "learning_rate": 0.1, "n_replicas": 2},
        dict.fromkeys(["learning_rate", "epochs", "batch_size", "penalty", "n_replicas"]),
    ],
)
def test_settings_are_chosen_as_in_train(choices, steps, bars, options, tmp_path):
    given = {"n_hidden": 6, "epochs": 20, "batch_size": 100, "gradient": "centred"} | choices
    result = rc.sweep(bars, sweeps.grid(**given, decay_start=0.3), tmp_path, **options)
    alone = rc.train(bars, **given, progress=False)
    assert result.machines == [alone.settings]
    assert np.array_equal(result.model(0).weights, alone.model.weights)


def test_only_the_protocols_own_rate_falls_a_hundredfold():
    machines = sweeps.grid(method="cd") + sweeps.grid(learning_rate=[0.01, 1e-5])
    machines += sweeps.grid(learning_rate=0.5, final_learning_rate=0.2)
    assert [one.final_learning_rate for one in machines] == pytest.approx([1e-4, 1e-3, 1e-6, 0.2])


def test_machines_of_other_code_are_used_only_on_request(reference, cache, steps, bars, options):
    for path in list(cache.glob("*/*.npz")):
        path.rename(path.with_name(path.name.replace(code_digest(), "0ther")))
    before = {path: path.read_bytes() for path in cache.glob("*/*.npz")}
    machines = reference[0].machines[:1]
    old = rc.sweep(bars, machines, cache, any_code=True, **options)
    assert (old.rows, steps) == (reference[0].rows[:1], [])
    with pytest.warns(UserWarning, match="Other rbm-core code trained 1 .*any_code"):
        new = rc.sweep(bars, machines, cache, **options)
    assert steps == ["train_machines", "measure_machine"]
    assert new.provenance(0)["training"]["code"] == code_digest()
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_worker_with_other_code_refuses(steps, bars, tiny, options, tmp_path, monkeypatch):
    monkeypatch.setattr(sweeps.job, "code_digest", lambda: "0ther")
    with pytest.warns(sweeps.SweepWarning, match="other rbm-core code"):
        rc.sweep(bars, tiny(), tmp_path, **options)
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("rule.py", '"""New words."""\ndef f():\n    """Why."""\n    return (1)  # one\n', False),
        ("plots/style.py", "x = 2", False),
        (".ipynb_checkpoints/rule.py", "x = 2", False),
        ("rule.py", "def f(): return 2", True),
        ("backends/learning.cu", "int x;", True),
    ],
)
def test_only_numerical_code_counts(name, text, counts, tmp_path):
    (tmp_path / "rule.py").write_text("def f(): return 1")
    before = code_digest.__wrapped__(tmp_path)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text(text)
    assert (code_digest.__wrapped__(tmp_path) != before) == counts


@pytest.mark.filterwarnings("ignore:The machine is worse")
def test_a_cache_from_before_the_digest_opens_whole_and_stays(steps, tmp_path):
    cache = shutil.copytree(Path(__file__).parents[1] / "fixtures" / "sweep-1", tmp_path / "old")
    before = {path: path.read_bytes() for path in cache.glob("*/*.npz")}
    grey = 200 * (np.arange(60 * 12).reshape(60, 3, 4) % 7 < 3)
    machines = sweeps.grid(n_hidden=3, epochs=40, n_chains=5, n_replicas=1, batch_size=[20, 100])
    options = {"threshold": 128, "measurement": sweeps.Measurement(4, 1, 10, 4), "progress": False}
    old = rc.sweep(grey, machines, cache, any_code=True, **options)
    assert (old.machines, steps) == (machines, [])
    for index, strength in enumerate(old["W2"]):
        assert rc.proxies.weight_strength(old.model(index).weights) == pytest.approx(strength)
        assert old.history(index)["W2"][-1] == pytest.approx(strength)
        assert "code" not in old.provenance(index)["training"]
    with pytest.warns(UserWarning, match="Other rbm-core code trained 2"):
        assert rc.sweep(grey, machines, cache, **options)["batch_size"].tolist() == [20, 60]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_measurements_agree_with_enumeration(reference):
    result, _ = reference
    rbm, row = result.model(1), result.rows[1]
    states = (np.arange(2**18)[:, None] >> np.arange(18) & 1).astype(np.uint8)
    law = np.exp(-rbm.free_energy(states))
    h = np.maximum(states @ rbm.weights.astype(float) - rbm.thresholds, 0)
    exact = {
        "activity": states.mean(axis=1),
        "S_hat": (h == 0).sum(axis=1),
        "L_hat": (h**3).sum(axis=1) ** 2 / np.maximum((h**6).sum(axis=1), 1e-300),
    }
    for name, values in exact.items():
        assert row[f"{name}_error"] < 0.03 * row[name]
        assert abs(row[name] - np.average(values, weights=law)) < 4 * row[f"{name}_error"]


def test_data_columns_are_not_fooled_by_the_order_of_rows(reference):
    alternating = np.tile(np.array([[0] * 18, [1] * 18], np.uint8), (5000, 1))
    model, how = reference[0].model(0).to_dict(), sweeps.Measurement(2, 1, 0, 4)
    row = measure_machine(as_binary(alternating), model, how, "cpu", "test")["row"]
    assert row["activity_data"] == pytest.approx(0.5, abs=0.03)


def test_only_what_the_cache_lacks_is_done(reference, cache, steps, bars, tiny, options):
    result, _ = reference
    assert rc.sweep(bars, result.machines, cache, **options).rows == result.rows
    same_by_value = tiny(penalty=0.0, epochs=150) * 2
    assert rc.sweep(bars, same_by_value, cache, **options).rows == result.rows[:1]
    assert steps == []
    other_chains = options | {"measurement": sweeps.Measurement(10, 1, 10, 10)}
    rc.sweep(bars, result.machines[:1], cache, **other_chains)
    assert steps == ["measure_machine"]
    other_data = rc.sweep(bars[::-1], result.machines[:1], cache, **options)
    assert steps[1:] == ["train_machines", "measure_machine"]
    assert other_data.rows != result.rows[:1]


def test_a_cached_machine_takes_the_coding_of_the_data(reference, cache, steps, bars, options):
    grey = 200 * bars.reshape(-1, 3, 6)
    rbm = rc.sweep(grey, reference[0].machines, cache, threshold=128, **options).model(0)
    assert steps == []
    assert rbm.metadata["image_shape"] == [3, 6]
    np.testing.assert_array_equal(rbm.encode(grey), bars)


def test_side_by_side_gives_the_same_table(reference, steps, bars, options, tmp_path):
    result, _ = reference
    assert rc.sweep(bars, result.machines, tmp_path, side_by_side=8, **options).rows == result.rows
    assert steps.count("train_machines") == 2


@pytest.mark.parametrize("side_by_side", [1, 3])
def test_a_machine_that_diverges_loses_no_other(side_by_side, steps, bars, tiny, options, tmp_path):
    machines = tiny(learning_rate=[0.1, 1e4, 0.2])
    with pytest.warns(sweeps.SweepWarning, match="learning_rate=10000.0.*diverged"):
        result = rc.sweep(bars, machines, tmp_path, side_by_side=side_by_side, **options)
    assert result["learning_rate"].tolist() == [0.1, 0.2]
    assert list(result.failures) == [machines[1]]


def test_a_damaged_row_is_named_and_loses_no_other(reference, cache, bars, options):
    damaged = next((cache / "rows").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:100])
    with pytest.warns(sweeps.SweepWarning, match=damaged.name):
        assert len(rc.sweep(bars, reference[0].machines, cache, **options).rows) == 3


def test_a_worker_that_dies_is_replaced():
    pool = Processes(9, n_workers=1, n_jobs=3)  # each function is given this "data"
    try:
        with pytest.raises(ChildProcessError, match="died, with code 9"):
            pool.call(os._exit)
        with pytest.raises(ZeroDivisionError):
            pool.call(divmod, 0)
        assert pool.call(divmod, 2) == (4, 1)
    finally:
        pool.close()


SCRIPT = """
import numpy as np, rbm_core as rc
rc.sweep(np.load("bars.npy"), rc.sweeps.grid(**{}), "cache", workers=1)
"""


def test_a_killed_sweep_resumes_and_leaves_no_worker(steps, bars, tiny, options, tmp_path):
    np.save(tmp_path / "bars.npy", bars)
    (machine,) = tiny(epochs=600)
    script = SCRIPT.format(dataclasses.asdict(machine))
    (tmp_path / "unguarded.py").write_text(script)
    files = Cache(tmp_path / "cache", as_binary(bars), options["measurement"])
    command = [sys.executable, "unguarded.py"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        while not files.checkpoint([machine]).exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
        process.communicate()  # the worker shares this pipe, so it has gone too
    assert not files.machine(machine).exists()
    resumed = rc.sweep(bars, [machine], tmp_path / "cache", **options)
    assert resumed.rows == rc.sweep(bars, [machine], tmp_path / "fresh", **options).rows
    assert not files.checkpoint([machine]).exists()


def test_training_goes_on_from_its_checkpoint(steps, bars, tiny, options, tmp_path, monkeypatch):
    advance, epochs = Learner.advance, []

    def fail_once(learner, pacer):
        epochs.append(learner.n_done // learner.updates_per_epoch)
        if epochs[-1] == 30 and epochs.count(30) == 1:
            raise MemoryError
        advance(learner, pacer)

    unbroken = rc.sweep(bars, tiny(), tmp_path / "fresh", **options)
    monkeypatch.setattr(Learner, "advance", fail_once)
    monkeypatch.setattr(Checkpoint, "save", functools.partialmethod(Checkpoint.save, now=True))
    with pytest.warns(sweeps.SweepWarning, match="MemoryError"):
        rc.sweep(bars, tiny(), tmp_path, **options)
    assert rc.sweep(bars, tiny(), tmp_path, **options).rows == unbroken.rows
    assert epochs == sorted(epochs)


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 9)), unique=True), st.integers(1, 4))
def test_batches_hold_each_machine_once_and_one_shape(pairs, size):
    machines = [sweeps.grid(n_hidden=n_hidden, seed=seed)[0] for n_hidden, seed in pairs]
    batches = runner._batches(machines, size)
    assert sorted((one.n_hidden, one.seed) for batch in batches for one in batch) == sorted(pairs)
    assert all(
        len(batch) <= size and len({one.n_hidden for one in batch}) == 1 for batch in batches
    )
    counts = np.bincount([n_hidden for n_hidden, _ in pairs], minlength=1)
    assert len(batches) == np.ceil(counts / size).sum()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"machines": []}, "one or more"),
        ({"machines": [{"penalty": 1}]}, "sweeps.grid"),
        ({"workers": 0}, "workers"),
        ({"side_by_side": 0}, "side_by_side"),
        ({"device": "abacus"}, "device"),
        ({"workers": 2, "scheduler": "unused"}, "not both"),
        ({"data": [[0, 0.5]]}, "threshold"),
    ],
)
def test_bad_input_is_refused_before_anything_is_made(changes, message, bars, tiny, tmp_path):
    with pytest.raises(ValueError, match=message):
        rc.sweep(**{"data": bars, "machines": tiny(), "cache": tmp_path / "cache"} | changes)
    assert not any(tmp_path.iterdir())


def test_grid_refuses_what_is_not_a_setting():
    with pytest.raises(ValueError, match="'lambda_' is not a setting"):
        sweeps.grid(lambda_=[1])
    with pytest.raises(ValueError, match="penalty must be"):
        sweeps.grid(penalty=[1, -1])


@pytest.mark.filterwarnings("ignore:The machine is worse")
def test_the_command_writes_what_succeeded(steps, bars, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.save("bars.npy", bars)
    grid = "--hidden-units 4 --replicas 1 --epochs 5 --exponent 3 --penalty 0 1e9"
    assert main(["sweep", "bars.npy", *grid.split()]) == 1
    assert "penalty=1000000000.0" in capsys.readouterr().err
    table = np.genfromtxt("sweep-cache/table.csv", delimiter=",", names=True)
    assert (table["n_hidden"], table["penalty"]) == (4, 0)
    assert table["ell"] == table["L_hat"] * table["p_hat"]
    assert main(["sweep", "bars.npy", *grid.split()[:-1]]) == 0  # replaces its own table


def test_the_command_and_its_workers_end_in_silence(bars, tmp_path):
    np.save(tmp_path / "bars.npy", bars)
    argv = "-m rbm_core sweep bars.npy --hidden-units 4 --replicas 1 --epochs 50 --quiet"
    command = [sys.executable, *argv.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert done.stderr == b""


@pytest.mark.parametrize(
    "argv",
    [
        "",
        "--grid book --seed 1",
        "--seed 1 -o data.npy",
        "--seed 1 -o nowhere/table.csv",
        "--seed 1 --threshold 128",
    ],
)
def test_the_command_refuses_before_it_trains(argv, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["sweep", *argv.split()]) == 1
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("place", ["-o table.csv", "--cache ."])
def test_the_command_keeps_a_table_of_the_users(place, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("mine")
    assert main(["sweep", "--seed", "1", *place.split()]) == 1
    assert "--force" in capsys.readouterr().err
    assert (tmp_path / "table.csv").read_text() == "mine"
