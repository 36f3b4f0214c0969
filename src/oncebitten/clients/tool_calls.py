"""What the clients' tool calls and hook events have in common. Light."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.core.step import Event, Step

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

_FILE = regex(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): ([^\r\n]{1,4096})")


# Pick values out of a tool's arguments and results, whatever their shape.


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


def mappings(value: object, *keys: str) -> list[dict[str, object]]:
    """The objects in the list at `value[key][key]...`."""
    found = nested(value, *keys)
    return [one for one in found if isinstance(one, dict)] if isinstance(found, list) else []


# What an exit code says of a step.


def record_exit(step: Step, exit_code: object) -> None:
    """Set the code and the status. Anything but a 32-bit number leaves the outcome unknown."""
    if isinstance(exit_code, (str, float)):
        digits = str(exit_code).removesuffix(".0")
        is_whole = len(digits) < 12 and digits.removeprefix("-").isdecimal()
        exit_code = int(digits) if is_whole else None
    if type(exit_code) is int and abs(exit_code) < 2**32:
        # Windows reports a crash both ways; the signed form fits a database's integer.
        exit_code = (exit_code + 2**31) % 2**32 - 2**31
        step.exit_code, step.status = exit_code, "error" if exit_code else "ok"
    else:
        step.exit_code, step.status = None, "unknown"


# The patch format of `apply_patch`, a tool of both Codex and OpenCode.


def patched_paths(patch: str) -> tuple[str, ...]:
    """The files that a patch adds, changes, moves or deletes."""
    return tuple(dict.fromkeys(path.strip() for path in _FILE.findall(patch)))


# The XML-like tags that clients put around and after a tool's output.


def element(text: str, tag: str) -> str:
    """What lies between the first `<tag>` and the next `</tag>`."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def unwrap(text: str, tag: str) -> str:
    """The inside of `text` if all of it is one element, else `text`."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    if not (text.startswith(opening) and text.rstrip().endswith(closing)):
        return text
    return text.rstrip()[len(opening) : -len(closing)].strip("\n")


def drop_appended(text: str, tag: str) -> str:
    """Remove the elements at the end of `text`. One further up is the tool's own output."""
    opening, closing = f"<{tag}>", f"</{tag}>"
    end = len(text)
    while (last := text.rfind(closing, max(end - len(closing) - 8, 0), end)) >= 0:
        start = text.rfind(opening, 0, last)
        if start < 0 or text[last + len(closing) : end].strip():
            break
        end = start
    return text if end == len(text) else text[:end].rstrip("\n")


def drop_leading(text: str) -> str:
    """Remove the context that a client or an editor put before a person's words.

    Their tags have a hyphen or an underscore in the name, which pasted HTML seldom has.
    """
    text = text.strip()
    position = 0
    while text.startswith("<", position):
        opening, closed, _ = text[position + 1 : position + 200].partition(">")
        tag = opening.partition(" ")[0]
        end = text.find(f"</{tag}>", position) if closed and ("-" in tag or "_" in tag) else -1
        if end < 0:
            break
        position = end + len(f"</{tag}>")
        while text[position : position + 1].isspace():
            position += 1
    return text[position:]


# The event and the reply that Claude Code, Codex and Gemini CLI have in common.


def event_of(
    payload: dict[str, object], tool_events: tuple[str, ...], prompt: str, end: str
) -> Event:
    """All but the step. `prompt` and `end` are the client's names for a turn's two ends."""
    name, transcript = (
        first_text(payload, "hook_event_name"),
        first_text(payload, "transcript_path"),
    )
    event = Event(
        "tool" if name in tool_events else "end" if name in (end, "SessionEnd") else "other",
        name,
        session_id=first_text(payload, "session_id"),
        cwd=first_text(payload, "cwd"),
        transcripts=(transcript,) if transcript else (),
    )
    event.moment = first_text(payload, "timestamp")
    if name == prompt:
        event.kind, event.task = "prompt", first_text(payload, "prompt")
    elif name in ("PreToolUse", "BeforeTool"):
        event.kind = "before"
    elif name == "SessionStart":
        event.is_compacted = payload.get("source") == "compact"
        event.kind = "request" if event.is_compacted else "start"
    return event


def recent_calls_in(
    transcript: str, calls_in: Callable[[object], Iterable[Step]]
) -> Callable[[], list[Step]]:
    """For `Event.recent_calls`. `calls_in` takes one record."""

    def read() -> list[Step]:
        from oncebitten.clients import recent_calls

        return recent_calls.read(transcript, calls_in)

    return read


def reply(event: Event, text: str) -> dict[str, object]:
    """Codex drops a reply that has a key which it does not know."""
    return {"hookSpecificOutput": {"hookEventName": event.name, "additionalContext": text}}


def denial(reason: str) -> dict[str, object]:
    """Codex and Gemini CLI stop a call for this. Codex drops a reply with any other key."""
    return {"decision": "block", "reason": reason}
