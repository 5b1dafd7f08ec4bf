from rbm_core.backends.cpu import threads


def test_launches_run_alone_while_stalls_are_frequent(monkeypatch):
    cores, clock, job = threads._Cores(), [100.0], 1_000_000
    monkeypatch.setattr(threads.time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(threads.numba, "get_num_threads", lambda: 2)

    def launch(seconds):
        clock[0] += seconds
        cores.note(job, clock[0] - seconds)
        return cores.count(job)

    assert [launch(0.001) for _ in range(100)] == [2] * 100
    assert launch(0.01) == 2  # one hiccup decides nothing
    assert [launch(0.01) for _ in range(5)][-1] == 1
    clock[0] += 1
    assert cores.count(job) == 2
