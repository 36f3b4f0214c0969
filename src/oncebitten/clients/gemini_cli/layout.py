"""Where Gemini CLI's transcripts lie: in `chats`, among a project's temporary files."""

from pathlib import Path


def worth_a_look(folder: Path, names: list[str]) -> list[str]:
    is_projects = folder.absolute().parent.parts[-2:] == (".gemini", "tmp")
    return [name for name in names if name == "chats" or not is_projects]
