"""Read the versions of dependencies from Python, Node, Rust and Go manifests.

A tool that no manifest lists, such as a system-wide `gh`, is not followed.
"""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import yaml
from packaging.requirements import InvalidRequirement, Requirement

from oncebitten.core.decoding import decoded
from oncebitten.core.documents import UnreadableError, check_key_depth

#: A package's name, its version, and the workspace that has it.
Entries = Iterator[tuple[str, str, str]]
NODE_SECTIONS = ("dependencies", "devDependencies", "optionalDependencies")
_LOCAL_SOURCES = frozenset(("editable", "virtual", "directory"))
_EXACT = re.compile(r"[0-9]{1,20}\.[0-9]{1,20}\.[0-9]{1,20}(?:-[0-9A-Za-z.-]{1,80})?")
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*+[}\]])')
_PNPM_BULK = re.compile(r"^(?:packages|snapshots):.*\n(?:[ \t].*\n|\n)*+", re.MULTILINE)
_YARN_ENTRY = re.compile(r'^"?(@?[^@\s"]+)@(.*):\n +version:? "?([^"\s]+)', re.MULTILINE)

Ecosystem = Literal["python", "node", "rust", "go"]
ECOSYSTEMS: tuple[Ecosystem, ...] = ("python", "node", "rust", "go")
#: lock   What is installed, in its folder and the workspaces below.
#: pins   What is installed where no lock file is beside it: requirements.txt, go.mod.
#: range  What may be installed. Its lowest version stands for it.
ManifestKind = Literal["lock", "pins", "range"]

_REQUIREMENTS = re.compile(r"(?:.*[-_.])?requirements(?:[-_.].*)?\.txt")
_BOUND = re.compile(r"([<>=!~^]{0,3}) {0,9}v?([0-9]+(?:\.[0-9]+)*(?:[-.]?[a-wA-W][\w.]{0,40})?)")
_CONFLICT = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)
#: With aliases, a small YAML file can list any number.
_MAX_ENTRIES = 500_000
_CARGO_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies")
_Format = tuple[Ecosystem, ManifestKind, Callable[[str], Entries]]


# Read the lock files that package managers write. A project's own packages are left out.


def python_lock(text: str) -> Entries:
    """Read uv.lock, poetry.lock or pdm.lock."""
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
    """Read a yarn.lock, of Yarn 1 or later."""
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
    """The version without the peers that pnpm appends. Empty for a link, an alias or a URL."""
    match = _EXACT.match(version)
    return match[0] if match else ""


# The versions that a manifest or lock file gives a project's dependencies.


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
        """The package's versions, as seen from a folder below this file."""
        known = self.versions.get(name, {})
        around = [one for one in known if not one or f"{folder}/".startswith(f"{one}/")]
        return known[max(around, key=len)] if around else set().union(*known.values())


def package_name(ecosystem: Ecosystem, name: str) -> str:
    """Normalise a package's name."""
    if ecosystem == "go":
        # Each major version has a path of its own.
        return re.sub(r"[/.]v[0-9]{1,4}(?=/|$)", "", name)
    return name.lower() if ecosystem == "node" else re.sub(r"[-_.]+", "-", name).lower()


def kind_of(path: str) -> tuple[Ecosystem, ManifestKind] | None:
    """A manifest's ecosystem and kind. None for any other file."""
    found = _format_of(path)
    return found[:2] if found else None


def parse(path: str, content: bytes) -> Manifest:
    found = _format_of(path)
    assert found
    ecosystem, kind, entries = found
    lines = decoded(content).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    text = "\n".join(line.rstrip(" \t") for line in lines)
    if _CONFLICT.search(text):
        raise UnreadableError("it has a merge conflict")
    if path.endswith((".toml", ".lock")):
        check_key_depth(text)
    manifest = Manifest(ecosystem, kind)
    try:
        for number, (name, version, workspace) in enumerate(entries(text)):
            if number == _MAX_ENTRIES:
                raise UnreadableError(f"it lists more than {_MAX_ENTRIES:,} dependencies")
            manifest.add(name, version.strip(), workspace)
    except RecursionError:
        raise UnreadableError("it is nested too deeply") from None
    except (ValueError, yaml.YAMLError) as error:
        # Only the number is taken, since a parser's message may quote the file.
        line = re.search(r"line ([0-9]{1,9}),? column", str(error))
        raise UnreadableError("its syntax is broken", int(line[1]) if line else 0) from None
    except (AttributeError, LookupError, TypeError):
        raise UnreadableError("it is not laid out as its package manager writes it") from None
    return manifest


