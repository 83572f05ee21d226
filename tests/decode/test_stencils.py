"""Copying a storm's records gives what decoding each line gives."""

import random
import re

import pytest

import acldiag
from acldiag.decode import stencils
from acldiag.decode.lines import LineDecoder
from tests.decode.examples import LINES
from tests.sources.logs import plog


@pytest.fixture
def compare(write_logs, monkeypatch):
    def both_ways(lines):
        folder, decoded, decode = write_logs({"a.log": "\n".join(lines).encode()}), [], LineDecoder.line
        with monkeypatch.context() as patch:
            patch.setattr(LineDecoder, "line", lambda *args: decoded.append(1) or decode(*args))
            copied = [(each.to_json(), each.signature, each.span) for each in acldiag.parse(folder)]
        with monkeypatch.context() as patch:
            patch.setattr(stencils.Stencils, "learn", lambda *args: None)
            assert copied == [(each.to_json(), each.signature, each.span) for each in acldiag.parse(folder)]
        return len(decoded)

    return both_ways


def test_a_storm_is_copied_not_decoded(compare):
    text = "Report:Task run failed, device_id={}, stream_id={}, task_id={}, errType=0x1(task exception)"
    assert compare([plog("ERROR", text.format(n % 2, n % 7, 1000 + n), n // 60) for n in range(3000)]) < 200


@pytest.mark.parametrize("seed", range(3))
def test_examples_with_other_digits(compare, monkeypatch, seed):
    monkeypatch.setattr(stencils, "WORTH_PROBING", 1)
    chance, lines = random.Random(seed), []
    for example in chance.sample([each for each in LINES if "\n" not in each], 60):
        for _ in range(12):
            other = re.sub(
                r"\d", lambda digit: chance.choice("0123456789") if chance.random() < 0.1 else digit[0], example
            )
            lines += [other, *[""] * 200]
    assert compare(lines) > 0


def test_a_number_that_meant_nothing_in_the_probed_line_is_still_read_in_others(compare, monkeypatch):
    monkeypatch.setattr(stencils, "WORTH_PROBING", 1)
    lists = ["6x1202, 0, 0x8", "0x1202, 0, 0x8", "0x1205, 0, 0x8"]
    assert compare([f"[AIC_INFO] args(20 to 23) after execute:{each}," for each in lists]) > 0


def test_copied_lines_lose_a_prefix_once_a_traceback_has_shown_it(compare):
    errors = ["<w7> 2026-04-12 14:02:11,482 ERROR CUDA error: misaligned address"] * 100
    traceback = ["<w7> Traceback (most recent call last):", '<w7>   File "a.py", line 9, in f', "<w7> KeyError: 'a'"]
    assert compare([*errors, *traceback, *["step 1"] * 200, *errors]) < 300
