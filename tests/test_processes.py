"""The library inside other people's threads, forks, limits and consoles."""

import os
import subprocess
import sys

import numpy as np
import pytest

import rbm_core as rc
from rbm_core._util import limits, provenance

JOB = """
import multiprocessing, multiprocessing.pool, numpy as np, rbm_core as rc

data = rc.datasets.planted_parts(600, 300, 9, 30)[0]
sparse = rc.random_rbm(400, 0.5, 0.1, -0.02, 0.1)

def job(seed):
    rbm = rc.train(data, 200, epochs=3, learning_rate=1e-3, seed=seed, progress=False).model
    starts = rc.feature_states(sparse, np.arange(seed, seed + 80).reshape(40, 2))
    return rbm.hidden_mean(data), rc.ground_states(sparse, starts).hidden

serial = [job(seed) for seed in range(4)]
with {pool}(2) as pool:
    np.testing.assert_equal(pool.map_async(job, range(4)).get(200), serial)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run(*arguments, **variables):
    command, environment = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, env=environment, capture_output=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return done.stdout


@pytest.mark.parametrize("layer", ["default", "workqueue"])
@pytest.mark.parametrize(
    "pool",
    [
        "multiprocessing.pool.ThreadPool",
        pytest.param("multiprocessing.get_context('fork').Pool", marks=on_linux),
    ],
)
def test_threads_and_forks_give_the_serial_result(pool, layer):
    run("-c", JOB.format(pool=pool), NUMBA_THREADING_LAYER=layer, NUMBA_NUM_THREADS="2")


def test_a_console_with_few_symbols(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = rc.datasets.planted_parts(100, 12, 3, 4)[0]
    rc.train(data, 4, epochs=20, learning_rate=0.1).model.save("модель.npz")
    command = "-m rbm_core diagnose модель.npz -o отчёт.html --steps 20"
    assert b"Regime" in run(*command.split(), PYTHONIOENCODING="cp1252")
    assert (tmp_path / "отчёт.html").exists()
    assert str(rc.diagnose(rc.load("модель.npz"), data, n_steps=20)).encode("cp1252")


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (  # SLURM or systemd, version 2: the limit is on a parent
            "0::/slurm/job_7/step_0",
            {
                "slurm/job_7/step_0/memory.max": "max",
                "slurm/job_7/step_0/cpu.max": "max 100000",
                "slurm/job_7/memory.max": "5000000",
                "slurm/job_7/memory.stat": "anon 1000000\nfile 3000000",
                "slurm/cpu.max": "250000 100000",
            },
        ),
        (  # a container, version 1: its own group is the root of what it sees
            "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n1:name=systemd:/",
            {
                "memory/memory.limit_in_bytes": "5000000",
                "memory/memory.stat": "rss 5\ntotal_rss 1000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "300000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_control_groups_limit_memory_and_cores(tmp_path, monkeypatch, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "membership")
    assert (limits.free_memory(), limits.cores(64), limits.cores(2)) == (4_000_000, 3, 2)


@on_linux
def test_ulimit_counts():
    program = """
import resource, psutil
from rbm_core._util.limits import free_memory
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 10**8, -1))
print(free_memory())
"""
    assert 0.8e8 < int(run("-c", program)) <= 1e8


def test_git_does_not_inherit_the_input(monkeypatch):
    calls = []
    done = subprocess.CompletedProcess([], 0, "abc\n")
    monkeypatch.setattr(subprocess, "run", lambda *_, **options: calls.append(options) or done)
    if provenance.current_commit() is None:
        pytest.skip("This is not a checkout.")
    assert calls[0]["stdin"] == subprocess.DEVNULL


@pytest.mark.parametrize("call", [rc.exact_log_partition, rc.log_partition])
def test_log_z_refuses_before_it_allocates(call, monkeypatch):
    huge = rc.random_rbm(10**6, 1, 1e-9, 0, 0)
    monkeypatch.setattr(rc.RBM, "dense_weights", None)
    with pytest.raises((ValueError, MemoryError), match=r"at most 26|needs about"):
        call(huge)
    with pytest.raises(MemoryError, match="needs about"):
        rc.log_partition(rc.RBM(np.ones((50, 9)), np.ones(50), np.ones(9)), n_runs=10**11)
