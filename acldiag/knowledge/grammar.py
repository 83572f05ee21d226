"""The shapes of log lines: envelopes around a message, the message itself, and where one line holds several."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, field, structs

from acldiag.knowledge.codes import CodeTables
from acldiag.knowledge.entries import NO_TEXTS, Condition, Entry, Schema, SomeTexts, Texts, decode
from acldiag.knowledge.files import RuleFiles
from acldiag.knowledge.holes import PLAIN, HoleType, code_types
from acldiag.knowledge.notation import SHORTEST_ANCHOR, NotationError, Template, TypeOf
from acldiag.knowledge.sieve import Sieve
from acldiag.knowledge.signatures import Signatures, holds
from acldiag.knowledge.vocabulary import vocabulary
from acldiag.memo import once
from acldiag.message import Handling

FILES = "grammars/*.toml"
REASON_FILES = "grammars/reasons/*.toml"

Structure = Literal["traceback", "stack", "thread", "block", "diagnostic", "test"]
R = TypeVar("R", bound="Rule")


class Templates(tuple[Template, ...]):
    """Written like `Texts`."""


class SomeTemplates(Templates):
    """Not empty."""


NO_TEMPLATES = Templates()


class Rule(Schema, frozen=True, kw_only=True):
    """Templates with the examples that test them."""

    entry: Entry = field(name="[entry]")
    templates: SomeTemplates
    examples: Annotated[list[str | dict[str, Any]], Meta(min_length=1)]
    set: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def load(cls: type[R], entry: Entry, type_of: TypeOf) -> R:
        def hook(kind: type, value: Any) -> Any:
            if kind is Entry:
                return entry
            if not issubclass(kind, Templates):
                return decode(kind, value)
            texts = decode(SomeTexts if kind is SomeTemplates else Texts, value)
            return kind([Template(text, type_of) for text in texts])

        return entry.load(cls, hook, entry=entry)

    def matches(self, text: str) -> bool:
        lowered = text.lower()
        return any(template.find(text, lowered) for template in self.templates)

    def all_templates(self) -> Iterator[Template]:
        for value in structs.astuple(self):
            if isinstance(value, Templates):
                yield from value

    def compile(self) -> None:
        try:
            for template in self.all_templates():
                template.compile()
        except NotationError as error:
            raise self.entry.error(str(error)) from None


class Envelope(Rule, frozen=True, kw_only=True):
    then: Templates = NO_TEMPLATES
    last: bool = False
    transport: bool = False


class Break(Rule, frozen=True, kw_only=True):
    after: bool = False


class Shape(Rule, frozen=True, kw_only=True):
    requires: Templates = NO_TEMPLATES
    extras: Templates = NO_TEMPLATES
    unless: Templates = NO_TEMPLATES
    when: Condition = field(default_factory=Condition)
    given_anchors: Texts = field(name="anchors", default=NO_TEXTS)
    signature: str | None = None
    codes: Texts = NO_TEXTS
    counterexamples: Texts = NO_TEXTS
    distinct: Texts = NO_TEXTS
    quiet: bool = False
    masks: bool = False
    fallback: Literal["no-code", "no-shape"] | None = None
    locates: int = 0
    part_of: str | None = None
    opens: bool = False
    closes: bool = False
    per_thread: bool = False
    belongs: Literal["previous", "next", "elsewhere"] = "previous"
    begins: Structure | None = None
    handling: Handling | None = None
    ends_launch: bool = False

    def __post_init__(self) -> None:
        for anchor in self.given_anchors:
            if len(anchor.encode()) < SHORTEST_ANCHOR:
                raise ValueError(f"'anchors': an anchor is at least {SHORTEST_ANCHOR} bytes long")

    def anchors(self, template: Template) -> tuple[str, ...]:
        try:
            return tuple(map(str.lower, self.given_anchors)) or template.anchors()
        except NotationError as error:
            raise self.entry.error(str(error)) from None


class Aside(Rule, frozen=True, kw_only=True):
    unless: Templates = NO_TEMPLATES

    def matches(self, text: str) -> bool:
        return super().matches(text) and not any(template.find(text) for template in self.unless)


class Fact(Aside, frozen=True, kw_only=True):
    """What any decoded line or file name tells of the whole job."""

    def values(self, text: str, lowered: str) -> dict[str, Any]:
        found = next(filter(None, (template.find(text, lowered) for template in self.templates)), None)
        if found is None or any(template.find(text, lowered) for template in self.unless):
            return {}
        return {self.id: True} | self.set | found.fields


class ReasonRule(Rule, frozen=True, kw_only=True):
    """Reads the words of an error whose shape says only that it is one, such as an exception's."""

    signature: str
    codes: Texts = NO_TEXTS
    """It reads the lines that state one of these, in place of the vague ones."""
    head: str | None = None
    """It reads only the lines of this logger, since other programs may use the same words."""
    unless: Templates = NO_TEMPLATES
    extras: Templates = NO_TEMPLATES
    frames: Templates = NO_TEMPLATES
    when: Condition = field(default_factory=Condition)
    counterexamples: Texts = NO_TEXTS

    def values(self, text: str, lowered: str, places: str) -> dict[str, Any] | None:
        found = next(filter(None, (template.find(text, lowered) for template in self.templates)), None)
        if found is None or any(template.find(text, lowered) for template in self.unless):
            return None
        if self.frames and not any(template.find(places) for template in self.frames):
            return None
        if not holds(self.when, found.fields):
            return None
        extras = filter(None, (template.find(text, lowered) for template in reversed(self.extras)))
        return {name: value for extra in extras for name, value in extra.fields.items()} | self.set | found.fields


