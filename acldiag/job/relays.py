"""A prefix's pid names no writer if a whole launch is printed behind it, as when Ray or SkyPilot runs torchrun."""

from collections import defaultdict

from acldiag.record import Record


def disown_shared_relays(records: list[Record]) -> None:
    """Renames it to `relay_pid`, so that `watch` finds the same again once more lines have come."""
    relayed: dict[int, list[Record]] = defaultdict(list)
    for record in records:
        if pid := record.fields.get("prefix_pid") or record.fields.get("relay_pid"):
            relayed[pid].append(record)
    for pid, lines in relayed.items():
        for record in lines if _is_shared(lines) else ():
            record.fields.pop("prefix_pid", None)
            record.fields["relay_pid"] = pid
            if record.fields.pop("pid_is_prefix", False):
                record.pid = None


def _is_shared(lines: list[Record]) -> bool:
    """By several ranks of one host, or by a launcher and its workers."""
    ranks = {(each.host, each.fields["prefix_rank"]) for each in lines if "prefix_rank" in each.fields}
    has_launcher = any("local_rank" in each.fields or {"reporter", "first"} <= each.fields.keys() for each in lines)
    return has_launcher or len(ranks) > len({host for host, _ in ranks})
