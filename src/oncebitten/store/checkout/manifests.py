"""Read the versions of dependencies from Python, Node, Rust and Go manifests."""

from __future__ import annotations

import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any

import yaml
from packaging.requirements import InvalidRequirement, Requirement

from oncebitten.model.manifest import Ecosystem, Manifest, ManifestKind
from oncebitten.store.checkout import lock_files
from oncebitten.store.checkout.lock_files import NODE_SECTIONS, Entries
from oncebitten.store.documents import UnreadableError, check_key_depth
from oncebitten.text.decoding import decoded

_REQUIREMENTS = re.compile(r"(?:.*[-_.])?requirements(?:[-_.].*)?\.txt")
_BOUND = re.compile(r"([<>=!~^]{0,3}) {0,9}v?([0-9]+(?:\.[0-9]+)*(?:[-.]?[a-wA-W][\w.]{0,40})?)")
_CONFLICT = re.compile(r"^(?:<{7}|>{7}) ", re.MULTILINE)
#: With aliases, a small YAML file can list any number.
_MAX_ENTRIES = 500_000
_CARGO_SECTIONS = ("dependencies", "dev-dependencies", "build-dependencies")

_Format = tuple[Ecosystem, ManifestKind, Callable[[str], Entries]]


def kind_of(path: str) -> tuple[Ecosystem, ManifestKind] | None:
    """None for a file that is no manifest."""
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
    "uv.lock": ("python", "lock", lock_files.python_lock),
    "poetry.lock": ("python", "lock", lock_files.python_lock),
    "pdm.lock": ("python", "lock", lock_files.python_lock),
    "Pipfile.lock": ("python", "lock", lock_files.pipfile_lock),
    "pyproject.toml": ("python", "range", _pyproject),
    "package-lock.json": ("node", "lock", lock_files.npm_lock),
    "npm-shrinkwrap.json": ("node", "lock", lock_files.npm_lock),
    "pnpm-lock.yaml": ("node", "lock", lock_files.pnpm_lock),
    "yarn.lock": ("node", "lock", lock_files.yarn_lock),
    "bun.lock": ("node", "lock", lock_files.bun_lock),
    "package.json": ("node", "range", _package_json),
    "Cargo.lock": ("rust", "lock", lock_files.cargo_lock),
    "Cargo.toml": ("rust", "range", _cargo_toml),
    "go.mod": ("go", "pins", _go_mod),
}
