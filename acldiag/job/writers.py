"""Tells apart the processes that wrote one log. Many lines name none, and go with their neighbours."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from acldiag.decode.assembly import assemble
from acldiag.job.process import Process, number
from acldiag.job.progress import FEWEST_STEPS, RESUMED_STEPS, Series
from acldiag.job.runs.launches import Launch
from acldiag.knowledge.grammar import Grammar
from acldiag.record import Record
from acldiag.scan.summary import LogSummary

# A line this close after a named one continues its message; further off than NEAR, it is nobody's.
CONTINUES = 12
NEAR = 200
_LAYOUT = re.compile(
    r"debug|run|security|plog|s?logs?|process_log|ascend|cann|host|bundle|\.|(device|rank|dev-os)[-_\w]*"
)


@dataclass(slots=True)
class _Who:
    site: str
    host: str | None
    pid: int | None
    rank: int | None
    """Only a launcher's prefix can tell two processes with one pid apart."""
    channel: Hashable
    """What it has in place of a pid of its own: a relaying process, or a rank."""
    is_system: bool = False


def writers(launch: Launch, grammar: Grammar, path_fields: dict[str, Any]) -> list[Process]:
    log, records = launch.log, launch.records
    whos = [_who(record, grammar) for record in records]
    _resolve_local_ranks(records, whos)
    _tell_attempts_apart(records, whos)
    doubtful = _pair_ranks_with_pids(records, whos)
    _share_within_channels(records, whos)
    if launch.quotes:
        who_wrote = dict(zip(records, whos, strict=True))
        whos = [replace(who_wrote[launch.quotes.get(record, record)]) for record in records]
    accused = _give_last_words_to_the_first_dead(launch, whos)
    named = [index for index, who in enumerate(whos) if (who.pid or who.channel) and not who.is_system]
    is_shared = len({_key(whos[index]) for index in named}) > 1
    on_device: dict[int | None, dict[Hashable, _Who]] = defaultdict(dict)
    for index in named:
        on_device[records[index].device][_key(whos[index])] = whos[index]
    processes: dict[Hashable, Process] = {}
    for index, (record, who) in enumerate(zip(records, whos, strict=True)):
        is_guess = who.pid in doubtful or index in accused
        if named and not (who.pid or who.channel or who.is_system):
            belongs = grammar.shapes[record.shapes[0]].belongs if record.shapes else "previous"
            other = _neighbour(records, named, index, prefer_next=belongs == "next")
            users = list(on_device[record.device].values()) if record.device is not None else []
            if is_shared and len(users) == 1 and records[other].device not in (None, record.device):
                who, is_guess = users[0], True
            elif _dies_before_it_waits(record, records[other]) or _is_of_next_attempt(record, records[other]):
                pass
            elif (abs(record.line - records[other].line) <= NEAR or not is_shared) and who.host in (
                None,
                whos[other].host,
            ):
                who, is_guess = (
                    whos[other],
                    is_shared and not (belongs == "previous" and _continues(records[other], record)),
                )
        if (process := processes.get(_key(who))) is None:
            process = Process(who.site, who.host, who.pid, who.rank, is_system=who.is_system, files=[log.name])
            processes[_key(who)] = process
        process.records.append(record)
        if is_guess:
            process.guessed.add(record)
    return _with_steps(launch, _with_edges(log, list(processes.values()), grammar), grammar, path_fields)


def disown_shared_relays(records: list[Record]) -> None:
    """A prefix's pid names no writer if a whole launch is printed behind it, as when Ray or SkyPilot runs torchrun.

    It is kept as `relay_pid`, so that `watch` finds the same again once more lines have come.
    """
    relayed: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        if pid := record.fields.get("prefix_pid") or record.fields.get("relay_pid"):
            relayed[pid].append(record)
    for pid, lines in relayed.items():
        for record in lines if _is_shared_relay(lines) else ():
            record.fields.pop("prefix_pid", None)
            record.fields["relay_pid"] = pid
            if record.fields.pop("pid_is_prefix", False):
                record.pid = None


def _is_shared_relay(lines: list[Record]) -> bool:
    """By several ranks of one host, or by a launcher and its workers."""
    ranks = {(each.host, each.fields["prefix_rank"]) for each in lines if "prefix_rank" in each.fields}
    has_launcher = any(
        "local_rank" in each.fields or {"writer_thread", "first"} <= each.fields.keys() for each in lines
    )
    return has_launcher or len(ranks) > len({host for host, _ in ranks})


@lru_cache(maxsize=4096)
def site_of(path: str, host: str | None) -> str:
    folders = [part for part in path.replace("!/", "/").split("/")[:-1] if not _LAYOUT.fullmatch(part)]
    return "/".join(folders if host is None or host in folders else [*folders, host])


