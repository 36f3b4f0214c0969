"""The calls at the end of a transcript, without their results. Light."""

from __future__ import annotations

from oncebitten.core import bounded, json_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from oncebitten.core.step import Step

_TAIL_BYTES = 2 << 20


def read(transcript: str, calls_in: Callable[[object], Iterable[Step]]) -> list[Step]:
    """In order, each once, and none that never ran. Empty if the file can't be read."""
    try:
        with bounded.open_file(transcript) as file:
            file.seek(max(file.seek(0, 2) - _TAIL_BYTES, 0))
            tail = file.read(_TAIL_BYTES)
    except (OSError, ValueError):
        return []
    calls: dict[object, Step] = {}
    for line in tail.split(b"\n"):
        try:
            record = json_text.loads(line.decode(errors="replace"))
        except ValueError:
            continue
        for call in calls_in(record):
            calls[call.call_id or len(calls)] = call
    return [call for call in calls.values() if call.status != "cancelled"]
