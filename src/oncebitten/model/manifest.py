"""The versions that a manifest or lock file gives a project's dependencies."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

Ecosystem = Literal["python", "node", "rust", "go"]
ECOSYSTEMS: tuple[Ecosystem, ...] = ("python", "node", "rust", "go")
#: lock   What is installed, in its folder and the workspaces below.
#: pins   What is installed where no lock file is beside it: requirements.txt, go.mod.
#: range  What may be installed. Its lowest version stands for it.
ManifestKind = Literal["lock", "pins", "range"]


@dataclass(slots=True)
class Manifest:
    ecosystem: Ecosystem
    kind: ManifestKind
    #: By package, then by the workspace that has these versions; "" is the file's own folder.
    versions: dict[str, dict[str, set[str]]] = field(default_factory=dict)

    def add(self, name: str, version: str, workspace: str = "") -> None:
        if version:
            known = self.versions.setdefault(package_name(self.ecosystem, name), {})
            known.setdefault(workspace, set()).add(version)

    def versions_of(self, name: str, folder: str) -> set[str]:
        """As code in a folder below this file sees the package."""
        known = self.versions.get(name, {})
        around = [one for one in known if not one or f"{folder}/".startswith(f"{one}/")]
        return known[max(around, key=len)] if around else set().union(*known.values())


def package_name(ecosystem: Ecosystem, name: str) -> str:
    """One spelling for all that mean the same package."""
    if ecosystem == "go":
        # Each major version has a path of its own.
        return re.sub(r"[/.]v[0-9]{1,4}(?=/|$)", "", name)
    return name.lower() if ecosystem == "node" else re.sub(r"[-_.]+", "-", name).lower()
