"""Files that earlier versions wrote must go on opening. scripts/make_fixtures.py made these."""

import shutil
from pathlib import Path

import exact
import numpy as np
import pytest

import rbm_core as rc
from rbm_core import model
from rbm_core._util import storage
from rbm_core.app.cli import main
from rbm_core.training import checkpoint
from rbm_core.training.learner import Learner

FIXTURES = Path(__file__).with_name("fixtures")
GREY = 200 * (np.arange(60 * 12).reshape(60, 3, 4) % 7 < 3)


@pytest.mark.parametrize("version", range(1, model.FORMAT_VERSION + 1))
def test_a_model_of_each_format_opens_whole(version):
    rbm = rc.load(path := FIXTURES / f"model-{version}.npz")
    with np.load(path) as raw:
        for name in ("weights", "fields", "thresholds"):
            np.testing.assert_array_equal(getattr(rbm, name), raw[name], strict=True)
    rows, known = rbm.encode(GREY), rbm.metadata
    np.testing.assert_array_equal(rows, GREY.reshape(60, 12) > 0)
    np.testing.assert_allclose(known["data_mean"], rows.mean(axis=0))
    np.testing.assert_allclose(rbm.free_energy(rows), exact.free_energy(rbm, rows), atol=1e-4)
    assert (rbm.hidden, known["image_shape"], known["n_rows"]) == ("relu", [3, 4], 60)
    assert known["provenance"]["settings"]["n_replicas"] == 2


@pytest.mark.parametrize("version", range(1, checkpoint.FORMAT_VERSION + 1))
def test_a_checkpoint_of_each_format_resumes_to_the_saved_model(version, tmp_path, monkeypatch):
    path = shutil.copy(FIXTURES / f"checkpoint-{version}.npz", tmp_path)
    expected = rc.load(FIXTURES / "model-1.npz")
    updates, update = [], Learner.update
    monkeypatch.setattr(Learner, "update", lambda self: updates.append(update(self)))
    settings = expected.metadata["provenance"]["settings"]
    run = rc.train(GREY, threshold=128, snapshots=[1], checkpoint=path, **settings)
    assert len(updates) == 6  # of 12
    assert list(run.snapshots) == [1]
    assert list(run.history["epoch"]) == [0, 4]
    np.testing.assert_allclose(run.model.weights, expected.weights, atol=1e-4)


@pytest.mark.parametrize("by_command", [False, True])
def test_a_checkpoint_from_the_former_defaults_resumes_under_them(by_command, tmp_path):
    """Version 0.1.0 left this file 20 updates from the end of ``rc.train(GREY > 0)``."""
    path = shutil.copy(FIXTURES / "checkpoint-1-defaults.npz", tmp_path / "model.npz.checkpoint")
    expected, data, output = (
        rc.load(FIXTURES / "model-1-defaults.npz"),
        tmp_path / "data.npy",
        tmp_path / "model.npz",
    )
    if by_command:
        np.save(data, GREY > 0)
        assert main(["train", str(data), "-o", str(output)]) == 0
    rbm = rc.load(output) if by_command else rc.train(GREY > 0, checkpoint=path).model
    assert rbm.metadata["provenance"]["settings"] == expected.metadata["provenance"]["settings"]
    np.testing.assert_allclose(rbm.weights, expected.weights, atol=1e-4)


def test_truncated_foreign_and_newer_models_are_explained(tmp_path):
    whole = (FIXTURES / "model-1.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: len(whole) // 2])
    np.savez(tmp_path / "foreign.npz", weights=np.eye(2))
    storage.write(tmp_path / "newer.npz", "model", model.FORMAT_VERSION + 1, {})
    for path, message in [
        (tmp_path / "cut.npz", "truncated"),
        (tmp_path / "foreign.npz", "not an rbm-core model"),
        (tmp_path / "newer.npz", "Upgrade"),
        (FIXTURES / "checkpoint-1.npz", "checkpoint file, not a model"),
    ]:
        with pytest.raises(ValueError, match=message):
            rc.load(path)
