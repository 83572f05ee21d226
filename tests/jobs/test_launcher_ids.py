"""A launcher writes of its workers under its own id. The logs are made up."""

import pytest

from tests.jobs.whole import lost_peer, start_up, steps, torchrun_report, traceback

HEAD = "0412 14:02:13.000000 {} torch/distributed/elastic/multiprocessing/api.py:869]"
WORK = start_up() + steps(1, 200)


def failed(launcher, local_rank, pid):
    return f"E{HEAD.format(launcher)} failed (exitcode: 1) local_rank: {local_rank} (pid: {pid}) of binary: python\n"


@pytest.mark.parametrize("status", [3, -9, -11])
def test_a_dead_worker_does_not_get_its_launchers_thread(triage_files, status):
    where = triage_files({"out": WORK + torchrun_report(2, status)}).cause.where
    assert (where.rank, where.pid, where.thread) == (2, 1002, None)


@pytest.mark.parametrize(
    ("message", "thread"),
    [
        ("RuntimeError: DataLoader worker (pid 902) is killed by signal: Killed.", None),
        ("['python', 'train.py'] exits with return code = -9", None),
        ("Check failed: error == cudaSuccess (2 vs. 0)  out of memory", 900),
    ],
)
def test_a_heads_thread_counts_only_for_the_writer(triage_files, message, thread):
    assert triage_files({"out": f"E{HEAD.format(900)} {message}\n"}).cause.where.thread == thread


def test_an_interrupted_rank_does_not_get_its_launchers_thread(triage_files):
    text = WORK + f"W{HEAD.format(900)} Received 2 death signal, shutting down workers\n"
    text += "".join(traceback("KeyboardInterrupt", rank=rank) for rank in range(2))
    where = triage_files({"out": text}).cause.where
    assert (where.rank, where.thread) == (0, None)


def test_an_error_keeps_the_pid_of_its_own_attempt(triage_files):
    first = traceback("KeyError: 'labels'", rank=2) + lost_peer(0) + failed(900, 2, 952)
    second = traceback("RuntimeError: Gloo connectFullMesh failed with timed out connecting") + torchrun_report(2)
    cause = triage_files({"out": WORK + first + second}).cause
    assert ("labels" in cause.reason, cause.where.host, cause.where.rank, cause.where.pid) == (True, "node-a", 2, 952)


def test_another_launchers_report_is_no_earlier_attempt(triage_files):
    text = WORK + traceback("KeyError: 'labels'", rank=2) + failed(700, 2, 752) + torchrun_report(2)
    where = triage_files({"out": text}).cause.where
    assert (where.host, where.rank, where.pid) == ("node-a", 2, 1002)
