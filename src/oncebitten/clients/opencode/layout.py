"""Where OpenCode's sessions lie: in its databases, among logs and snapshots."""

from pathlib import Path


def worth_a_look(folder: Path, names: list[str]) -> list[str]:
    is_data_folder = folder.name == "opencode" and "log" in names
    return [name for name in names if name.endswith(".db") or not is_data_folder]
