"""Properties of the template notation."""

import re
from contextlib import suppress

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from acldiag.knowledge import load
from acldiag.knowledge.notation import NotationError, Template

TYPE_OF = load().grammar.type_of
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

words = st.from_regex(r"[g-w]{4,9}", fullmatch=True)
marks = st.sampled_from(["=", ":", "[", "(", "|", "*", "+?", "$", "{", "}"])
values = st.one_of(
    st.integers(-(2**63), 2**64).map(lambda number: ("int", str(number), number)),
    st.integers(0, 2**64 - 1).map(lambda number: ("int", hex(number), number)),
    st.integers(0, 2**64 - 1).map(lambda number: ("hex", f"{number:X}", number)),
    st.from_regex(r"[A-Za-z_][A-Za-z0-9_]{0,20}", fullmatch=True).map(lambda name: ("name", name, name)),
    st.lists(st.integers(0, 999), min_size=1, max_size=5).map(lambda each: ("ints", ", ".join(map(str, each)), each)),
    st.integers(1, 900).map(lambda number: ("size", f"{number}.00 MiB", number << 20)),
    st.sampled_from(["on", "off", "of"]).map(lambda word: ("on|of|off", word, word)),
)


@st.composite
def cases(draw):
    """A template, a line written from it, and the values on that line."""
    template, line, fields = "", "", {}
    for index in range(draw(st.integers(1, 4))):
        word, mark, (type_, text, value) = draw(words), draw(marks), draw(values)
        escaped = re.sub(r"[{}]", r"\\\g<0>", mark)
        skip = draw(st.booleans()) and index > 0
        template += f"{'... ' * skip}{word} {escaped}{{f{index}:{type_}}}; "
        line += f"{'~ 12 ' * skip}{draw(st.sampled_from([word, word.upper()]))}{' ' * draw(st.integers(0, 3))}{mark}{text}; "
        fields[f"f{index}"] = value
    return template.strip(), line.strip(), fields


@seeded
@given(cases(), st.text("~ \té中İ", max_size=8), st.text("~ \té", max_size=8))
def test_a_line_written_from_a_template_gives_its_values_back(case, before, after):
    text, line, fields = case
    found = Template(text, TYPE_OF).find(f"{before} {line}{after}")
    assert found.fields == fields
    assert (found.start, found.end) == (len(before) + 1, len(before) + 1 + len(line))


@seeded
@given(cases())
def test_a_line_spaced_as_its_template_holds_an_anchor(case):
    text, line, _ = case
    spaced = re.sub(r"(?i)([g-w]{4,9}) *(?=[=:[(|*+${}])", r"\1 ", line)
    assert any(anchor in spaced.lower() for anchor in Template(text, TYPE_OF).anchors())


@seeded
@given(cases(), st.data())
def test_the_quick_checks_never_change_a_result(case, data):
    text, line, _ = case
    at = data.draw(st.integers(0, len(line)))
    line = line[:at] + data.draw(st.text("a; İ", max_size=2)) + line[at + data.draw(st.integers(0, 2)) :]
    assume("İ" not in line or "i" not in text.replace(":int", "").replace(":size", ""))
    template = Template(text, TYPE_OF)
    template.compile()
    assert template.find(line) == template._search(line, 0, None)
    assert Template(text, TYPE_OF).locate(line, line.lower()) == template.locate(line, line.lower())


@seeded
@given(
    st.lists(
        st.sampled_from(["{", "}", ":", "...", ".", " ", "\\", "int", "a", "|", "{x:int}", "{:rest}", "(", "\n"]),
        max_size=8,
    )
)
def test_any_text_is_a_template_or_a_notation_error(parts):
    template = Template("".join(parts), TYPE_OF)
    with suppress(NotationError):
        template.compile()
        found = template.find("a int (1) {a}. a|a")
        assert found is None or found.start <= found.end


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("size {size}", "column 11: Expected ':'"),
        ("size {n:integer}", "unknown hole type 'integer'"),
        ("... size", "empty stretch"),
    ],
)
def test_errors_name_the_cause(text, problem):
    with pytest.raises(NotationError, match=problem):
        Template(text, TYPE_OF).compile()


def test_a_word_does_not_match_inside_another():
    assert Template("id {id:int}", TYPE_OF).find("pid 1, id 2").fields == {"id": 2}


def test_a_number_that_is_no_code_is_passed_over():
    weighed = []
    assert Template("ret={:acl}", TYPE_OF).find("ret=7 ret=507015", weighed=weighed).codes == ("acl:507015",)
    assert weighed == ["7", "507015"]
