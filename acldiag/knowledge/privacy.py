"""The forms and the word lists by which private values are known. They are ours alone: `--rules` adds none."""

import re
from functools import cache
from typing import Any

import rtoml
from msgspec import Struct, convert

from acldiag.knowledge.files import HOME
from acldiag.memo import ZEROED

SECRETS, PERSONAL, WORDS = "privacy/secrets.toml", "privacy/personal.toml", "privacy/words.toml"
# Forms and words see a line with every digit made 0, so that one look serves all the lines that differ in numbers.


class Form(Struct, forbid_unknown_fields=True, frozen=True):
    """The head of grammars/privacy/secrets.toml explains the keys."""

    patterns: tuple[str, ...]
    examples: tuple[str, ...]
    hints: tuple[str, ...] = ()
    at_hint: bool = False
    judge: str = "always"
    then: str | None = None
    most_lines: int = 1
    counterexamples: tuple[str, ...] = ()


@cache
def forms(file: str) -> dict[str, Form]:
    data = _read(file)
    pieces: dict[str, str] = {}

    def expanded(pattern: str) -> str:
        return re.sub(r"<<([\w-]+)>>", lambda found: pieces[found[1]], pattern)

    for name, piece in (words() | data["piece"]).items():
        pieces[name] = f"(?:{expanded(piece) if name in data['piece'] else '|'.join(piece.split())})"
    for form in data["form"].values():
        form["patterns"] = list(map(expanded, form["patterns"]))
        form["then"] = form.get("then") and expanded(form["then"])
    return convert(data["form"], dict[str, Form])


@cache
def words() -> dict[str, str]:
    return convert(_read(WORDS)["words"], dict[str, str])


@cache
def word_set(*names: str) -> frozenset[bytes]:
    return frozenset(" ".join(words()[name] for name in names).encode().translate(ZEROED).split())


def _read(file: str) -> dict[str, Any]:
    return rtoml.loads((HOME / "grammars" / file).read_text(encoding="utf-8"))
