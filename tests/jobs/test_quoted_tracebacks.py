"""With `@record`, torchrun's summary quotes each worker's traceback. The logs are made up."""

import pytest

from tests.jobs.whole import lost_peer, start_up, steps, torchrun_report, traceback

WORK = start_up() + steps(1, 200)
ERRORS = {
    "plain": ("KeyError: 'labels'", "host"),
    "nested": (
        "KeyError: Caught KeyError in DataLoader worker process 0.\nOriginal "
        + traceback("KeyError: 'a'", caught=True),
        "host",
    ),
    "chained": (
        "KeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\n"
        + traceback("ValueError: no such split"),
        "host",
    ),
    "sticky": (
        "RuntimeError: CUDA error: an illegal memory access was encountered\n"
        "CUDA kernel errors might be asynchronously reported at some other API call.\n"
        "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n\nException raised from check at Stream.cpp:43",
        "bad-address",
    ),
    "with ids": (
        "RuntimeError: call aclnnAdd failed, detail:EZ1001: self not implemented for DT_DOUBLE\n\n"
        "[ERROR] 2026-04-12-14:02:11 (PID:{pid}, Device:{rank}, RankID:{rank}) ERR01005 OPS internal error",
        "invalid-use",
    ),
}
PREFIXES = ("", " 0: ", "2026-04-12T14:02:13.123456789Z stderr F ")


def died_of(error, rank, *, is_marked=False):
    first, *rest = error.format(pid=1000 + rank, rank=rank).split("\n")
    prefix = f"[rank{rank}]: " if is_marked else ""
    return traceback(first, rank=rank if is_marked else None) + "".join(f"{prefix}{line}\n" for line in rest)


def entry(index, rank, quote):
    fields = f"  host      : node-a\n  rank      : {rank} (local_rank: {rank})\n  exitcode  : 1 (pid: {1000 + rank})\n"
    return (
        f"[{index}]:\n{fields}  error_file: /tmp/{rank}/error.json\n  traceback : " + quote.replace("\n", "\n  ") + "\n"
    )


def report(quotes):
    """The first is the root cause."""
    (rank, quote), *others = quotes.items()
    head = torchrun_report(rank).partition("  <NO_OTHER_FAILURES>")[0]
    failures = "".join(entry(index, *each) for index, each in enumerate(others, 1))
    return f"{head}{failures}{'-' * 60}\nRoot Cause (first observed failure):\n{entry(0, rank, quote)}{'=' * 60}\n"


def answers(report):
    return [(each.kind, each.where.rank, each.where.pid, each.latest_run) for each in report.incidents]


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("is_redirected", [False, True])
@pytest.mark.parametrize("ranks", [[2], [2, 0, 1, 3, 4, 5, 6, 7]], ids=["one", "all"])
@pytest.mark.parametrize("name", ERRORS)
def test_a_quotation_is_its_workers_own_and_no_later_run(triage_files, name, ranks, is_redirected, prefix):
    error, kind = ERRORS[name]
    own = "" if is_redirected else WORK + "".join(died_of(error, rank, is_marked=True) for rank in ranks)
    text = own + report({rank: died_of(error, rank) for rank in ranks})
    found = triage_files({"out": "".join(prefix + line for line in text.splitlines(keepends=True))})
    assert (found.exit_status, answers(found)) == (1, [(kind, 2, 1002, True)])


def test_a_root_cause_that_only_lost_its_peer_is_a_victim(triage_files):
    text = report({0: lost_peer(None), 3: died_of("KeyError: 'labels'", 3)})
    assert answers(triage_files({"out": text})) == [("host", 3, 1003, True)]


@pytest.mark.parametrize("name", ERRORS)
def test_a_quotation_stays_with_its_own_launch(triage_files, name):
    error, kind = ERRORS[name]
    found = triage_files({"out": WORK + report({2: died_of(error, 2)}) + WORK})
    assert (found.exit_status, answers(found)) == (0, [(kind, 2, 1002, False)])
