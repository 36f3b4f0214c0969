"""Delete a capture file, or change some of its fields and leave the rest of it as it is."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby
from operator import itemgetter

from oncebitten.core.decoding import WINDOWS_1252, file_encoding
from oncebitten.core.documents import UnreadableError, read_text
from oncebitten.core.durable_files import write_durably
from oncebitten.core.errors import OncebittenError
from oncebitten.store import front_matter
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures.writer import FIELDS, field_lines

_NAME = re.compile(r"""["']?(\w[\w.-]*)["']?[ \t]*:""")
_LINE_END = re.compile("\r\n|\r|\n")
_COMMENT = re.compile(r"""((?:"(?:[^"\\]|\\.)*+"|'[^']*+'|[^"'])*?)(\s#.*)""", re.DOTALL)
#: A value that starts with a placeholder, which YAML would take for a list.
_BARE_PLACEHOLDER = re.compile(
    r"^([^\r\n:]*+:[ \t]++|[ \t]*+- )(\[REDACTED:[^\r\n]*)", re.MULTILINE
)


def set_fields(path: str, values: Mapping[str, object]) -> None:
    edit(path, lambda text: _checked(text, values))


def rewritten(text: str, values: Mapping[str, object], change: Callable[[str], str]) -> str:
    """A capture's text with these fields set, and `change` applied to all that is not a field."""
    whole, start, end = _lines(_edited(text, values))
    front = []
    for is_ours, lines in groupby(_marked(whole[start + 1 : end]), key=itemgetter(0)):
        block = [line for _, line in lines]
        if is_ours:
            commented = ((line, _COMMENT.fullmatch(line)) for line in block)
            front += [found[1] + change(found[2]) if found else line for line, found in commented]
        elif (changed := change("".join(block))) == "".join(block):
            front.append(changed)
        else:
            front.append(_BARE_PLACEHOLDER.sub(_quoted, changed))
    return "".join([*whole[: start + 1], *front, whole[end], change("".join(whole[end + 1 :]))])


def edit(path: str, change: Callable[[str], str]) -> None:
    """Replace a file's text atomically, keeping its encoding and mode."""
    try:
        text, encoding = read_text(path, "surrogateescape")
        write_durably(os.path.realpath(path), _encoded(change(text), encoding))
    except (UnreadableError, OSError) as error:
        raise OncebittenError(
            f"can't change {path}: {getattr(error, 'strerror', None) or error}.\n"
            "The file is as it was. Mend that, then try again."
        ) from None


def _encoded(text: str, encoding: str) -> bytes:
    if encoding != WINDOWS_1252:
        return text.encode(encoding, "surrogateescape")
    # A new value is in double quotes, where YAML reads the escape of a character that is missing.
    content = text.encode(encoding, "backslashreplace")
    # A few pairs, such as ß“, are also one character of UTF-8, and would be read back as that.
    return content if file_encoding(content) == encoding else text.encode()


def _checked(text: str, values: Mapping[str, object]) -> str:
    # Read first, so that a fault is named by the line that it is on now.
    capture_reader.parse(text, "", 0)
    edited = _edited(text, values)
    capture_reader.parse(edited, "", 0)
    return edited


def _lines(text: str) -> tuple[list[str], int, int]:
    """The lines with their endings, and the indexes of the two `---` lines."""
    lines, endings = _LINE_END.split(text), [*_LINE_END.findall(text), ""]
    whole = [line + ending for line, ending in zip(lines, endings, strict=True)]
    return whole, *front_matter.bounds(lines)


def _marked(lines: Iterable[str], names: Collection[str] = FIELDS) -> Iterator[tuple[bool, str]]:
    """Each line of front matter, with whether it belongs to one of these fields."""
    is_named = False
    for line in lines:
        if match := _NAME.match(front_matter.plain_spaces(line)):
            is_named = match[1].lower() in names
        yield is_named and not line.startswith("#"), line


def _quoted(match: re.Match[str]) -> str:
    return match[1] + json.dumps(match[2], ensure_ascii=False)


def _edited(text: str, values: Mapping[str, object]) -> str:
    whole, start, end = _lines(text)
    kept = [
        line for is_replaced, line in _marked(whole[start + 1 : end], values) if not is_replaced
    ]
    ending = _LINE_END.findall(whole[start])[0]
    for name, value in values.items():
        kept += [line + ending for line in field_lines(name, value)]
    return "".join([*whole[: start + 1], *kept, *whole[end:]])


def delete(paths: Iterable[str]) -> None:
    for path in paths:
        try:
            with suppress(FileNotFoundError):
                os.unlink(path)
        except OSError as error:
            raise OncebittenError(
                f"can't delete {path}: {error.strerror}.\n"
                "Make its folder writable, then run the command again to finish."
            ) from None
