"""Loads and validates `grammars/` and `tables/`, ours and the user's alike."""

from collections.abc import Container, Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from acldiag.knowledge.advice import AdviceTables
from acldiag.knowledge.codes import CodeTables
from acldiag.knowledge.files import RuleFiles
from acldiag.memo import once

if TYPE_CHECKING:
    from acldiag.knowledge.grammar import Grammar
    from acldiag.knowledge.kinds import Kinds
    from acldiag.knowledge.signatures import Signatures


class Knowledge:
    """Each part loads when it is first needed."""

    def __init__(self, folders: tuple[Path, ...] = (), without: Container[Path] = ()) -> None:
        self.folders = folders
        self.files = RuleFiles(folders)
        self.files.user = [(area, file) for area, file in self.files.user if file not in without]
        self.codes = CodeTables(self.files)
        self.advice = AdviceTables(self.files, self.codes)

    @once
    def kinds(self) -> "Kinds":
        from acldiag.knowledge.kinds import Kinds

        return Kinds(self.files)

    @once
    def signatures(self) -> "Signatures":
        from acldiag.knowledge.signatures import Signatures

        return Signatures(self.files)

    @once
    def grammar(self) -> "Grammar":
        from acldiag.knowledge.grammar import Grammar

        return Grammar(self.files, self.codes, self.signatures)


def load(rules: Iterable[str | PathLike[str]] = ()) -> Knowledge:
    """Our knowledge plus the user's folders. A bad entry of theirs fails now, not in the middle of a scan."""
    folders = tuple(Path(folder) for folder in ([rules] if isinstance(rules, str | PathLike) else rules))
    if not folders:
        return _built_in()
    from acldiag.knowledge.check import validate

    knowledge = Knowledge(folders)
    validate(knowledge)
    return knowledge


@cache
def _built_in() -> Knowledge:
    return Knowledge()
