import errno
import os
import sys

import exact
import numpy as np
import pytest
import scipy.sparse

import rbm_core as rc
from rbm_core._util import storage


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_saved_model_opens_whole(tmp_path, dtype, sparse):
    rbm = exact.small_machine("linear", dtype=dtype)
    metadata = {"data_mean": np.full(6, 0.25), "notes": {"who": "é", "sizes": [1, None]}}
    weights = scipy.sparse.csr_array(rbm.weights) if sparse else rbm.weights
    rbm.replace(weights=weights, metadata=metadata).save(tmp_path / "model")
    loaded = rc.load(tmp_path / "model")
    assert (loaded.hidden, loaded.weights.dtype) == ("linear", dtype)
    assert scipy.sparse.issparse(loaded.weights) == sparse
    np.testing.assert_equal(loaded.dense_weights(), rbm.weights)
    np.testing.assert_equal([loaded.fields, loaded.thresholds], [rbm.fields, rbm.thresholds])
    np.testing.assert_equal(dict(loaded.metadata), metadata)


def test_a_failed_save_leaves_the_old_file(tmp_path):
    path, rbm = tmp_path / "model.npz", exact.small_machine("relu")
    rbm.save(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="pickle"):
        rbm.replace(metadata={"objects": np.array([print])}).save(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="has no such permissions")
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "model.npz").touch(0o600)
    exact.small_machine("relu").save(path)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_names_the_file_and_the_remedy(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (path := tmp_path / "model.npz").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"model\.npz: No space.*Free some space") as raised:
        exact.small_machine("relu").save(path)
    assert (raised.value.errno, path.read_text()) == (errno.ENOSPC, "old")


def test_a_truncated_checkpoint_names_the_file_and_the_remedy(tmp_path):
    options = {"epochs": 0, "learning_rate": 0.1, "checkpoint": (path := tmp_path / "run.npz")}
    rc.train(np.eye(3), 2, **options)
    path.write_bytes(path.read_bytes()[:900])
    with pytest.raises(ValueError, match=r"run\.npz.*truncated.*Delete it"):
        rc.train(np.eye(3), 2, **options)


def test_a_model_with_any_byte_changed_is_whole_or_refused(tmp_path):
    rbm, path = exact.small_machine("relu", 2, 1), tmp_path / "model.npz"
    rbm.save(path)
    whole, messages = np.fromfile(path, np.uint8), []
    for place in range(len(whole)):
        path.write_bytes((whole ^ (np.arange(len(whole)) == place) * np.uint8(0x55)).tobytes())
        try:
            np.testing.assert_equal(rc.load(path).to_dict(), rbm.to_dict())
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > len(whole) / 2
    assert all("model.npz" in text and "Restore it" in text for text in messages)


def test_files_that_are_not_whole_models_of_a_known_version(tmp_path):
    path = tmp_path / "model.npz"
    exact.small_machine("relu").save(path)
    whole = path.read_bytes()
    for spoil, message in [
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "truncated"),
        (lambda: path.write_bytes(whole[:700] + b"\xff" * 8 + whole[708:]), "damaged"),
        (lambda: path.write_bytes(b""), "truncated"),
        (lambda: path.write_text("0,1\n1,0\n"), "not an rbm-core model"),
        (lambda: np.savez(path, weights=np.ones(3)), "not an rbm-core model"),
        (lambda: np.savez(path, header=np.array([{}])), "not an rbm-core model"),
        (lambda: storage.write(path, "checkpoint", 1, {}), "checkpoint file"),
        (lambda: storage.write(path, "model", 99, {}), "Upgrade"),
    ]:
        spoil()
        with pytest.raises(ValueError, match=message):
            rc.load(path)
