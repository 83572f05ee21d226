"""What a launcher's report says of a worker, and what it does not. The logs are made up."""

import pytest

from tests.jobs.whole import lost_peer, start_up, steps, torchrun_report, traceback

HEAD = "0412 14:02:13.000000 {} torch/distributed/elastic/multiprocessing/api.py:869]"
WORK = start_up() + steps(1, 200)
NO_MESH = traceback("RuntimeError: Gloo connectFullMesh failed with [pair.h:311] Connect timeout [none]")


def failed(launcher, local_rank, pid, status=1):
    return f"E{HEAD.format(launcher)} failed (exitcode: {status}) local_rank: {local_rank} (pid: {pid}) of binary: py\n"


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
    cause = triage_files({"out": WORK + first + NO_MESH + torchrun_report(2)}).cause
    assert ("labels" in cause.reason, cause.where.host, cause.where.rank, cause.where.pid) == (True, "node-a", 2, 952)


def test_another_launchers_report_is_no_earlier_attempt(triage_files):
    text = WORK + traceback("KeyError: 'labels'", rank=2) + failed(700, 2, 752) + torchrun_report(2)
    where = triage_files({"out": text}).cause.where
    assert (where.host, where.rank, where.pid) == ("node-a", 2, 1002)


@pytest.mark.parametrize(("status", "words"), [(-11, "SIGSEGV"), (-9, "SIGKILL"), (3, "status 3")])
@pytest.mark.parametrize("last_rank", [0, 1])
def test_a_restart_that_cannot_connect_does_not_hide_the_first_death(triage_files, status, words, last_rank):
    first = lost_peer(0) + lost_peer(2) + failed(900, 1, 951, status)
    cause = triage_files({"out": WORK + first + NO_MESH * 3 + torchrun_report(last_rank)}).cause
    assert (words in cause.title, cause.where.rank, cause.where.pid) == (True, 1, 951)


def test_a_wait_before_the_report_is_the_dead_workers_own(triage_files):
    cause = triage_files({"out": WORK + NO_MESH + torchrun_report(1)}).cause
    assert (cause.kind, cause.where.pid) == ("communication", 1001)


def test_a_worker_that_was_told_to_stop_did_not_crash_too(triage_files):
    text = WORK + failed(900, 1, 951, -11) + failed(900, 2, 962)
    text += f"W{HEAD.format(900)} Received 15 death signal, shutting down workers\n"
    cause = triage_files({"out": text}).cause
    assert (cause.where.rank, [note for note in cause.notes if "same failure" in note]) == (1, [])


@pytest.mark.parametrize(
    "prefix", ["(task, pid=77) ", "(head, rank=0, pid=77) ", "(worker1, rank=1, pid=77, ip=192.0.2.9) "]
)
@pytest.mark.parametrize(
    ("end", "pid"),
    [(torchrun_report(3, -9), 1003), (traceback("KeyError: 'a'", rank=3), None)],
    ids=["killed", "raised"],
)
def test_ranks_behind_one_relay_are_told_apart(triage_files, prefix, end, pid):
    lines = (WORK + lost_peer(0) + lost_peer(2) + end).splitlines(keepends=True)
    cause = triage_files({"out": "".join(prefix + line for line in lines)}).cause
    assert (cause.kind, cause.where.rank, cause.where.pid) == ("host", 3, pid)


def test_a_relay_of_one_rank_still_names_its_process(triage_files):
    lines = traceback("KeyError: 'a'", rank=3).splitlines(keepends=True)
    assert triage_files({"out": "".join(f"(Trainer pid=77) {line}" for line in lines)}).cause.where.pid == 77


@pytest.mark.parametrize("report", [failed(900, 1, 1001), torchrun_report(1)], ids=["bare", "summed up"])
@pytest.mark.parametrize(
    ("dumped", "kind"),
    [
        ("[cb] deviceId = 1, streamId = 2, taskId = 7, threadId = 4411, errorCode = 507014", "hang"),
        ("node-b:81:82 [0] net_ib.cc:9 NCCL WARN NET/IB : Got completion from peer 192.0.2.7<4000> with error 12, opcode 0, len 0, vendor err 129", "communication"),
    ],
)  # fmt: skip
def test_a_fault_that_a_script_prints_after_the_report_beats_the_exit_status(triage_files, report, dumped, kind):
    assert triage_files({"out": WORK + report + dumped + "\n"}).cause.kind == kind
