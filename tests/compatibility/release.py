"""What a release wrote, as it is kept in `releases/`. Nothing there is ever changed."""

import gzip
import json
import shutil
from pathlib import Path

RELEASES = Path(__file__).with_name("releases")
PROJECT = "app"
CLOCK = "2026-03-06T09:00:00Z"
#: The files in HOME that `install` writes. Each is kept without its first dot.
SETTINGS = (
    ".claude/settings.json",
    ".claude.json",
    ".codex/hooks.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".config/opencode/opencode.json",
    ".config/opencode/plugins/oncebitten.js",
)


class Release:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @property
    def facts(self) -> dict:
        return json.loads((self.folder / "facts.json").read_text("utf-8"))

    @property
    def surface(self) -> set[str]:
        return set((self.folder / "surface.txt").read_text("utf-8").splitlines())

    def unpack(self, home: Path) -> Path:
        """Its store, and what the store was made from. Returns the database's file."""
        shutil.copytree(self.folder / "inputs", home / "inputs")
        packed = shutil.copytree(self.folder / "store", home / ".oncebitten") / "oncebitten.db.gz"
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
        packed.unlink()
        return packed.with_suffix("")


def released() -> list[Release]:
    return [Release(folder) for folder in sorted(RELEASES.iterdir())]


def stored_facts(oncebitten) -> dict:
    """What was seen and said. Scores, categories and wording are left out: they may improve."""

    def rows(command, *names):
        found = oncebitten.json(command, "--all", "--as-of", CLOCK)
        return sorted(([one[name] for name in names] for one in found), key=str)

    said = oncebitten.json("list", "--all", "--as-of", CLOCK)
    return {
        "failures": rows(
            "list", "id", "command", "full_chain", "error", "exit_code", "captured_at", "project",
            "agent", "fix_call_ids", "reusable",
        ),
        "corrections": sorted(
            [one["id"], one["corrected_by"], one["correction"]]
            for one in said
            if one["corrected_by"]
        ),
        "withheld": sorted(one["id"] for one in said if one["withheld"]),
        "patterns": rows("patterns", "project", "occurrences", "agents", "first_seen", "last_seen"),
    }  # fmt: skip