def _who(record: Record, grammar: Grammar) -> _Who:
    fields = record.fields
    site = site_of(str(fields.get("origin", record.file)), fields.get("path_host"))
    is_firmware = fields.get("head") == "cann" and (record.pid is None or fields.get("module") == "KERNEL")
    is_kernel = fields.get("module") == "kernel" or "uptime" in fields
    if is_firmware or is_kernel or any(grammar.shapes[shape].belongs == "elsewhere" for shape in record.shapes):
        return _Who(site, record.host, None, None, None, is_system=True)
    channel: Hashable = None
    if "prefix_pid" in fields:
        channel = ("relay", record.host, fields["prefix_pid"])
    elif record.rank is not None and "rank_is_local" not in fields:
        channel = ("rank", record.rank)
    elif record.rank is not None and record.pid is None:
        channel = ("local", fields.get("worker_rank", record.rank))
    pid = None if fields.get("pid_is_prefix") else record.pid
    return _Who(site, record.host, pid, number(record, "prefix_rank"), channel)


def _dies_before_it_waits(record: Record, named: Record) -> bool:
    """Then they are two processes."""
    is_uncaught = record.message is not None and record.message.handling == "uncaught"
    return is_uncaught and "wait" in named.fields and named.line > record.last_line


def _is_of_next_attempt(record: Record, named: Record) -> bool:
    return "restarted" in named.fields and named.line < record.first_line


def _continues(previous: Record, record: Record) -> bool:
    is_routine = "starts" in previous.fields or previous.fields.get("level") in ("info", "i")
    return 0 <= record.line - previous.line <= CONTINUES and not is_routine


def _resolve_local_ranks(records: list[Record], whos: list[_Who]) -> None:
    """A line that gives only a rank in a group or on a host goes with the nearest one that gives that and more."""

    def tokens(record: Record) -> list[Hashable]:
        worker, own = number(record, "worker_rank"), number(record, "group_rank")
        if worker is not None:
            return [("worker", worker)]
        return [] if own is None else [(own, number(record, "index")), (own, None)]

    lone = [index for index, who in enumerate(whos) if isinstance(who.channel, tuple) and who.channel[0] == "local"]
    telling: dict[Hashable, list[int]] = defaultdict(list)
    for index in sorted(set(range(len(whos))).difference(lone)) if lone else ():
        for token in dict.fromkeys(tokens(records[index])):
            telling[token].append(index)
    for index in lone:
        if found := next((telling[token] for token in tokens(records[index]) if token in telling), None):
            whos[index] = replace(whos[_nearest(records, found, index)])


def _tell_attempts_apart(records: list[Record], whos: list[_Who]) -> None:
    """A launcher reports one first failure for each attempt, and sums up only the last. The ranks keep their places."""
    pairs = [(record.fields, who) for record, who in zip(records, whos, strict=True) if who.pid]
    reports = [(fields, who) for fields, who in pairs if "first" in fields and "writer_thread" in fields]
    last = {fields["writer_thread"]: who.pid for fields, who in reports}
    hosts = {who.pid: who.host for fields, who in pairs if "local_rank" in fields}
    places = {(who.host, fields["local_rank"]): who for fields, who in pairs if "local_rank" in fields}
    for fields, who in reports:
        if (pid := last[fields["writer_thread"]]) == who.pid:
            continue
        fields["restarted"] = True
        if pid in hosts and not who.channel and (successor := places.get((hosts[pid], fields.get("worker_rank")))):
            who.host, who.channel = successor.host, successor.channel


def _pair_ranks_with_pids(records: list[Record], whos: list[_Who]) -> set[int | None]:
    """A launcher prefixes only a message's first line, and the next ones give the pid. Returns the unsure pids."""
    ranked = {index for index, record in enumerate(records) if record.rank is not None}
    paired_pids = {records[index].pid for index in ranked}
    paired_ranks = {records[index].rank for index in ranked if records[index].pid}
    lone_ranks = [index for index in sorted(ranked) if records[index].rank not in paired_ranks]
    lone_pids = [index for index, who in enumerate(whos) if who.pid and who.pid not in paired_pids and not who.channel]
    is_only_pair = len({records[each].rank for each in ranked}) == len({who.pid for who in whos if who.pid}) == 1
    doubtful: set[int | None] = set()
    for index in lone_pids if lone_ranks else ():
        who, before = whos[index], _around(lone_ranks, index)[0]
        follows = 0 <= records[index].line - records[before].line <= 1 and "head" not in records[index].fields
        if who.pid not in paired_pids and records[before].rank not in paired_ranks and (follows or is_only_pair):
            who.channel, who.rank = whos[before].channel, whos[before].rank
            paired_pids.add(who.pid)
            paired_ranks.add(records[before].rank)
            if not follows and "head" in records[index].fields:
                doubtful.add(who.pid)
    return doubtful


