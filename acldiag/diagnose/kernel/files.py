"""Finds a fault's dump and its kernel's .json among the inputs. They are often moved, and ranks write alike ones."""

import re
from itertools import takewhile

from acldiag.decode.arguments import Argument
from acldiag.decode.dumps import tensors
from acldiag.diagnose.kernel.fault import Fault
from acldiag.findings.kernel_dumps import are_one_moment
from acldiag.job.assembly import Job
from acldiag.job.process import task_of
from acldiag.memo import once
from acldiag.record import Record

_MIXED = re.compile(r"_mix_ai[cv]$")
_PACKED = re.compile(r"\.(?:gz|xz|bz2|zst|lzma)$")


class Files:
    def __init__(self, job: Job) -> None:
        self._job = job

    @once
    def _dumps(self) -> list[Record]:
        return [record for record in self._job.records if "dumped_tensors" in record.fields]

    @once
    def _declarations(self) -> dict[str, Record]:
        return {name: record for record in self._job.records for name in record.fields.get("declares", ())}

    def declaration(self, kernel: str) -> Record | None:
        """A kernel's name is its file's, then the tiling key or `__kernel0`, then the core of a mixed kernel."""
        name = _MIXED.sub("", kernel)
        names = (name, name.removesuffix("__kernel0"), re.sub(r"_\d+$", "", name))
        return next(filter(None, map(self._declarations.get, names)), None)

    def declaration_beside(self, dump: Record) -> Record | None:
        """A dump does not name its kernel, but the dumper copies the .json to the same folder."""
        beside = {each for each in self._declarations.values() if _parts(each)[:-1] == _parts(dump)[:-1]}
        return beside.pop() if len(beside) == 1 else None

    def dump(self, fault: Fault, logged: list[Argument]) -> Record | None:
        """None rather than another rank's."""
        if fault.lead in self._dumps:
            return fault.lead
        announced = str(fault.first("dump_file").get("dump_file", "")).split("/")
        named = [each for each in self._dumps if _parts(each)[-1] == announced[-1]]
        candidates = named or [each for each in self._dumps if self._may_be_of(fault, each, announced[-1], logged)]
        device = announced[-2] if announced[1:] and announced[-2].isdigit() else None
        candidates = [each for each in candidates if None in (device, each.device) or str(each.device) == device]

        def nearness(dump: Record) -> tuple[int, bool]:
            pairs = zip(_parts(dump)[:-1], fault.lead.file.split("/"), strict=False)
            shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
            return shared, dump.device is not None and (device is not None or dump.device == fault.where.device)

        best = max(map(nearness, candidates), default=None)
        nearest = [each for each in candidates if nearness(each) == best]
        # The files of one task's cores share a folder.
        return nearest[0] if len({tuple(_parts(each)[:-1]) for each in nearest}) == 1 else None

    def _may_be_of(self, fault: Fault, dump: Record, announced: str, logged: list[Argument]) -> bool:
        """For one that the log does not name, or that was renamed."""
        if (announced and dump.time) or task_of(dump) not in (None, fault.task):
            return False
        if not are_one_moment(dump.time, fault.where.time):
            return False
        ours, theirs = ({each.address for each in side} - {None} for side in (logged, tensors.arguments_of(dump)))
        if ours and theirs:
            return ours <= theirs
        ours, theirs = ({each.size for each in side} - {None, 0} for side in (logged, tensors.arguments_of(dump)))
        return task_of(dump) is not None or (len(theirs) > 1 and theirs <= ours)


def _parts(record: Record) -> list[str]:
    return _PACKED.sub("", record.file).split("/")


def is_mixed(kernel: str) -> bool:
    """It runs on cube and vector cores at once."""
    return _MIXED.search(kernel) is not None


def object_name(kernel: str) -> str:
    """As GE copies it, or else as the dumper saves it."""
    if kernel.endswith("__kernel0"):
        return f"{kernel.removesuffix('__kernel0')}.o"
    return f"{_MIXED.sub('', kernel)}_host.o"
