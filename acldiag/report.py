"""The result of a triage. Renderers see nothing else."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from msgspec import to_builtins

from acldiag.message import Frame
from acldiag.record import Record, iso

SCHEMA = 1


@dataclass
class Skipped:
    path: str
    reason: str
    may_hold_logs: bool = True
    """False for what is no log at all, such as a binary file or a FIFO in a folder."""


@dataclass
class Inputs:
    files: int = 0
    bytes: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    unrecognised: int = 0
    error_lines: int = 0
    ranks_read: int = 0
    ranks_expected: int | None = None

    @property
    def complete(self) -> bool:
        """Whether there were logs, and all of them were read."""
        return self.bytes > 0 and not any(entry.may_hold_logs for entry in self.skipped)


@dataclass
class Where:
    host: str | None = None
    rank: int | None = None
    pid: int | None = None
    thread: int | None = None
    device: int | None = None
    stream: int | None = None
    task: int | None = None
    kernel: str | None = None
    device_space: str | None = None
    pci: str | None = None
    time: datetime | None = None


@dataclass
class Evidence:
    file: str
    line: int
    text: str
    span: tuple[int, int] | None = None
    before: list[tuple[int, str]] = field(default_factory=list)
    after: list[tuple[int, str]] = field(default_factory=list)
    """Neighbouring lines with their numbers, read only for a format that shows them."""
    start: int = 0
    """Where in `text` the prefixes end."""
    is_whole: bool = False
    """It gives the reason, so no format may clip it."""

    @classmethod
    def of(cls, record: Record) -> "Evidence":
        return cls(record.file, record.line, record.text, record.span, start=record.start)


@dataclass
class Fallout:
    title: str
    codes: list[str]
    count: int
    ranks: list[int]
    because: str
    delay: float | None = None
    """Seconds after the cause, where one clock stamped both."""


@dataclass
class Knob:
    name: str
    ring: int | None
    current: int
    at_least: int
    enough: int | None = None


@dataclass
class Remedy:
    text: str
    knob: Knob | None = None

    def to_json(self) -> dict[str, Any]:
        return {"text": self.text} | ({"knob": asdict(self.knob)} if self.knob else {})


@dataclass
class Tensor:
    role: str
    """input, output, workspace, tiling, or argument where nothing tells an input from an output."""
    index: int
    dtype: str | None = None
    shape: list[int] | None = None
    name: str | None = None
    format: str | None = None
    size: int | None = None
    address: str | None = None
    nan: int | None = None
    inf: int | None = None
    min: int | None = None
    max: int | None = None
    flags: list[str] = field(default_factory=list)
    owner: int | None = None
    """The other device whose memory it is."""

    @property
    def label(self) -> str:
        return f"{self.role} {self.index}{f' ({self.name})' if self.name else ''}"

    @property
    def is_suspect(self) -> bool:
        """Its address alone could explain a fault."""
        return not {"changed", "null-address", "other-device", "refused-address"}.isdisjoint(self.flags)


@dataclass
class Incident:
    kind: str
    title: str
    action: str
    confidence: str
    because: str
    latest_run: bool = True
    runtime: str | None = None
    where: Where = field(default_factory=Where)
    codes: list[str] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    fallout: list[Fallout] = field(default_factory=list)
    remedies: list[Remedy] = field(default_factory=list)
    collect: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reason: str | None = None
    frames: list[Frame] = field(default_factory=list)
    operator: str | None = None
    tensors: list[Tensor] = field(default_factory=list)
    fingerprint: str = ""
    is_final: bool = True
    """False if a process that is still running might outlive it."""
    may_clear: bool = False
    """More lines in its log could show that one did."""

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in to_builtins(self).items() if name not in ("is_final", "may_clear")} | {
            "where": vars(self.where) | {"time": iso(self.where.time)},
            "evidence": [{"file": each.file, "line": each.line, "text": each.text} for each in self.evidence],
            "remedies": [remedy.to_json() for remedy in self.remedies],
        }


@dataclass
class Lane:
    """One process of the latest run, for the picture of the job."""

    rank: int | None
    host: str | None
    pid: int | None
    state: str
    """cause, fallout or quiet."""
    start: datetime | None = None
    end: datetime | None = None
    failed_at: datetime | None = None
    title: str | None = None
    waits_for: list[int] = field(default_factory=list)
    """Indexes into the report's lanes."""
    files: list[str] = field(default_factory=list)
    position: str | None = None
    """Its last step, and the collective that it is in or last finished."""


@dataclass
class ProcessEnd:
    host: str | None
    rank: int | None
    pid: int | None
    ending: str
    """finished, failed, killed or cut-off."""
    last_step: int | None


@dataclass
class Unmatched:
    """The first error line of a wording that no rule knows."""

    text: str
    count: int
    file: str
    line: int


@dataclass
class Difference:
    """A version or a setting in which the job is unlike its baseline."""

    name: str
    value: str
    baseline: str


@dataclass
class Report:
    inputs: Inputs
    codes: dict[str, int]
    incidents: list[Incident]
    lanes: list[Lane] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    """What the diagnosis rests on, with repeats folded."""
    code_names: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """What a "no fault" should not hide."""
    processes: list[ProcessEnd] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    ignored: int = 0
    """How many messages `--ignore` or a harmless rule silenced."""

    @property
    def cause(self) -> Incident | None:
        """The latest run's first cause."""
        return next((incident for incident in self.incidents if incident.latest_run), None)

    @property
    def exit_status(self) -> int:
        if self.cause:
            return 1
        return 0 if self.inputs.complete else 2

    def to_json(self) -> dict[str, Any]:
        skipped = [{"path": entry.path, "reason": entry.reason} for entry in self.inputs.skipped]
        return {
            "schema": SCHEMA,
            "inputs": asdict(self.inputs) | {"skipped": skipped},
            "codes": self.codes,
            "incidents": [incident.to_json() for incident in self.incidents],
            "notes": self.notes,
            "processes": to_builtins(self.processes),
            "unmatched": [asdict(wording) for wording in self.unmatched],
            "differences": [asdict(each) for each in self.differences],
        }