class FrameRule(Rule, frozen=True, kw_only=True):
    """Matched against `FILE, in FUNCTION`."""

    means: Literal["library", "entry", "ignored", "thread", "waits", "bystander", "helper"]


class Grammar:
    def __init__(self, files: RuleFiles, tables: CodeTables, signatures: Signatures) -> None:
        self._files, self._tables, self._signatures = files, tables, signatures
        self._types = PLAIN | code_types(tables)
        self._vocabularies = {entry.id: entry for entry in files.entries("vocabulary", FILES)}
        self.shapes = self._load(Shape, files, "shape")
        self.envelopes = self._load(Envelope, files, "envelope")
        self.breaks = self._load(Break, files, "break")
        self.paths = self._load(Rule, files, "path")
        self.frames = self._load(FrameRule, files, "frame")
        self.asides = self._load(Aside, files, "aside")
        self.columns: dict[str, str] = {}
        """Maps each spelling of an exception record's key to its field."""
        for entry in files.entries("columns", FILES):
            for name, spellings in entry.data.items():
                try:
                    self.columns |= dict.fromkeys(decode(Texts, spellings), name)
                except TypeError as error:
                    raise entry.error(f"'{name}': {error}") from None
        self._check_signatures(self.shapes.values())

    @once
    def facts(self) -> list[Fact]:
        return list(self._load(Fact, self._files, "fact").values())

    def facts_in(self, text: str) -> dict[str, Any]:
        facts = self._fact_sieve.rules_for(lowered := text.lower())
        return {name: value for fact in facts for name, value in fact.values(text, lowered).items()}

    @once
    def _fact_sieve(self) -> Sieve[Fact]:
        return Sieve(self.facts)

    @once
    def reason_sieve(self) -> Sieve[ReasonRule]:
        return Sieve(self.reasons)

    @once
    def reasons(self) -> list[ReasonRule]:
        """The user's first; then ours, file by file."""
        theirs = {file for _, file in self._files.user}
        entries = {entry.id: entry for entry in self._files.entries("reason", REASON_FILES)}
        rules = [ReasonRule.load(entry, self.type_of) for entry in entries.values()]
        self._check_signatures(rules)
        return sorted(rules, key=lambda rule: rule.entry.file not in theirs)

    def _check_signatures(self, rules: Iterable[Shape | ReasonRule]) -> None:
        for rule in rules:
            if rule.signature and rule.signature not in self._signatures:
                raise rule.entry.error(f"no table has the signature '{rule.signature}'")

    def _load(self, rule: type[R], files: RuleFiles, section: str) -> dict[str, R]:
        return {entry.id: rule.load(entry, self.type_of) for entry in files.entries(section, FILES)}

    def type_of(self, name: str) -> HoleType:
        if name not in self._types:
            if name not in self._vocabularies:
                known = ", ".join(sorted({*self._types, *self._vocabularies}))
                raise NotationError(f"unknown hole type '{name}'; the types are {known}")
            self._types[name] = vocabulary(self._vocabularies[name], self._tables)
        return self._types[name]

    def rules(self) -> list[Rule]:
        sections = (self.envelopes, self.breaks, self.paths, self.frames, self.asides, self.shapes)
        return [*(rule for section in sections for rule in section.values()), *self.facts, *self.reasons]
