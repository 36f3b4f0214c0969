"""Delete a capture file, or change some of its fields and leave the rest of it as it is."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress

from oncebitten.errors import OncebittenError
from oncebitten.store import capture_reader, front_matter
from oncebitten.store.capture_writer import field_lines
from oncebitten.store.documents import UnreadableError, read_text
from oncebitten.store.files import write_whole

_NAME = re.compile(r"""["']?(\w+)["']?[ \t]*:""")
_LINE_END = re.compile("\r\n|\r|\n")


def set_fields(path: str, values: Mapping[str, object]) -> None:
    try:
        text, encoding = read_text(path, "surrogateescape")
        # Read first, so that a fault is named by the line that it is on now.
        capture_reader.parse(text, "", 0)
        edited = _edited(text, values)
        capture_reader.parse(edited, "", 0)
        target = os.path.realpath(path)
        mode = stat.S_IMODE(os.stat(target).st_mode)
        write_whole(target, edited.encode(encoding, "surrogateescape"), mode)
        os.chmod(target, mode)
    except (UnreadableError, OSError) as error:
        raise OncebittenError(
            f"can't change {path}: {getattr(error, 'strerror', None) or error}.\n"
            "The file is as it was. Mend that, then try again."
        ) from None


def _edited(text: str, values: Mapping[str, object]) -> str:
    lines, endings = _LINE_END.split(text), [*_LINE_END.findall(text), ""]
    start, end = front_matter.bounds(lines)
    whole = [line + ending for line, ending in zip(lines, endings, strict=True)]
    kept, is_replaced = [], False
    for line in whole[start + 1 : end]:
        if match := _NAME.match(line):
            is_replaced = match[1].lower() in values
        if not is_replaced or line.startswith("#"):
            kept.append(line)
    for name, value in values.items():
        kept += [line + endings[start] for line in field_lines(name, value)]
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
