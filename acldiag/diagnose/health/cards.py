"""Which card a health line speaks of, and which processes ran on it. Each source numbers the cards in its own way."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from enum import IntEnum
from posixpath import commonprefix, dirname
from typing import NamedTuple

from acldiag.decode.envelopes import Envelopes
from acldiag.job.process import Process, is_device_side, may_be_one_host, number
from acldiag.job.writers import site_of
from acldiag.memo import once
from acldiag.record import Record

# A 910 server in SMP mode runs one system on four chips, and names it after the first or the last.
CHIPS_OF_A_SYSTEM = 4
_NO_NAMES = ("localhost", "(none)")


class Fit(IntEnum):
    OTHER = 0
    MAYBE = 1
    SAME = 2


class Host(NamedTuple):
    site: str
    folder: str | None
    """Its name in the path."""
    name: str | None
    """Its name in the lines."""

    def may_be(self, other: "Host") -> bool:
        return may_be_one_host(self.folder, other.folder) and may_be_one_host(self.name, other.name)

    def nearness(self, other: "Host") -> tuple[bool, int]:
        is_named_alike = bool({self.folder, self.name} & {other.folder, other.name} - {None})
        return is_named_alike, len(commonprefix([self.folders, other.folders]))

    @property
    def folders(self) -> list[str]:
        return list(filter(None, self.site.split("/")))


class Card(NamedTuple):
    host: Host
    ids: frozenset[int]
    """The physical ids that it may have; none if the line does not tell."""

    @property
    def id(self) -> int | None:
        return min(self.ids) if len(self.ids) == 1 else None

    def may_be(self, other: "Card") -> bool:
        return (not self.ids or not other.ids or bool(self.ids & other.ids)) and self.host.may_be(other.host)


class Cards:
    def __init__(self, records: list[Record], files: list[str], envelopes: Envelopes) -> None:
        self._files, self._envelopes = files, envelopes
        self._physical: dict[Host, dict[int, int]] = defaultdict(dict)
        self._with_two_chips = {record.file for record in records if record.fields.get("chip")}
        self._with_more_chips = {self.system_of(record) for record in records if record.fields.get("local_device")}
        self._hosts: dict[str, set[Host]] = defaultdict(set)
        self._shapes: dict[Host, set[str]] = defaultdict(set)
        for record in records:
            host = _host_of(record)
            self._hosts[record.shape].add(host)
            self._shapes[host].add(record.shape)
            physical, logical = number(record, "physical"), number(record, "logical")
            if physical is not None and logical is not None:
                self._physical[host][logical] = physical
        self._numberings: dict[Host, dict[int, int]] = {}

    @staticmethod
    def system_of(record: Record) -> Hashable:
        """The device OS that wrote it."""
        return _system(record.file, number(record, "device_os"))

    def of(self, record: Record) -> Card:
        host = _host_of(record)
        return Card(host, frozenset(self._ids(record, host)))

    def numbering(self, host: Host) -> dict[int, int]:
        """From the host's logical ids to the physical ones, where its black box lists them."""
        if host not in self._numberings:
            near = _nearest(host, self._physical)
            self._numberings[host] = self._physical[near[0]] if len(near) == 1 else {}
        return self._numberings[host]

    def peers(self, host: Host) -> set[Host]:
        """Those for which the input has the same kind of health log."""
        return set().union(*(self._hosts[shape] for shape in self._shapes[host]))

    def _ids(self, record: Record, host: Host) -> Iterable[int]:
        physical, logical, card = (number(record, name) for name in ("physical", "logical", "card"))
        if physical is not None:
            return [physical]
        if logical is not None:
            return [self.numbering(host).get(logical, logical)]
        if card is not None:
            return [2 * card + (number(record, "chip") or 0) if record.file in self._with_two_chips else card]
        if record.device is not None:
            return [record.device]
        return self._ids_in_system(record)

    def _ids_in_system(self, record: Record) -> Iterable[int]:
        master, local = number(record, "device_os"), number(record, "local_device")
        if master is None:
            return [] if not local else range(local, 2 * CHIPS_OF_A_SYSTEM, CHIPS_OF_A_SYSTEM) or [local]
        chips = sorted(self._chips.get(self.system_of(record), ()))
        if len(chips) > 1 and master in chips and (local or 0) < len(chips):
            return chips if local is None else [chips[local]]
        if local == master or self.system_of(record) not in self._with_more_chips:
            return [master]
        first = master - master % CHIPS_OF_A_SYSTEM if (master + 1) % CHIPS_OF_A_SYSTEM == 0 else master
        return [] if local is None else [local if local >= CHIPS_OF_A_SYSTEM else first + local]

    @once
    def _chips(self) -> dict[Hashable, set[int]]:
        """A system's folder holds one for each of its chips."""
        chips: dict[Hashable, set[int]] = defaultdict(set)
        for file in {dirname(file): file for file in self._files}.values():
            fields = self._envelopes.of_path(file)
            if "device_os" in fields and "path_device" in fields:
                chips[_system(file, fields["device_os"])].add(fields["path_device"])
        return chips


