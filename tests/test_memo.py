import tracemalloc

from acldiag.decode.lines import LineDecoder
from acldiag.knowledge import load
from acldiag.memo import ENTRY_COST, Memo, once, zeroed


def counting(calls):
    return lambda key: calls.append(key) or key.upper()


def test_a_key_is_worked_out_once():
    calls = []
    memo = Memo(counting(calls), 1)
    assert [memo["a"], memo["b"], memo["a"]] == ["A", "B", "A"]
    assert calls == ["a", "b"]


def test_a_flood_of_new_keys_is_forgotten_and_one_in_use_is_not():
    calls = []
    memo = Memo(counting(calls), 0.1)
    for number in range(5000):
        assert (memo["often"], memo[f"{number:x}" * 100]) == ("OFTEN", f"{number:X}" * 100)
        assert sum(len(key) + ENTRY_COST for key in memo) <= 51_000
    assert calls.count("often") == 1
    assert memo["0" * 100] and calls.count("0" * 100) == 2


def test_once_is_once_for_each_instance():
    class Counted:
        calls = 0

        @once
        def value(self):
            Counted.calls += 1
            return Counted.calls

    first, second = Counted(), Counted()
    assert [first.value, second.value, first.value] == [1, 2, 1]


def test_zeroing_keeps_each_character_in_its_place():
    assert zeroed("第19步 \udc80 7").decode() == "第00步 ? 0"


def test_lines_of_many_escaped_pieces_do_not_outgrow_the_decoders_caches():
    decoder = LineDecoder(load())
    decoder.text("ERROR warm\\nUP")
    tracemalloc.start()
    for number in range(12):
        decoder.text(f"ERROR {number}" + "\\nGH" * 1400)
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 400_000
