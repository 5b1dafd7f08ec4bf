import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbm_core as rc
from rbm_core.app.cli import main
from rbm_core.training import checkpoint
from rbm_core.training.learner import Learner

ROWS = rc.datasets.planted_parts(300, 16, 4, 4, n_active=1.5)[0]
TRAIN = "train data.npy -o model.npz --hidden-units 6 --epochs 10"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("data.npy", ROWS)


@pytest.fixture
def run(capsys):
    def run(command, code=0):
        assert main(command.split()) == code
        return "".join(capsys.readouterr())

    return run


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def assert_trained_as_in_python():
    expected = rc.train(ROWS, 6, epochs=10).model
    np.testing.assert_array_equal(rc.load("model.npz").weights, expected.weights)


def test_from_a_file_of_spins_to_samples_and_a_verdict(run):
    pd.DataFrame(2 * ROWS.astype(int) - 1).add_prefix("s").to_csv("spins.csv", sep=";")
    assert "300 samples of 16 units" in run(TRAIN.replace("data.npy", "spins.csv"))
    assert_trained_as_in_python()
    run("sample model.npz -o s.npy -n 7 --steps 20")
    run("sample model.npz -o s.csv -n 7 --steps 20")
    expected = rc.sample(rc.load("model.npz"), 7, 20, warn=False).visible
    for name in ("s.npy", "s.csv"):
        np.testing.assert_array_equal(rc.datasets.read(name), 2 * expected.astype(int) - 1)
    run("sample model.npz -o s.npy -n 7 --steps 20 --data spins.csv --force")
    guided = rc.sample(rc.load("model.npz"), 7, 20, data=ROWS, warn=False).visible
    np.testing.assert_array_equal(rc.datasets.read("s.npy"), 2 * guided.astype(int) - 1)
    pd.read_csv("spins.csv", sep=";", index_col=0)[:50].to_csv("few.csv")
    said = run("diagnose model.npz few.csv --training spins.csv -o r.json -o f.csv --steps 20")
    assert json.loads(Path("r.json").read_bytes())["match"]["copying"]["on_training_rows"]
    assert len(pd.read_csv("f.csv")) == 50
    assert f"Regime: {json.loads(Path('r.json').read_bytes())['regime']}" in said
    assert set(contents()) == {"data.npy", "model.npz", "s.npy", "r.json"} | {
        f"{name}.csv" for name in ("spins", "s", "few", "f")
    }


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (TRAIN, "--force"),
        ("train data.npy -o data.npy --force", "is an input"),
        ("train data.npy -o link.npy --force", "is an input"),
        ("train data.npy -o nowhere/model.npz", "Cannot write"),
        ("train data.npy -o .", "is a folder"),
        ("train absent.npy -o model.npz --force", "absent.npy"),
        ("train model.npz -o new.npz", "is a model"),
        ("train data.npy -o new.npz --threshold 5", "nothing to learn"),
        ("train data.npy -o new.npz --hidden-units 9999999999", "GB of memory"),
        ("train data.npy -o model.npz --force --learning-rate 50", "diverged"),
        ("sample model.npz -o model.npz --force", "is an input"),
        ("sample model.npz -o data.npy", "--force"),
        ("sample model.npz -o other.npz --force", "must end in .npy or .csv"),
        ("sample data.npy -o s.npy", "not an rbm-core model"),
        ("diagnose model.npz data.npy -o model.npz --force", "is an input"),
        ("diagnose model.npz data.npy --samples columns", "16 visible units"),
    ],
)
def test_a_refusal_says_why_and_changes_no_file(run, command, message):
    rc.train(ROWS, 2, epochs=0).model.save("model.npz")
    Path("link.npy").hardlink_to("data.npy")
    before = contents()
    assert message in run(command, 1)
    assert contents() == before


def test_an_interrupted_run_keeps_the_old_model_and_resumes(run, monkeypatch):
    Path("model.npz").write_text("old")
    advance = Learner.advance

    def interrupted(self, pacer):
        if self.n_done > 20:
            raise KeyboardInterrupt
        advance(self, pacer)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "advance", interrupted)
        patch.setattr(checkpoint, "_SECONDS_BETWEEN", 0)
        assert "same command" in run(f"{TRAIN} --force", 130)
    assert Path("model.npz").read_text() == "old"
    assert "seed was 0" in run(f"{TRAIN} --force --seed 1", 1)
    assert "Resuming" in run(f"{TRAIN} --force")
    assert_trained_as_in_python()
    assert set(contents()) == {"data.npy", "model.npz"}


def test_a_model_that_appears_during_training_is_kept(run, monkeypatch):
    advance = Learner.advance

    def advance_and_intrude(self, pacer):
        Path("model.npz").write_text("another run's")
        advance(self, pacer)

    monkeypatch.setattr(Learner, "advance", advance_and_intrude)
    run(TRAIN, 1)
    assert Path("model.npz").read_text() == "another run's"
    assert Path("model.npz.checkpoint").exists()


def test_a_raster_with_time_along_its_rows_is_not_guessed_at(run):
    np.save("data.npy", np.tile(ROWS, (4, 1)).T)
    assert "--samples columns" in run(TRAIN, 1)
    assert "1,200 samples of 16 units" in run(f"{TRAIN} --samples columns")


@pytest.mark.filterwarnings("default")
def test_a_useless_machine_is_written_with_a_warning(run):
    said = run(f"{TRAIN} --hidden bernoulli --learning-rate 30 --epochs 1")
    assert "rbm-core: warning: The machine is worse than independent" in said
    assert Path("model.npz").exists()
