"""Judges the values that the forms of grammars/privacy/personal.toml point at."""

import ipaddress
import re
from collections.abc import Iterator
from functools import lru_cache

from acldiag.knowledge.privacy import word_set
from acldiag.memo import ZEROED
from acldiag.privacy.finder import Find, Judge, groups
from acldiag.privacy.looks import is_hex, words_of
from acldiag.privacy.secrets import SECRET, SETTING
from acldiag.privacy.values import values_at

# The order is that of precedence, where one value is of two kinds.
ADDRESS, HOST, DOMAIN, USER, FOLDER = NAMES = ("address", "host", "domain", "user", "folder")
TEXT = "text"
KINDS = (SECRET, *NAMES, SETTING, TEXT)
VERSION_OR_ADDRESS = "version-or-address"
DEEPEST_FOLDER = 8

# A traceback quotes source lines, where a variable stands in the value's place.
_CODE = re.compile(
    rb"(?<==)(?:(?:self|args|cfg|config|opts?|os|socket)\.|(?:[a-z]{1,20}_){0,3}(?:host|hostname|user|username)[,)])"
)
_VERSION_BEFORE = re.compile(
    rb"(?i)(?:(?:version|\bver|\.so|==|cann|toolkit|firmware|\bcu[a-z]{2,7}|\bv)[\W_]{0,4}|-cu\d\d +)$"
)
_VERSION_AFTER = re.compile(rb"(?i)\.\d|[.+-]?(?:rc|dev|post|alpha|beta|b|cu)\d|\.dist-info|-py\d|-cp\d")
_IPV6_OR_MAC = re.compile(
    rb"(?i)(?:(?<![a-z0-9])|(?<=\\[nrt]))[0f][0-9a-f]{3}(?::[0-9a-f]{0,4}){1,6}:[0-9a-f]{1,4}(?![^\W_])"
    rb"|(?<!\w)(?<!\b[0-9a-f]{2}:)[0-9a-f]{2}(?::[0-9a-f]{2}){5}(?!\w|:[0-9a-f])"
)
_ENVIRONMENT = re.compile(rb"/envs/([^/]+)/")
_LEADING_WORD = re.compile(rb"([a-z]+)[-_](?=.)")
_SENTENCE = re.compile(rb" [a-z]+ [a-z]")
_FILE_NAME = re.compile(rb".*\.[A-Za-z]\w{0,10}(?:\.\d+)*\.?")
_END_OF_TEXT = re.compile(rb"""["'](?=[,;] ?["']?\w[\w ]{0,30}["']?[:=]|[\]})]*[,.]?\s*$|[\]})]+[,\]})])""")


def is_name(value: bytes) -> bool:
    return bool(value) and value.lower() not in word_set("no-names")


def is_address(kind: str, value: bytes) -> bool:
    """Forms see no digits, so this is asked of each value. Loopback and netmasks are nobody's."""
    if value.count(b":") == 5 and len(value) == 17 and b"::" not in value:
        return True
    try:
        address = ipaddress.ip_address(value.decode())
    except ValueError:
        return False
    if address.version == 6:
        return value[:1] in b"023fF" and not address.is_loopback
    first, second = address.packed[:2]
    is_private = (first, second) == (192, 168) or (first == 172 and 16 <= second < 32)
    return is_private or (kind == ADDRESS and first not in (0, 127, 255))


def _is_public(domain: bytes) -> bool:
    labels = domain.lower().split(b".")
    return not word_set("public-domains").isdisjoint((labels[-1], b".".join(labels[-2:])))


def _names(match: re.Match[bytes]) -> Iterator[Find]:
    line, finds = match.string, list(groups(match))
    if not any(_CODE.match(line, find.start) for find in finds):
        for find in finds:
            value = line[find.start : find.end]
            is_prose = value.lower() in word_set("common-folders", "prose") and _SENTENCE.match(line, find.end)
            if is_name(value) and not (is_prose or (find.kind == DOMAIN and _is_public(value))):
                yield find


def _unless_public(match: re.Match[bytes]) -> Iterator[Find]:
    if not _is_public(b".".join(filter(None, match.group(HOST, DOMAIN)))):
        yield from _names(match)


def _if_numbered(match: re.Match[bytes]) -> Iterator[Find]:
    """Tells a machine from a word, or from a Python module."""
    if re.search(rb"[\d-]", match[HOST]) and b"_" not in match[HOST]:
        yield from _unless_public(match)


