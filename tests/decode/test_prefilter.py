"""No prefilter, the portable one and hyperscan give the same records."""

import io
import random
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acldiag.decode.lines import LineDecoder
from acldiag.decode.log import records_of
from acldiag.decode.prefilter import HyperscanPrefilter, PortablePrefilter, prefilter_for
from acldiag.knowledge import load
from acldiag.knowledge.files import HOME
from acldiag.sources.blocks import blocks
from tests.decode.examples import EXAMPLES
from tests.sources.logs import NOISE

needs_hyperscan = pytest.mark.skipif(
    not isinstance(prefilter_for(["some"]), HyperscanPrefilter), reason="hyperscan does not run here"
)


class NoPrefilter(PortablePrefilter):
    """Passes every line. It is the reference that the other two are tested against."""

    def ends(self, data):
        return [match.start() for match in re.finditer(rb"[^\n]+", data)]


def corpus():
    lines = [*EXAMPLES, *[NOISE] * 500]
    random.Random(0).shuffle(lines)
    samples = sorted(path for path in (HOME / "samples").rglob("*.log") if path.is_file())
    return "\n".join(lines).encode() + b"\n" + b"\n".join(path.read_bytes() for path in samples)


def records(make):
    log = blocks(io.BufferedReader(io.BytesIO(corpus())), pytest.fail, block_bytes=1000)
    return [record.to_json() for record in records_of(LineDecoder(load(), make), "a.log", log, lambda reason: None)]


@pytest.fixture(scope="module")
def unfiltered():
    return records(NoPrefilter)


@pytest.mark.parametrize("make", [PortablePrefilter, pytest.param(HyperscanPrefilter, marks=needs_hyperscan)])
def test_filtered_and_unfiltered_agree(unfiltered, make):
    assert len(unfiltered) > len(EXAMPLES)
    assert records(make) == unfiltered


@needs_hyperscan
@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(st.text("ab ", min_size=4, max_size=14), min_size=1, max_size=8, unique=True), st.data())
def test_they_find_the_same_lines_and_anchors(anchors, data):
    pieces = st.sampled_from([*anchors, *(anchor[1:].upper() for anchor in anchors), "\n", "a", "é", "\0"])
    text = "".join(data.draw(st.lists(pieces, max_size=30))).encode()
    lines = {
        number
        for number, line in enumerate(text.lower().split(b"\n"))
        if any(each.encode() in line for each in anchors)
    }
    for each in (HyperscanPrefilter(anchors), PortablePrefilter(anchors)):
        assert each.present(text) == {index for index, anchor in enumerate(anchors) if anchor.encode() in text.lower()}
        assert {text.count(b"\n", 0, end) for end in each.ends(text)} == lines


def test_without_hyperscan_the_portable_one_serves(monkeypatch):
    monkeypatch.setitem(sys.modules, "hyperscan", None)
    assert isinstance(prefilter_for(["some"]), PortablePrefilter)


@needs_hyperscan
def test_the_padding_is_no_anchor():
    assert HyperscanPrefilter(["some"]).present(b"\x01\xfe some") == {0}
