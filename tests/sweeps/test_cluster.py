"""A real Dask cluster, on the loopback interface."""

import sys

import distributed
import pytest

import rbm_core as rc
from rbm_core.sweeps.cluster import Cluster

# Run on each worker: the first to get some way into a training dies there, as if out of memory.
KILLER = """
import contextlib, os, pathlib, psutil
from rbm_core.training.learner import Learner

def advance_or_die(learner, pacer, advance=Learner.advance):
    with contextlib.suppress(FileExistsError):
        if learner.n_done > 100:
            pathlib.Path({witness!r}).touch(exist_ok=False)
            psutil.Process().kill()
    advance(learner, pacer)

Learner.advance = advance_or_die
"""


def test_a_killed_worker_changes_nothing(reference, bars, options, tmp_path, monkeypatch):
    local, cache, call = reference[0], tmp_path / "cache", Cluster.call

    def call_without_paths(cluster, function, *arguments):
        assert str(cache) not in repr(arguments)
        return call(cluster, function, *arguments)

    monkeypatch.setattr(Cluster, "call", call_without_paths)
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path / "scratch",
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        witness = tmp_path / "killed"
        client.run(exec, KILLER.format(witness=str(witness)), {})
        remote = rc.sweep(
            bars, local.machines, cache, scheduler=cluster.scheduler_address, **options
        )
    assert witness.exists()
    assert remote.rows == local.rows


def test_a_missing_dask_names_the_extra(bars, tiny, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match=r"\[dask\]"):
        rc.sweep(bars, tiny(), tmp_path, scheduler="unused")
