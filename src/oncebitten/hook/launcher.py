"""Write the program that clients run: a small script, and the bundle that it loads.

pip's own wrapper for a command takes as long as a whole hook should. The script starts Python
without `site`, and so needs to be told where oncebitten is.
"""

from __future__ import annotations

import gc
import marshal
import os
import shlex
import sys
from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec
from pathlib import Path

import oncebitten
from oncebitten.clients.settings.command_line import INTERPRETER_LINK
from oncebitten.core.digest import short_id
from oncebitten.core.files import draft_for, write_whole
from oncebitten.core.precompile import program_of
from oncebitten.core.regex import LazyPattern
from oncebitten.diagnose.rules import RULES

_PACKAGE = Path(oncebitten.__path__[0])
_NEVER_NEEDED = ("oncebitten.cli.", "oncebitten.fixes.", "oncebitten.store.migrations")
_WITH_EXPRESSIONS = ("causes", "diagnose", "redact", "core")
_EXTENSIONS = ("_json", "_sha2", "_sha256", "fcntl")
_MAX_SHEBANG_BYTES = 127

_SCRIPT = """\
# Written by `oncebitten install`. Installation {installation}, build {build}
import gc, marshal, posix, sys
gc.disable()
sys.path.append({installed_in!a})
if b"ONCEBITTEN_HOME" not in posix.environ:
    posix.environ[b"ONCEBITTEN_HOME"] = {home!a}
try:
    file = posix.open({bundle!a}, 0)
    size = int.from_bytes(posix.read(file, 4))
    if sys.version == {version!a} and posix.fstat(file).st_size == {bundle_bytes}:
        code, index = marshal.loads(posix.read(file, size))
        exec(code)
        start(file, 4 + size, index)
except Exception:
    pass
try:
    from oncebitten.hook.main import main
except ImportError:
    try:  # an environment that was made again with another Python has the package elsewhere
        import site
        site.main()
        from oncebitten.hook.main import main
    except Exception:
        posix._exit(127 if "--fail-if-gone" in sys.argv else 0)
main(sys.argv[1:])
posix._exit(0)
"""


def path_in(home: str) -> str:
    return os.path.join(home, "bin", "hook")


def link_in(home: str) -> Path:
    return Path(path_in(home)).with_name(INTERPRETER_LINK)


def interpreter() -> str:
    """By the name that an environment still has once it is made again with another Python."""
    plain = Path(sys.executable).with_name("python")
    is_in_environment = plain.parent.with_name("pyvenv.cfg").exists()
    is_same = is_in_environment and plain.exists() and plain.samefile(sys.executable)
    return str(plain) if is_same else sys.executable


def is_ours(home: str) -> bool:
    """Whether there is a launcher for this copy of oncebitten, or for the environment it is in."""
    if _installation_id() in _first_lines(home):
        return True
    link = link_in(home)
    runs_here = link.is_symlink() and link.readlink().parent == Path(sys.executable).parent
    return runs_here and _PACKAGE.is_relative_to(sys.prefix)


def is_current(home: str) -> bool:
    """Whether the launcher and its bundle were built from the code that is running now."""
    build = _build_id(home)
    return build in _first_lines(home) and os.path.exists(_bundle_path(home, build))


def write(home: str) -> str:
    """Write the launcher, its bundle and a link to its interpreter. Return the first's path."""
    bundle, build = _bundle(), _build_id(home)
    bundle_path = _bundle_path(home, build)
    script = _SCRIPT.format(
        installation=_installation_id(),
        build=build,
        installed_in=str(_PACKAGE.parent),
        home=os.fsencode(home),
        bundle=bundle_path,
        bundle_bytes=len(bundle),
        version=sys.version,
    )
    write_whole(bundle_path, bundle)
    python = interpreter()
    shebang = os.fsencode(f"#!{python} -IS\n")
    if not _kernel_can_run(shebang, python):
        write_whole(f"{path_in(home)}.py", script.encode())
        command = shlex.join([python, "-IS", f"{path_in(home)}.py"])
        shebang, script = b"#!/bin/sh\n", f'{script.splitlines()[0]}\nexec {command} "$@"\n'
    write_whole(path_in(home), shebang + os.fsencode(script), mode=0o700)
    draft = Path(draft_for(str(link_in(home))))
    draft.symlink_to(python)
    draft.replace(link_in(home))
    for old in Path(home, "bin").glob("bundle-*"):
        if str(old) != bundle_path:
            old.unlink(missing_ok=True)
    return path_in(home)


def _kernel_can_run(shebang: bytes, python: str) -> bool:
    """macOS also ends the line at a "#", and takes no script for an interpreter."""
    if len(shebang) > _MAX_SHEBANG_BYTES or len(shebang.split()) != 2 or "#" in python:
        return False
    with open(python, "rb") as file:
        return file.read(2) != b"#!"


def _first_lines(home: str) -> str:
    try:
        return Path(path_in(home)).read_text(encoding="utf-8", errors="replace")[:400]
    except OSError:
        return ""


def _installation_id() -> str:
    return short_id(str(_PACKAGE))


def _bundle_path(home: str, build: str) -> str:
    return os.path.join(home, "bin", f"bundle-{build}")


def _build_id(home: str) -> str:
    stamps = [f"{file}{_stamp(file)}" for file in _sources().values()]
    return short_id("".join([home, interpreter(), sys.version, *stamps]))


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


def _sources() -> dict[str, Path]:
    found = {}
    for file in sorted(_PACKAGE.rglob("*.py")):
        parts = file.relative_to(_PACKAGE.parent).with_suffix("").parts
        name = ".".join(parts).removesuffix(".__init__")
        if not name.startswith(_NEVER_NEEDED):
            found[name] = file
    return found


def _bundle() -> bytes:
    body = bytearray()

    def put(value: object) -> tuple[int, int]:
        data = marshal.dumps(value)  # type: ignore[arg-type]
        body.extend(data)
        return len(body) - len(data), len(data)

    sources, specs = _sources(), {name: find_spec(name) for name in (*_EXTENSIONS, "__future__")}
    boot = _compile(sources.pop("oncebitten.hook.boot"))
    future = specs.pop("__future__")
    if future and future.origin and future.origin.endswith(".py"):
        sources["__future__"] = Path(future.origin)
    programs = {pattern: program_of(pattern) for pattern in sorted(_patterns())}
    index = {
        "marker": str(_PACKAGE / "__init__.py"),
        "stamp": _stamp(_PACKAGE / "__init__.py"),
        "modules": {
            name: (put(_compile(file)), str(file.parent) if file.stem == "__init__" else "")
            for name, file in sources.items()
        },
        "extensions": {
            name: spec.origin
            for name, spec in specs.items()
            if spec and isinstance(spec.loader, ExtensionFileLoader)
        },
        "programs": put({pattern: put(found) for pattern, found in programs.items() if found}),
        "cues": put(_proof_cues()),
    }
    head = marshal.dumps((boot, index))  # type: ignore[arg-type]
    return len(head).to_bytes(4) + head + body


def _compile(file: Path) -> object:
    return compile(file.read_bytes(), str(file), "exec", dont_inherit=True, optimize=2)


def _patterns() -> set[str]:
    """Every expression that the light modules hold."""
    for name in _sources():
        if f"{name}.".split(".")[1] in _WITH_EXPRESSIONS or name.endswith(".events"):
            import_module(name)
    return {found.pattern for found in gc.get_objects() if type(found) is LazyPattern}


def _proof_cues() -> list[str]:
    return sorted({cue.strip("\n") for rule in RULES if rule.proof != "never" for cue in rule.cues})
