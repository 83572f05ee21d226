"""Counting a storm's lines gives the summary that decoding each of them gives."""

import json
import random
import re

import pytest

from acldiag.decode.lines import LineDecoder
from acldiag.scan import log, summary
from acldiag.scan.repeats import Repeats
from tests.decode.examples import EXAMPLES
from tests.scan.summaries import scanned, values
from tests.sources.logs import NOISE, plog


def last_of_each_fold(scan):
    records = (fold.kept()[-1] for fold in scan.folds())
    return {(each.line, each.text): (each.to_json(), each.message and each.message.handling) for each in records}


@pytest.fixture
def compare(write_logs, monkeypatch):
    """Checks both ways against each other, and gives the summary and how many lines the short way decoded."""

    monkeypatch.setattr(log, "FEWEST_LINES", 0)

    def both_ways(lines, **options):
        folder, decoded, decode = write_logs({"a.log": "\n".join(lines).encode()}), [], LineDecoder.line
        with monkeypatch.context() as patch:
            patch.setattr(LineDecoder, "line", lambda *args: decoded.append(1) or decode(*args))
            counted = scanned(folder, **options)
        with monkeypatch.context() as patch:
            patch.setattr(Repeats, "learn", lambda *args: None)
            plain = scanned(folder, **options)
        assert values(counted) == values(plain)
        assert last_of_each_fold(counted) == last_of_each_fold(plain)
        return counted, len(decoded)

    return both_ways