def _format_of(path: str) -> _Format | None:
    folder, name = posixpath.split(path)
    is_in_set = posixpath.basename(folder) == "requirements" and name.endswith(".txt")
    if is_in_set or _REQUIREMENTS.fullmatch(name):
        return "python", "pins", _requirements
    return _FORMATS.get(name)


def _lowest(wanted: Any) -> str:
    """The first version that a range starts at. Empty for a path, an address or a tag."""
    if isinstance(wanted, dict):
        wanted = "" if "path" in wanted else wanted.get("version")
    if not isinstance(wanted, str) or set(wanted) & set(":/#"):
        return ""
    for clause in re.split(r",|\|\|", wanted):
        for bound in _BOUND.finditer(clause) if not clause.strip()[:1].isalpha() else ():
            if not bound[1].startswith(("<", "!")):
                return bound[2]
    return ""


def _pep_508(lines: list[Any]) -> Entries:
    for line in lines:
        try:
            wanted = Requirement(line.strip() if isinstance(line, str) else "")
        except InvalidRequirement:
            continue  # an option, a path, or another group's name
        yield wanted.name, _lowest(str(wanted.specifier)), ""


def _requirements(text: str) -> Entries:
    lines = text.replace("\\\n", " ").split("\n")
    return _pep_508([re.split(r"(?:^|\s)(?:#|--)", line, maxsplit=1)[0] for line in lines])


def _pyproject(text: str) -> Entries:
    document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    for lines in (
        project.get("dependencies", []),
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        tools.get("uv", {}).get("dev-dependencies", []),
    ):
        yield from _pep_508(lines)
    poetry = tools.get("poetry", {})
    for group in (poetry, *poetry.get("group", {}).values()):
        for section in ("dependencies", "dev-dependencies"):
            for name, wanted in group.get(section, {}).items():
                yield name, "" if name == "python" else _lowest(wanted), ""


def _package_json(text: str) -> Entries:
    document = json.loads(text)
    for section in NODE_SECTIONS:
        for name, wanted in (document.get(section) or {}).items():
            yield name, _lowest(wanted), ""


def _cargo_toml(text: str) -> Entries:
    document = tomllib.loads(text)
    for table in (document, document.get("workspace", {}), *document.get("target", {}).values()):
        for section in _CARGO_SECTIONS:
            for name, wanted in table.get(section, {}).items():
                yield name, _lowest(wanted), ""


def _go_mod(text: str) -> Entries:
    required: dict[str, str] = {}
    replaced: dict[str, str] = {}
    block = ""
    for line in text.split("\n"):
        words = line.partition("//")[0].replace("(", " ( ").replace('"', "").split()
        if words[-1:] in (["("], [")"]):
            block = words[0] if words[-1] == "(" else ""
            continue
        verb, *rest = [block, *words] if block else words or [""]
        if verb == "require" and len(rest) == 2:
            required[rest[0]] = rest[1]
        elif verb == "replace" and "=>" in rest:
            replaced[rest[0]] = rest[-1] if rest[-2] != "=>" else ""
    for name, version in required.items():
        yield name, replaced.get(name, version).removeprefix("v"), ""


_FORMATS: dict[str, _Format] = {
    "uv.lock": ("python", "lock", python_lock),
    "poetry.lock": ("python", "lock", python_lock),
    "pdm.lock": ("python", "lock", python_lock),
    "Pipfile.lock": ("python", "lock", pipfile_lock),
    "pyproject.toml": ("python", "range", _pyproject),
    "package-lock.json": ("node", "lock", npm_lock),
    "npm-shrinkwrap.json": ("node", "lock", npm_lock),
    "pnpm-lock.yaml": ("node", "lock", pnpm_lock),
    "yarn.lock": ("node", "lock", yarn_lock),
    "bun.lock": ("node", "lock", bun_lock),
    "package.json": ("node", "range", _package_json),
    "Cargo.lock": ("rust", "lock", cargo_lock),
    "Cargo.toml": ("rust", "range", _cargo_toml),
    "go.mod": ("go", "pins", _go_mod),
}
