from pathlib import Path

import numpy as np
import pytest

import rbm_core as rc
from rbm_core.app.cli import main

pytestmark = pytest.mark.filterwarnings("default")

SMALL = "-o model.npz --hidden-units 2 --epochs 3 --force"
CODES = np.random.default_rng(0).integers(3, size=(40, 4))


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    family = np.random.default_rng(0).integers(21, size=(30, 6))
    rc.datasets.write_fasta("family.fa", np.vstack([family, family[[0] * 20]]), "protein")
    answers = np.array(["=yes", "maybe", "no"])[CODES]
    np.savetxt("survey.csv", answers, "%s", ",", header="a1,a2,a3,a4", comments="")

    def run(command, code=0):
        assert main(command.split()) == code, capsys.readouterr().err
        return capsys.readouterr()

    return run


def test_an_alignment_from_training_to_samples(run):
    out, err = run(f"train family.fa {SMALL} --validation family.fa")
    assert "50 sequences of 6 sites, in the protein alphabet" in err
    assert "50 count as 30 effective" in err
    assert "validation data" in out
    assert "30 effective" in run("diagnose model.npz family.fa --steps 20").err
    for name in ("a.fasta", "a.npy", "a.csv"):
        run(f"sample model.npz -o {name} -n 30 --steps 20 --seed 1")
        back = rc.datasets.read(name, model=rc.load("model.npz"))
        np.testing.assert_array_equal(back.values, rc.datasets.read("a.fasta").values)
    assert np.load("a.npy").shape == (30, 6)


def test_reweighting_changes_the_machine_and_can_be_turned_off(run):
    run(f"train family.fa {SMALL}")
    weighted = rc.load("model.npz")
    assert "effective" not in run(f"train family.fa {SMALL} --no-reweight").err
    assert not np.allclose(weighted.weights, rc.load("model.npz").weights)


def test_a_sweep_reweights(run):
    command = "sweep family.fa --hidden-units 2 --epochs 1 --replicas 1 --workers 1"
    assert "30 effective" in run(command).err


def test_a_table_of_words(run):
    assert "--categories" in run(f"train survey.csv {SMALL}", 1).err
    said = run(f"train survey.csv --categories {SMALL}").err
    assert "40 samples of 4 units, in the 3 categories =yes, maybe, no" in said
    assert "effective" not in said + run("diagnose model.npz survey.csv --steps 20").err
    for name in ("a.csv", "a.npy"):
        run(f"sample model.npz -o {name} --steps 20 --seed 1")
    back = rc.datasets.read("a.csv", categories=True)
    assert (back.alphabet, back.columns) == (["=yes", "maybe", "no"], ["a1", "a2", "a3", "a4"])
    np.testing.assert_array_equal(back.values, np.load("a.npy"))
    assert "Write .csv or .npy" in run("sample model.npz -o a.fasta", 1).err


def test_one_hot_bits_are_pointed_out_and_are_no_sequences(run):
    np.save("bits.npy", np.eye(3, dtype=bool)[CODES].reshape(40, 12))
    said = run(f"train bits.npy {SMALL} --quiet").err
    assert "one-hot: every row has exactly one 1 in units 1 to 3" in said
    assert "--categories" in said
    assert "not FASTA" in run("sample model.npz -o a.fasta", 1).err
    assert not Path("a.fasta").exists()
    assert "no DATA is given" in run("diagnose model.npz --no-reweight", 1).err