def _unless_a_project(match: re.Match[bytes]) -> Iterator[Find]:
    """Most addresses at a public forge are those of the software's own pages."""
    if word_set("projects", "software-folders", "model-families").isdisjoint(words_of(match[USER])):
        yield from _names(match)


def _ipv4(match: re.Match[bytes]) -> Iterator[Find]:
    line, (start, end) = match.string, match.span(ADDRESS)
    is_version = _VERSION_BEFORE.search(line[max(0, start - 20) : start]) or _VERSION_AFTER.match(line, end)
    yield Find(VERSION_OR_ADDRESS if is_version else ADDRESS, start, end)


def _ipv6_and_mac(match: re.Match[bytes]) -> Iterator[Find]:
    """The form is only a sign of one, which is much quicker to look for."""
    near = _IPV6_OR_MAC.finditer(match.string, max(0, match.start() - 40), match.end() + 50)
    return (Find(ADDRESS, *found.span()) for found in near if found.start() <= match.start() < found.end())


def _folders(match: re.Match[bytes]) -> Iterator[Find]:
    start = match.start("path")
    return (Find(FOLDER, start + left, start + right) for left, right in _own_folders(match["path"]))


@lru_cache(maxsize=8192)
def _own_folders(path: bytes) -> list[tuple[int, int]]:
    """Sites keep their users anywhere, so a path's first folders go unless they are known to be nobody's."""
    steps, spans = list(re.finditer(rb"[^/\\]+", path)), []
    if steps[0][0] in word_set("system-roots") and word_set("open-folders").isdisjoint(each[0] for each in steps[1:2]):
        return []
    for step in steps[:DEEPEST_FOLDER]:
        name = step[0].rstrip(b".")
        is_file = step is steps[-1] and _FILE_NAME.fullmatch(name)
        if is_file or name.startswith(b".") or name.lower() in word_set("software-folders"):
            break
        if not (_is_common_folder(name) or name in word_set("system-roots")):
            spans.append((step.start() + _common_prefix(name), step.start() + len(name)))
            if b"/home" in path[: step.start()] or b"/users/" in path[: step.start()].lower():
                break
    # People name environments after themselves.
    if (environment := _ENVIRONMENT.search(path)) and not _is_software(environment[1]):
        spans.append(environment.span(1))
    return spans


def _is_software(name: bytes) -> bool:
    return _is_common_folder(name) or word_set("software-folders", "common-folders").issuperset(words_of(name))


def _common_prefix(name: bytes) -> int:
    """It may be what a rule knows the path by, as in /dev/shm/nccl-x7Kq2z."""
    known, end = word_set("common-folders", "software-folders"), 0
    while (word := _LEADING_WORD.match(name, end)) and word[1] in known:
        end = word.end()
    return end


def _is_common_folder(name: bytes) -> bool:
    words = [word for word in words_of(name.translate(ZEROED)) if len(word) > 1]
    is_model = bool(words) and words[0] in word_set("model-families")
    is_hash, is_staff_number = len(name) > 10 and is_hex(name), re.fullmatch(rb"[a-z]\d{6,9}", name)
    return not is_staff_number and (is_model or is_hash or word_set("common-folders").issuperset(words))


def _quoted_text(match: re.Match[bytes]) -> Iterator[Find]:
    """Some servers print a text between quotes without escaping those within it."""
    for value in values_at(match):
        line, end = match.string, value.end
        if line[end + 1 : end + 2].isalpha() or line[end + 1 : end + 2] == b" ":
            closing = _END_OF_TEXT.search(line, end, end + 100_000)
            end = closing.start() if closing else len(line.rstrip())
        yield Find(TEXT, value.start, end)


def _text_of_a_request(match: re.Match[bytes]) -> Iterator[Find]:
    """A collector also calls a whole log line `text` or `content`, so the sign of a request must stand outside it."""
    line = match.string
    for find in _quoted_text(match):
        around = line[max(0, match.start() - 300) : match.start()] + b" " + line[find.end : find.end + 300]
        if not word_set("serving").isdisjoint(words_of(around)):
            yield find


JUDGES: dict[str, Judge] = {
    "name": _names,
    "unless-public": _unless_public,
    "if-numbered": _if_numbered,
    "unless-a-project": _unless_a_project,
    "ipv4": _ipv4,
    "ipv6-and-mac": _ipv6_and_mac,
    "folder": _folders,
    "quoted-text": _quoted_text,
    "text-of-a-request": _text_of_a_request,
}