class Seats:
    """Where the processes of one run sat."""

    def __init__(self, run: list[Process], cards: Cards) -> None:
        self._cards = cards
        self._on_host: dict[Host, list[Process]] = defaultdict(list)
        for process in run:
            folder = next(map(str, process.values("path_host")), None)
            name = next(filter(None, map(_name_in, process.records)), None)
            self._on_host[Host(process.site, folder, name)].append(process)
        self._host_fits: dict[Host, dict[Host, Fit]] = {}
        self._fits: dict[Card, dict[Process, Fit]] = {}
        self._with_ranks = {host for host, found in self._on_host.items() if any(map(_is_rank, found))}
        self.has_hosts = len({host.folder or host.site for host in self._with_ranks}) > 1

    def on(self, card: Card) -> dict[Process, Fit]:
        """Every process on its host, or possibly so, with whether it used that card."""
        if card not in self._fits:
            self._fits[card] = {
                process: min(fit, self._device_fit(card, process, host))
                for host, fit in self._hosts_of(card.host).items()
                for process in self._on_host[host]
            }
        return self._fits[card]

    def logical(self, card: Card) -> int | None:
        logical = {physical: logical for logical, physical in self._cards.numbering(card.host).items()}
        return None if card.id is None else logical.get(card.id, card.id)

    def _hosts_of(self, own: Host) -> dict[Host, Fit]:
        """The names decide, and then the folders: each side belongs with the nearest of the other."""
        if own not in self._host_fits:
            nearest, peers = _nearest(own, self._with_ranks), self._cards.peers(own)
            # Output and kernel logs may lie anywhere, and so may plogs whose folder says nothing.
            others = [
                host
                for host in self._on_host
                if host.may_be(own)
                and (host not in self._with_ranks or host.folders == own.folders[: len(host.folders)])
            ]
            fits = self._host_fits[own] = {}
            for host in (*nearest, *others):
                if own in (rivals := _nearest(host, peers)):
                    is_only_job = nearest == [host] or not self.has_hosts or own.nearness(host)[0]
                    is_only_log = len({(each.folder or each.site) for each in rivals}) == 1
                    fits[host] = Fit.SAME if is_only_job and is_only_log else Fit.MAYBE
        return self._host_fits[own]

    def _device_fit(self, card: Card, process: Process, host: Host) -> Fit:
        ids = self._physical_ids(process, host)
        if not ids or not card.ids:
            return Fit.MAYBE
        return Fit.OTHER if not ids & card.ids else Fit.SAME if card.id is not None else Fit.MAYBE

    def _physical_ids(self, process: Process, host: Host) -> set[int]:
        """A container numbers its cards from 0, so the process's own word counts most."""
        if stated := process.values("physical_device"):
            return set(stated)
        failed = [each.record for each in process.findings if each.strength and each.record.device is not None]
        devices = {each.device for each in failed if each.fields.get("device_space") == "driver"}
        numbering = self._cards.numbering(host)
        ids = {numbering.get(device, device) for device in devices or [process.device()[0]] if device is not None}
        for record in process.records:
            if (chip := number(record, "chip")) is not None and "health" not in record.fields:
                die = number(record, "die") or 0
                # A chip's position is its id, or half of it where each chip has two dies.
                positions = {2 * chip + die} | (set() if die else {chip})
                return ids if ids & positions else ids | positions
        return ids


def is_of_job(process: Process) -> bool:
    """An export also holds the device's side of past jobs, and tools' output."""
    lines = (*process.records, *process.edges)
    is_hosted = any(not is_device_side(each) and "health" not in each.fields for each in lines)
    return not process.is_system and (is_hosted or bool(process.steps))


def _is_rank(process: Process) -> bool:
    return is_of_job(process) and process.has_cann_log()


def _nearest(own: Host, hosts: Iterable[Host]) -> list[Host]:
    nearness = {host: own.nearness(host) for host in hosts if own.may_be(host)}
    best = max(nearness.values(), default=None)
    return [host for host, each in nearness.items() if each == best]


def _host_of(record: Record) -> Host:
    folder = record.fields.get("path_host")
    return Host(site_of(record.file, folder), folder, _name_in(record))


def _name_in(record: Record) -> str | None:
    return None if record.host in _NO_NAMES else record.host


def _system(file: str, master: int | None) -> Hashable:
    return dirname(file) if master is None else (file.partition(f"dev-os-{master}/")[0], master)
