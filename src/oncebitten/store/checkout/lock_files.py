"""Read the lock files that package managers write. A project's own packages are left out."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

import yaml

#: A package's name, its version, and the workspace that has it.
Entries = Iterator[tuple[str, str, str]]

NODE_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
_LOCAL_SOURCES = frozenset(("editable", "virtual", "directory"))
_EXACT = re.compile(r"[0-9]{1,20}\.[0-9]{1,20}\.[0-9]{1,20}(?:-[0-9A-Za-z.-]{1,80})?")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*+[}\]])')
_PNPM_BULK = re.compile(r"^(?:packages|snapshots):.*\n(?:[ \t].*\n|\n)*+", re.MULTILINE)
_YARN_ENTRY = re.compile(r'^"?(@?[^@\s"]+)@(.*):\n +version:? "?([^"\s]+)', re.MULTILINE)


def python_lock(text: str) -> Entries:
    """uv.lock, poetry.lock and pdm.lock."""
    for package in tomllib.loads(text)["package"]:
        source = package.get("source", {})
        if not _LOCAL_SOURCES & {*source, source.get("type")}:
            yield package["name"], package.get("version", ""), ""


def pipfile_lock(text: str) -> Entries:
    for section, packages in json.loads(text).items():
        for name, package in packages.items() if section != "_meta" else ():
            yield name, package.get("version", "").lstrip("="), ""


def cargo_lock(text: str) -> Entries:
    for package in tomllib.loads(text)["package"]:
        if "source" in package:
            yield package["name"], package["version"], ""


def npm_lock(text: str) -> Entries:
    lock = json.loads(text)
    if "packages" not in lock:  # npm 6
        for name, package in lock.get("dependencies", {}).items():
            yield name, _exact(package["version"]), ""
    for path, package in lock.get("packages", {}).items():
        workspace, _, name = path.partition("node_modules/")
        if name and "node_modules/" not in name:
            yield name, _exact(package.get("version", "")), workspace.rstrip("/")


def pnpm_lock(text: str) -> Entries:
    """What each workspace depends on directly, which is all that pnpm lets it import."""
    # Most of the file is other packages' dependencies, and YAML is slow to parse.
    for lock in yaml.load_all(_PNPM_BULK.sub("", text + "\n"), yaml.BaseLoader):
        for workspace, sections in lock.get("importers", {".": lock}).items():
            for section in NODE_SECTIONS:
                for name, entry in sections.get(section, {}).items():
                    version = entry if isinstance(entry, str) else entry["version"]
                    yield name, _exact(version), "" if workspace == "." else workspace


def yarn_lock(text: str) -> Entries:
    """Of Yarn 1 and later."""
    if "yarn lockfile v1" not in text and "__metadata:" not in text:
        raise ValueError
    for name, wanted, version in _YARN_ENTRY.findall(text):
        if not any(local in wanted for local in ("workspace:", "link:", "file:", "portal:")):
            yield name, _exact(version), ""


def bun_lock(text: str) -> Entries:
    lock = json.loads(_STRING_OR_LAST_COMMA.sub(lambda match: match[1] or "", text))
    workspaces: dict[str, Any] = lock.get("workspaces", {})
    folders = {one.get("name"): folder for folder, one in workspaces.items() if folder}
    for path, (resolved, *_) in lock.get("packages", {}).items():
        *owners, name = re.findall(r"(?:@[^/]+/)?[^/]+", path)
        if not owners or (len(owners) == 1 and owners[0] in folders):
            yield name, _exact(resolved.rpartition("@")[2]), folders[owners[0]] if owners else ""


def _exact(version: str) -> str:
    """Without the peers that pnpm appends. Empty for a link, an alias or an address."""
    match = _EXACT.match(version)
    return match[0] if match else ""
