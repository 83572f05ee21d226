"""A paste that a terminal or a mail program wrapped gives the place that the unwrapped one gives."""

import textwrap

import pytest

BLOCK = [
    "EZ9999: Inner Error!",
    "EZ9999[PID: 4410] 2026-04-12-14:02:11.482.010 (EZ9999):  The error from device(chipId:3, dieId:0), serial number is 4, there is an aicore error exception, core id is 6, error code = 0x800000, dump info: pc start: 0x12c0c0040000, current: 0x12c0c00402d0, vec error info: 0, mte error info: 0x4a, ifu error info: 0.[FUNC:Report][FILE:errors.cc][LINE:21]",
    "        TraceBack (most recent call last):",
    "        The extend info: errcode:(0x800000, 0, 0) errorStr: The DDR address of the MTE instruction is out of range. fixp_error0 info: 0x4a, fixp_error1 info: 0, fsmId:0, tslot:1, blk:6.[FUNC:Report][FILE:errors.cc][LINE:33]",
    "        Aicore kernel execute failed, device_id=3, stream_id=2, report_stream_id=2, task_id=1187, flip_num=0, fault kernel_name=Gather_3f1c, fault kernel info ext=none, program id=1, hash=77.[FUNC:GetError][FILE:stream.cc][LINE:90]",
]
STYLES = {
    "hard": lambda line, width: [line[at : at + width] for at in range(0, len(line), width)],
    "at spaces": lambda line, width: textwrap.wrap(line, width, break_long_words=False, break_on_hyphens=False),
}


@pytest.mark.parametrize("width", [61, 72, 80, 100, 120])
@pytest.mark.parametrize("style", STYLES)
def test_a_wrapped_message_block(triage_files, style, width):
    text = "\n".join(piece for line in BLOCK for piece in STYLES[style](line, width))
    cause = triage_files({"paste.txt": text.encode()}).cause
    assert cause.kind == "bad-address"
    assert (cause.where.device, cause.where.stream, cause.where.task, cause.where.kernel) == (3, 2, 1187, "Gather_3f1c")


@pytest.mark.parametrize("width", [72, 120])
@pytest.mark.parametrize("style", STYLES)
def test_a_long_log_that_was_wrapped_throughout(triage_files, style, width):
    steps = [f"step {step} " + " ".join(f"loss_{part} {step * part}.5" for part in range(20)) for step in range(150)]
    text = "\n".join(piece for line in (*steps, *BLOCK) for piece in STYLES[style](line, width))
    where = triage_files({"screen.log": text.encode()}).cause.where
    assert (where.device, where.stream, where.task, where.kernel) == (3, 2, 1187, "Gather_3f1c")


def test_an_empty_line_behind_a_collectors_prefix_continues_nothing(triage_files):
    lines = ["RuntimeError: CUDA error: an illegal memory access was encountered in the last step", "", "Stopping."]
    text = "".join(f"2026-04-12T14:02:13.123456789Z stderr F {line}\n" for line in lines)
    assert triage_files({"pod.log": text}).cause.kind == "bad-address"
