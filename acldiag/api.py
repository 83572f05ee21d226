"""parse and triage, for Python callers and the command line alike."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module

from acldiag.decode import decoder_for
from acldiag.errors import AcldiagError
from acldiag.knowledge import Knowledge, load
from acldiag.record import UNRECOGNISED, Record
from acldiag.report import Report, Skipped
from acldiag.request import Path, Paths, Request, Time, names_of
from acldiag.scan.inputs import records_in
from acldiag.scan.pool import Progress, scan
from acldiag.scan.summary import Summary
from acldiag.sources.walk import cann_log_folder, walk

PARTS_READ_AHEAD, LINES_READ_AHEAD = 3, 50


def triage(
    *paths: Paths,
    runtime: str | None = None,
    since: Time = None,
    until: Time = None,
    jobs: int | None = None,
    rules: Iterable[Path] = (),
    ignore: Iterable[str] = (),
    baseline: Paths = (),
    progress: Progress | None = None,
    redact: bool = True,
) -> Report:
    """Diagnoses files, folders and archives; with no path, CANN's log folder.

    Secrets in the report are masked, unless `redact` is false.
    `progress` gets the bytes done and the total. Raises AcldiagError if a path, a rule or an option is wrong.
    """
    from acldiag.privacy import masked

    request = Request.of(rules, runtime, since, until, ignore, baseline)
    report = report_on(names_of(paths) if paths else [str(cann_log_folder())], request, jobs, progress)
    return masked(report) if redact else report


def report_on(names: Sequence[str], request: Request, jobs: int | None, progress: Progress | None) -> Report:
    ahead = _ReadAhead(request.knowledge)
    return request.diagnose(scan(names, request.knowledge, request.window, jobs, progress, meanwhile=ahead))


class _ReadAhead:
    """Loads and compiles what the answer will need during a long scan, and not after it."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._parts = knowledge, 0

    def get_ready(self) -> None:
        import_module("acldiag.diagnose")

    def look_at(self, part: Summary) -> None:
        from acldiag.privacy import masked

        for code in part.codes():
            self._knowledge.advice.get(code)
        if part.folds() and self._parts < PARTS_READ_AHEAD:
            self._parts += 1
            text = masked("\n".join(fold.records[0].text for fold in part.folds()[:LINES_READ_AHEAD]))
            self._knowledge.grammar.facts_in(text)


def parse(
    *paths: Paths,
    unmatched: bool = False,
    rules: Iterable[Path] = (),
    on_skipped: Callable[[Skipped], None] | None = None,
) -> Iterator[Record]:
    """Yields each decoded record as it is read; with `unmatched`, the error lines that nothing recognised instead.

    What cannot be read goes to `on_skipped`, or else becomes a warning. Empty input raises AcldiagError.
    """
    decoder, names = decoder_for(load(rules)), names_of(paths)
    skipped: list[Skipped] = []
    sources = walk(names, skipped)

    def records() -> Iterator[Record]:
        sizes: list[int] = []
        for source in sources:
            found = records_in(source, decoder, skipped, sizes.append)
            yield from (record for record in found if (record.shape == UNRECOGNISED) == unmatched)
            sizes[:] = [sum(sizes)]
        for entry in skipped:
            (on_skipped or _warn)(entry)
        if not any(sizes):
            raise AcldiagError(f"{', '.join(names) or 'no path'}: no log text to read")

    return records()


def _warn(entry: Skipped) -> None:
    warnings.warn(f"{entry.path}: {entry.reason}", stacklevel=3)
