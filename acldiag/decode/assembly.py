"""Makes a record of the fields that a line's path, envelopes and shapes gave."""

from datetime import date, datetime
from typing import Any

from acldiag.record import Record

# What ACL's getters return for "none", and the ways in which programs print it.
NO_ID = (0xFFFFFFFF, -1)
HIGHEST_DEVICE = 1023
_LOCAL_RANKS = ("group_rank", "worker_rank")
_IDS = frozenset(("prefix_rank", "rank", "path_rank", "pid", "thread", "device", "user_device", "stream", "task"))


def assemble(record: Record, fields: dict[str, Any]) -> Record:
    """Moves the well-known fields to the record's own attributes. `fields` is consumed."""
    for name in _IDS.intersection(fields):
        if fields[name] in NO_ID or type(fields[name]) is not int:
            del fields[name]
    fields.pop("quiet", None)
    _place(record, fields)
    pop = fields.pop
    record.thread, record.stream, record.task = pop("thread", None), pop("stream", None), pop("task", None)
    kernel = str(pop("kernel", "")).rstrip(".")
    record.kernel = kernel if kernel.lower() not in ("", "none", "operator", "not") else None
    time, printed = pop("time", None), pop("printed", None)
    record.stamp = time if isinstance(time, datetime) else printed if isinstance(printed, datetime) else None
    if printed and not time:
        fields.setdefault("clock", "print")
    record.fields = {name: value.isoformat() if isinstance(value, date) else value for name, value in fields.items()}
    return record


def _device(number: int | None) -> int | None:
    """NCCL prints an uninitialised number until CUDA is up."""
    return number if number is not None and 0 <= number <= HIGHEST_DEVICE else None


def _place(record: Record, fields: dict[str, Any]) -> None:
    host = fields.pop("host", None)
    record.host = None if host is None else str(host)
    if "host_pid" in fields and "pid" in fields:
        fields["device_pid"] = fields.pop("pid")
    own_pid = fields.pop("host_pid", None) or fields.pop("pid", None) or fields.get("path_pid")
    fields.pop("path_pid", None)
    record.pid = own_pid or fields.get("prefix_pid")
    if record.pid and not own_pid:
        fields["pid_is_prefix"] = True

    record.rank = fields.get("prefix_rank", fields.get("rank", fields.get("path_rank")))
    if "path_rank" in fields and not fields.keys() & {"prefix_rank", "rank"}:
        fields["rank_is_path"] = True
    if record.rank is None and not fields.keys().isdisjoint(_LOCAL_RANKS):
        record.rank = next((fields[name] for name in _LOCAL_RANKS if isinstance(fields.get(name), int)), None)
        if record.rank is not None:
            fields["rank_is_local"] = True
    fields.pop("rank", None)

    # A device log's lines count devices within the device's own system; its folder has the host's number.
    driver_device, user_device = _device(fields.pop("device", None)), _device(fields.pop("user_device", None))
    driver_device = fields.pop("path_device", driver_device)
    record.device = user_device if driver_device is None else driver_device
    if record.device is not None:
        fields["device_space"] = "user" if driver_device is None else "driver"
