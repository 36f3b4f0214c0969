"""Where Copilot CLI's transcripts lie: one in each session's folder, among the agent's files."""

from pathlib import Path


def worth_a_look(folder: Path, names: list[str]) -> list[str]:
    if folder.absolute().parent.name == "session-state":
        return [name for name in names if name.startswith("events.jsonl")]
    if folder.name == "session-state":
        return [name for name in names if not name.startswith(".")]
    return names
