"""What a collector or a paste puts around a line never changes how the line reads."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acldiag.decode import decoder_for
from acldiag.decode.envelopes import Envelopes
from acldiag.knowledge import load
from tests.decode.examples import LINES

DECODER = decoder_for(load())
UTC = "2026-04-12T06:02:11.1234567Z"
PLAIN_LINES = [line for line in LINES if not line.lstrip().startswith("{")]
WRAPPERS = {
    "quote": lambda line: "> " + line,
    "ci": lambda line: f"{UTC} {line}",
    "kubernetes": lambda line: f"{UTC} stderr F {line}",
    "grep": lambda line: f"logs/job.log:88:{line}",
    "colour": lambda line: f"^[[1;31m{line}^[[0m",
}
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def meaning(text):
    return [
        (
            each.shapes,
            each.signature,
            each.codes,
            each.rank,
            each.pid,
            each.device,
            each.stream,
            each.task,
            each.kernel,
            each.stamp,
        )
        for each in DECODER.text(text)
    ]


def in_docker(line):
    return json.dumps({"log": line + "\n", "stream": "stderr", "time": UTC})


@pytest.mark.parametrize("wrap", [*WRAPPERS.values(), in_docker], ids=[*WRAPPERS, "docker"])
def test_every_example_reads_the_same_in_each_wrapper(wrap):
    assert [line for line in PLAIN_LINES if meaning(wrap(line)) != meaning(line)] == []


@seeded
@given(st.sampled_from(PLAIN_LINES), st.lists(st.sampled_from(list(WRAPPERS)), max_size=3, unique=True), st.booleans())
def test_wrappers_stack_in_any_order(line, names, is_json):
    wrapped = line
    for name in names:
        wrapped = WRAPPERS[name](wrapped)
    assert meaning(in_docker(wrapped) if is_json else wrapped) == meaning(line)


@seeded
@given(
    st.integers(0, 99_999),
    st.integers(1, 4_194_304),
    st.integers(1, 4_194_304),
    st.datetimes(),
    st.sampled_from(["ERROR", "INFO"]),
)
def test_stacked_heads_give_their_fields(rank, pid, thread, time, level):
    stamp = f"2026-{time:%m}-{min(time.day, 28):02}-{time:%H:%M:%S}.{time.microsecond // 1000:03}.{time.microsecond % 1000:03}"
    line = f"(Actor pid=9) [rank{rank}]: [{level}] GE({pid},python3):{stamp} [a.cc:1]{thread} the message"
    start, fields, _ = DECODER.envelopes.peel(line)
    assert line[start:] == "the message"
    assert [fields[name] for name in ("prefix_rank", "pid", "thread", "level")] == [rank, pid, thread, level]
    assert fields["time"] == time.replace(year=2026, day=min(time.day, 28))


@seeded
@given(
    st.lists(st.one_of(st.sampled_from(LINES).map(lambda line: line[:40]), st.text(max_size=6)), max_size=5).map(
        "".join
    )
)
def test_any_text_decodes_with_spans_inside_it(text):
    assert 0 <= DECODER.envelopes.peel(text).start <= len(text)
    for record in DECODER.text(text):
        start, end = record.span or (0, 0)
        assert 0 <= start <= end <= len(record.text)


@pytest.mark.parametrize(
    ("line", "host"),
    [("node-a: x", "node-a"), ("worker-3: x", "worker-3"), ("host-orch: x", None), ("worker_3: x", None)],
)
def test_which_names_are_hosts(line, host):
    assert DECODER.envelopes.peel(line).fields.get("host") == host


def test_an_uninitialised_device_is_dropped():
    [record] = DECODER.text(
        "node-a:4410:4411 [32523] init.cc:9 NCCL WARN Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'"
    )
    assert (record.pid, record.device) == (4410, None)


@pytest.mark.parametrize(
    "pair",
    [
        [("[rank0x1f]: a", {"prefix_rank": 31}), ("[rank5x1f]: a", {})],
        [(f"{UTC} 01O a", {"message": "a"}), (f"{UTC} 77O a", {"message": "77O a"})],
        [
            ("E0000 00:00:17.5 9 a.cc:3] a", {"level": "E", "message": "a"}),
            ("E0412 14:02:11.5 9 a.cc:3] a", {"thread": 9}),
        ],
        [("[rank3]: a", {"prefix_rank": 3}), ("[rank4]: a", {"prefix_rank": 4})],
    ],
)
def test_a_line_is_not_peeled_like_an_earlier_one_with_other_digits(pair):
    for order in (pair, pair[::-1]):
        envelopes = Envelopes(load().grammar)
        for line, expected in order:
            start, fields, _ = envelopes.peel(line)
            assert bool(start) == bool(expected)
            assert expected.items() <= (fields | {"message": line[start:].strip()}).items()
