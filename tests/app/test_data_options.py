import shutil
from pathlib import Path

import pytest

import rbm_core as rc
from rbm_core.app.cli import main
from rbm_core.diagnosis import relative_loss

pytestmark = pytest.mark.filterwarnings("default")

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = "-o model.npz --hidden-units 2 --epochs 5 --quiet --force"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES, tmp_path / "data"))

    def run(command, code=0):
        assert main(command.split()) == code
        return capsys.readouterr()

    return run


def test_each_input_has_its_own_key(run):
    train = f"train splits.mat --key train {SMALL}"
    assert "--validation-key NAME" in run(f"{train} --validation splits.mat", 1).err
    for options in ("--validation splits.mat --validation-key heldout", "--validation-key heldout"):
        out, err = run(f"{train} {options}")
        loss = relative_loss(rc.load("model.npz"), rc.datasets.read("splits.mat", key="heldout"))
        assert f"validation data, where independent units have 1: {loss}" in out
        assert "is the training data" not in err
    assert "is the training data" in run(f"{train} --validation-key train").err


@pytest.mark.parametrize("command", ["diagnose model-1.npz", "sweep --epochs 1"])
def test_a_key_without_data_is_not_ignored(run, command):
    assert "no DATA is given" in run(f"{command} --key heldout", 1).err


def test_what_is_left_out_is_said_once_even_when_quiet(run):
    assert run(f"train hash_ids.csv {SMALL}").err.count("column 1 ('id')") == 1
    assert run(f"train hash_ids.csv {SMALL.replace(' --quiet', '')}").err.count("('id')") == 1


def test_diagnose_repeats_the_drops_of_training(run):
    assert "--encoding cp1252" in run(f"train windows_1252.csv {SMALL}", 1).err
    run(f"train windows_1252.csv --encoding cp1252 --drop 1,d {SMALL}")
    assert rc.load("model.npz").metadata["columns"] == ["cafè", "größe"]
    said = run("diagnose model.npz windows_1252.csv --encoding cp1252 --steps 20 --quiet").err
    assert "column 4 ('d') is left out, as it was in training" in said
