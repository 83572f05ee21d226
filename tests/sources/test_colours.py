from hypothesis import given, settings
from hypothesis import strategies as st

from acldiag.sources.blocks import COLOURED_BYTES, clean

COLOURS = [b"\x1b[1;31m", b"\x1b[0m", b"\x1b[K"]
TEXTS = [b"\n", b"word", b"\x1b!", b"x" * (COLOURED_BYTES - 3), b"y\n" * COLOURED_BYTES]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*COLOURS, *TEXTS]), max_size=12))
def test_colours_go_however_far_apart_they_stand(pieces):
    assert clean(b"".join(pieces), 1, 0).data == b"".join(each for each in pieces if each not in COLOURS)
