"""Pick values out of a tool's arguments and results, whatever their shape. Light."""

from __future__ import annotations


def first_text(fields: dict[str, object], *names: str) -> str:
    """The first of the named fields that holds any text."""
    for name in names:
        value = fields.get(name)
        if value and isinstance(value, str):
            return value
    return ""


def nested(value: object, *keys: str) -> object:
    """`value[key][key]...`, or None where one is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def content_text(content: object) -> str:
    """The text of a message or result: a string, or blocks of which some have a `text`."""
    if isinstance(content, str):
        return content
    blocks = content if isinstance(content, list) else [content]
    texts = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return "\n".join(text for text in texts if isinstance(text, str))


def resolve_directory(base: str, directory: str) -> str:
    """Where `directory` is, seen from `base`, on whichever system wrote them; "" if unknown."""
    if not directory:
        return base
    if directory[0] in "/\\" or directory[1:3] in (":\\", ":/"):
        return directory
    if not base:
        return ""
    separator = "\\" if "\\" in base and not base.startswith("/") else "/"
    parts = base.rstrip(separator).split(separator)
    for part in directory.replace(separator, "/").split("/"):
        if part == "..":
            del parts[max(len(parts) - 1, 1) :]
        elif part not in ("", "."):
            parts.append(part)
    return separator.join(parts) or separator


def mapping(value: object, *keys: str) -> dict[str, object]:
    """The object at `value[key][key]...`, or an empty one."""
    found = nested(value, *keys)
    return found if isinstance(found, dict) else {}
