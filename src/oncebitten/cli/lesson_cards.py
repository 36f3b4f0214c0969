"""How a shared lesson or rule is shown to a person who is to share or trust it."""

from __future__ import annotations

from typing import Any

from oncebitten.cli.terminal import Screen
from oncebitten.config.lesson_files import LessonFile
from oncebitten.curation.init import risk_in, told_in


def show_lesson_file(screen: Screen, file: LessonFile, note: str = "") -> None:
    """All that an agent will be told of it."""
    entry = file.entry
    screen.say(entry["path"] + note, "bold", lead="rule     " if file.is_rule else "lesson   ")
    screen.field("  Command", entry.get("pattern") or entry["command"])
    screen.field("  Says", told_in(file), "green")
    screen.field("  Briefed", "in every session" * entry.get("always", False))
    screen.field("  Stops", _stopped(entry.get("stop") or {}))
    screen.field("  Risk", risk_in(file), "bold yellow")


def _stopped(trigger: dict[str, Any]) -> str:
    if "cause" in trigger:
        return f"commands with the known cause {trigger['cause']}"
    start = trigger.get("runs") or trigger.get("program")
    words = [start, "…", *trigger.get("has", ())] if start else trigger.get("words", ())
    return f"`{' '.join(words)}`, if the guard is installed" if words else ""