def task_failed(index, error_type=1):
    text = f"Report:Task run failed, device_id={index % 2}, stream_id={index % 7}, task_id={index}, errType={error_type:#x}(task exception)"
    return plog("ERROR", f"{text}, address={index * 2654435761 % 2**32 + 2**44:#x}", index // 50, pid=4410 + index % 3)


def test_a_storm_is_counted_not_decoded(compare):
    counted, decoded = compare([task_failed(index) if index % 5 else NOISE for index in range(6000)])
    assert sum(fold.count for fold in counted.folds()) == 4800
    assert decoded < 400


@pytest.mark.parametrize(
    ("usual", "rare", "code"),
    [
        (
            lambda n: plog("ERROR", f"copy failed, ret={300000 + n}"),
            plog("ERROR", "copy failed, ret=507015"),
            "acl:507015",
        ),
        (
            lambda n: plog("ERROR", f"copy failed, ret=507018, try {n}"),
            plog("ERROR", "copy failed, ret=507015, try 100"),
            "acl:507015",
        ),
        (lambda n: plog("ERROR", f"EZ{7000 + n}: odd"), plog("ERROR", "EZ9999: odd"), "cann:EZ9999"),
        (
            lambda n: f"[ {100 + n}.5] NVRM: Xid (PCI:0000:3b:00): 13, pid={100 + n}",
            "[ 999.5] NVRM: Xid (PCI:0000:3b:00): 79, pid=100",
            "xid:79",
        ),
    ],
)
def test_one_other_code_in_a_storm_is_seen(compare, usual, rare, code):
    counted, _ = compare([*map(usual, range(200)), rare])
    assert counted.codes()[code] == 1


def test_a_number_that_picks_the_signature_is_never_ignored(compare):
    counted, _ = compare(
        [task_failed(index, error_type=index // 100) for index in range(1000, 1500)]
        + [task_failed(1500 + n, n) for n in range(40)]
    )
    assert len({fold.records[0].signature for fold in counted.folds()}) > 1


def test_a_condition_on_a_varying_number_neither_stops_the_counting_nor_is_missed(compare, write_logs):
    grammar = 'format = 1\n[shape.shard]\ntemplates = ["shard {shard:int} is lost"]\nsignature = "lost"\nexamples = ["shard 1 is lost"]'
    signature = 'format = 1\n[signature.lost]\nrole = "harmless"\ntitle = "lost"\n[signature.index]\nrefines = "lost"\nwhen = { shard = 1777 }'
    rules = write_logs({"grammars/a.toml": grammar, "tables/a.toml": signature})
    counted, decoded = compare([f"shard {1000 + index % 1000} is lost" for index in range(5000)], rules=[rules])
    assert {fold.records[0].signature: fold.count for fold in counted.folds()} == {"lost": 4995, "index": 5}
    assert decoded < 50


def test_a_storm_of_tracebacks(compare):
    def traceback(index):
        opening = ["Exception ignored in: <function f>"] * (index % 9 == 0)
        return [
            *opening,
            "Traceback (most recent call last):",
            f'  File "a.py", line {index}',
            "    raise KeyError(key)",
            "KeyError: 'labels'",
        ]

    counted, _ = compare([line for index in range(900) for line in traceback(index)])
    exceptions = [fold for fold in counted.folds() if fold.records[0].shape == "python-exception"]
    assert {fold.records[0].message.handling: fold.count for fold in exceptions} == {"ignored": 100, "caught": 800}
    assert max(fold.latest.message.frames[0].line for fold in exceptions) == 899


def test_a_storm_of_json_records(compare):
    records = (
        {"task_id": n, "stream_id": 2, "thread_id": 9, "device_id": 3, "error_code": 300000 + n if n < 300 else 507015}
        for n in range(100, 999)
    )
    counted, decoded = compare(map(json.dumps, records))
    assert (counted.codes(), decoded < 300) == ({"acl:507015": 699}, True)


def test_a_storm_that_since_and_until_cut(compare):
    counted, decoded = compare(
        map(task_failed, range(30_000)[::5]), since="2026-04-12 14:04:30", until="2026-04-12 14:09:10"
    )
    assert sum(fold.count for fold in counted.folds()) == 2800
    assert decoded < 3000  # The two minutes that are cut hold 1,200 lines.


@pytest.mark.parametrize("seed", range(3))
def test_every_example_with_its_numbers_varied(compare, seed, monkeypatch):
    monkeypatch.setattr(summary, "MOST_TEXTS", 10**6)
    chance, lines = random.Random(seed), []

    def varied(example, start, end):
        return example[:start] + "".join(chance.choices("0123456789", k=end - start)) + example[end:]

    for example in EXAMPLES[seed::3]:
        spans = [number.span() for number in re.finditer(r"(?<![\d:-])\d+(?!\d|:\d|-\d| \d\d:)", example)]
        for span in chance.sample(spans, min(2, len(spans))):
            lines += [*(varied(example, *span) for _ in range(8)), example]
    counted, _ = compare([NOISE] * 2200 + lines)
    assert len(counted.folds()) > 100


def test_ever_new_messages_do_not_grow_the_summary(write_logs, monkeypatch):
    monkeypatch.setattr(summary, "MOST_TEXTS", 10)
    failed = "k.cu:9: gather: block: [0,0,0], thread: [1,0,0] Assertion `{}` failed.".format
    numbered = [failed(f"row < {index}") for index in range(300)]
    worded = [failed(f"{chr(103 + index % 20)} < {chr(103 + index // 20)}") for index in range(300)]
    folds = scanned(write_logs({"a.log": "\n".join([*numbered, failed("size > 0"), *worded])})).folds()
    assert (len(folds), sum(fold.count for fold in folds)) == (21, 601)
    assert failed("size > 0") in [fold.records[0].text for fold in folds]


@pytest.mark.parametrize("seed", range(3))
def test_a_storm_of_words_is_counted_and_a_word_that_matters_is_seen(compare, seed):
    chance = random.Random(seed)
    names = ["".join(chance.choices("ghijklmnopqrstuvwxyz", k=10)) for _ in range(3000)]
    names[chance.randrange(2000, 2900)] = "misaligned"
    lines = [
        f"2026-04-12 14:02:{n % 60:02},482 ERROR CUDA error: {name} address /data/{name[::-1]}.jpg"
        for n, name in enumerate(names)
    ]
    counted, decoded = compare(lines)
    assert counted.codes() == {"cuda:716": 1}
    lines = [f"2026-04-12 14:02:11,482 ERROR loader: failed to open /data/{name}.jpg" for name in names]
    counted, decoded = compare(lines)
    assert (sum(fold.count for fold in counted.folds()), decoded < 700) == (3000, True)


def test_the_last_counted_part_of_a_record_keeps_the_earlier_parts(compare):
    report = [
        "Root Cause (first observed failure):",
        "[0]:",
        "  host      : node-a",
        "  rank      : 5 (local_rank: 1)",
        "  exitcode  : 1 (pid: 4410)",
    ]
    counted, decoded = compare(report * 50)
    [exit_] = [fold.latest for fold in counted.folds() if fold.records[0].shape == "torchrun-exit"]
    assert (exit_.line, exit_.host, exit_.rank, decoded < 50) == (250, "node-a", 5, True)


def test_a_traceback_after_a_counted_error_line_was_caught(compare):
    errors = [f"2026-04-12 14:02:11,482 ERROR could not upload shard {100 + index}" for index in range(200)]
    traceback = ["Traceback (most recent call last):", '  File "train.py", line 9, in <module>', "OSError: no bucket"]
    counted, decoded = compare([*errors, *traceback])
    assert (counted.folds()[-1].records[0].message.handling, decoded < 20) == ("caught", True)


def test_a_counted_line_is_part_of_the_warning_that_it_follows(compare):
    error = "[Error]: The vector core execution is abnormal."
    counted, _ = compare(
        [*[error] * 20, "[W compiler_depend.ts:508] Warning: NPU warning, error code is 507035[Error]: ", error]
    )
    assert [fold.count for fold in counted.folds() if fold.records[0].text == error] == [20, 1]


@pytest.mark.parametrize("repeats", [20, 20_000])
def test_counted_lines_lose_a_prefix_once_a_traceback_has_shown_it(compare, repeats):
    errors = ["<w7> 2026-04-12 14:02:11,482 ERROR the loader gave up"] * repeats
    traceback = ["<w7> Traceback (most recent call last):", '<w7>   File "a.py", line 9, in f', "<w7> KeyError: 'a'"]
    counted, _ = compare([*errors, *traceback, *[NOISE] * 200, *errors])
    assert sum(fold.count for fold in counted.folds() if "gave up" in fold.records[0].text) == repeats


@pytest.mark.parametrize(
    ("odd", "sound", "code"),
    [
        ([f"0{48_500 + n}" for n in range(20)], "507035", "acl:507035"),
        ([f"ab{4800 + n}" for n in range(20)], "507035", "acl:507035"),
        ([f"5f{4800 + n}" for n in range(20)], "507035", "acl:507035"),
        ([*(f"7x9BC{10 + n}" for n in range(20)), "0x9BC83"], "0x7BC83", "acl:507011"),
    ],
)
@pytest.mark.parametrize("words", ["synchronize stream failed, runtime result = ", "Call rt api failed, ret: "])
def test_a_code_is_seen_where_a_storm_had_no_readable_number(compare, words, odd, sound, code):
    counted, _ = compare([words + each for each in (*odd, sound, *odd)])
    assert counted.codes() == {code: 1}


def test_a_garbled_hex_mark_does_not_pass_for_a_code_that_was_tried(compare):
    line = "Failed to abort pre callback, retCode={}".format
    odd = [line(f"7x{9_000_100 + n}") for n in range(20)]
    counted, _ = compare([*odd, line("0x9000100"), line("0x7110001"), *odd])
    assert list(counted.codes().values()) == [1]


@pytest.mark.parametrize("name", ["shard-{:06}.tar", "{:07x}.bin"])
def test_such_numbers_are_counted_where_no_code_could_stand(compare, name):
    lines = [f"2026-04-12 14:02:11,482 ERROR loader: cannot open {name.format(7919 * n % 99_991)}" for n in range(400)]
    counted, decoded = compare(lines)
    assert (sum(fold.count for fold in counted.folds()), decoded < 40) == (400, True)


@pytest.mark.parametrize("is_garbled_first", [True, False])
def test_impossible_times_do_not_take_the_time_from_a_sound_line(compare, is_garbled_first):
    line = "2026-04-12 14:{}:11,482 [rank{}]: CUDA error: misaligned address".format
    sound = [] if is_garbled_first else [line(10 + n, 0) for n in range(20)]
    counted, _ = compare([*sound, *(line(70 + n, 1) for n in range(20)), line(59, 1)])
    assert (counted.folds()[-1].count, counted.folds()[-1].records[0].stamp.minute) == (1, 59)


def test_successes_that_fold_across_hours_do_not_make_failures_do_so(compare):
    line = "2026-04-12 {}:02:11,482 Error: Process completed with exit code {}.".format
    counted, _ = compare([*(line(10 + n, 0) for n in range(8)), *[line(18, 2)] * 5, line(19, 2), line(20, 2)])
    assert [fold.count for fold in counted.folds()] == [8, 5, 1, 1]