def _share_within_channels(records: list[Record], whos: list[_Who]) -> None:
    """The pid inside a message is the failing process's; a prefix's is often only the relay's."""
    with_pid: dict[Hashable, list[int]] = defaultdict(list)
    for index, who in enumerate(whos):
        if who.pid and who.channel:
            with_pid[who.channel].append(index)
    for index, who in enumerate(whos):
        if who.pid is None and who.channel in with_pid:
            other = whos[_nearest(records, with_pid[who.channel], index)]
            who.pid, who.host = other.pid, who.host or other.host
        elif who.pid is None and not who.is_system:
            who.pid = records[index].pid
    _share(records, whos, "host", lambda who: who.pid or who.channel)
    _share(records, whos, "rank", lambda who: (who.host, who.pid) if who.pid else who.channel)


def _share(records: list[Record], whos: list[_Who], attribute: str, token: Callable[[_Who], Hashable]) -> None:
    """Gives each line the attribute of the nearest one with the same token."""
    telling: dict[Hashable, list[int]] = defaultdict(list)
    for index, who in enumerate(whos):
        if getattr(who, attribute) is not None and token(who):
            telling[token(who)].append(index)
    for index, who in enumerate(whos):
        if getattr(who, attribute) is None and token(who) in telling:
            setattr(who, attribute, getattr(whos[_nearest(records, telling[token(who)], index)], attribute))


def _give_last_words_to_the_first_dead(launch: Launch, whos: list[_Who]) -> set[int]:
    """A launcher names the process that failed first. If no line has its name, the first nameless death is its own."""
    records, index_of = launch.records, {record: index for index, record in enumerate(launch.records)}
    reports = [index_of[each.record] for each in launch.deaths if each.record.fields.get("first")]
    if not reports or not (dead := whos[reports[0]]).pid:
        return set()
    errors = [each for each in launch.findings if each.strength and not each.ending]
    rank = records[reports[0]].rank
    errors = [each for each in errors if index_of[each.record] < reports[0] and not each.yields]
    if rank is not None and any(each.record.rank == rank for each in errors):
        return set()
    nameless = [
        each for each in errors if not ((who := whos[index_of[each.record]]).pid or who.channel or who.is_system)
    ]
    last = next((each for each in nameless if each.is_death and not each.victim), None) or next(
        reversed(nameless), None
    )
    own = {index_of[each.record] for each in nameless if last and each.record.first_line == last.record.first_line}
    for index in own:
        whos[index] = replace(dead)
    return own


def _around(indexes: list[int], index: int) -> list[int]:
    position = bisect_left(indexes, index)
    return indexes[max(0, position - 1) : position + 1]


def _nearest(records: list[Record], indexes: list[int], index: int) -> int:
    return min(_around(indexes, index), key=lambda other: abs(records[other].line - records[index].line))


def _neighbour(records: list[Record], named: list[int], index: int, *, prefer_next: bool) -> int:
    preferred = _around(named, index)[-1 if prefer_next else 0]
    is_near = abs(records[preferred].line - records[index].line) <= NEAR
    return preferred if is_near else _nearest(records, named, index)


def _key(who: _Who) -> Hashable:
    return who.site, who.host, who.is_system, (who.pid, who.rank) if who.pid else who.channel


def _with_edges(log: LogSummary, processes: list[Process], grammar: Grammar) -> list[Process]:
    """A log with no record still shows that its process ran, and when."""
    for edge in filter(None, (log.first, log.last)):
        who = _who(edge, grammar)
        owners = [each for each in processes if who.pid in (None, each.pid) and each.is_system == who.is_system]
        if not owners and not who.is_system and (who.pid or not processes):
            owners = [Process(who.site, who.host, who.pid, who.rank, files=[log.name])]
            processes += owners
        if len(owners) == 1 and not who.is_system:
            owners[0].edges.append(edge)
    return processes


def _with_steps(launch: Launch, processes: list[Process], grammar: Grammar, path: dict[str, Any]) -> list[Process]:
    """A rank that only prints ordinary lines is a process too."""
    last: dict[int | None, Series] = {}
    telling = (each for each in launch.progress.series.values() if each.is_named or each.count >= FEWEST_STEPS)
    ordered = sorted(telling, key=lambda each: (each.count >= RESUMED_STEPS, each.last_line))
    for series in reversed(ordered):
        if (series.rank not in last or not last[series.rank].is_work) and (series.rank is not None or series.is_work):
            last[series.rank] = series
    by_rank: dict[int | None, list[Process]] = defaultdict(list)
    for process in (each for each in processes if not each.is_system):
        for own in (None, *set(process.stated_ranks())):
            by_rank[own].append(process)
    for rank, series in reversed(last.items()):
        step = series.step_in(series.tallies[-1].last) if series.is_work else None
        fields = path | {"prefix_rank": rank, "step": step}
        record = assemble(Record(launch.log.name, series.last_line, series.said.text, "step"), fields)
        owners = by_rank[rank]
        if rank is None and len(owners) > 1:
            owners = [each for each in owners if each.pid is None and not each.stated_ranks()]
        if not owners:
            owners = [Process(_who(record, grammar).site, rank=rank, files=[launch.log.name])]
            processes += owners
        owners[0].steps += [record] if series.is_work else []
    return processes
