"""The files that a lesson is about. One that a command merely happened to name is not."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from oncebitten.diagnose.programs import base_name, does_work, launched, names
from oncebitten.diagnose.shell import Stage, split
from oncebitten.learn.advised import advised_clauses
from oncebitten.learn.places import Places, joined
from oncebitten.model.diagnosis import Problem
from oncebitten.model.trace import Trace

_INTERPRETER = re.compile(r"python[0-9.]*|(?:ba|z)?sh|bun|deno|node|perl|php|ruby|ts-node|tsx")
#: A line number, a test's name, or Go's "and all below".
_SUFFIX = re.compile(r"(?:::.*|(?::[0-9]+)+:?|\([0-9,]+\)|/\.\.\.)$")
#: What is installed, built or temporary comes and goes, even where someone has committed it.
_PASSING_FOLDERS = names(
    ".cache, .git, .next, .tox, .venv, __pycache__, build, coverage, dist, htmlcov, logs,"
    "node_modules, out, scratch, site-packages, target, temp, tmp, venv"
)
_PASSING_ENDINGS = (".bak", ".db", ".lock", ".log", ".o", ".out", ".pid", ".pyc", ".sock", ".tmp")
_MAX_PATH_CHARS = 400


@dataclass(frozen=True, slots=True)
class Reference:
    #: Each path in the checkout that may be meant, the likeliest first.
    paths: tuple[str, ...]
    is_advised: bool = False
    #: The lesson only says where the file is, so what is in it does not matter.
    is_location: bool = False


def advised_files(advice: str, trace: Trace, root: str) -> list[Reference]:
    """`trace` is the failure that the advice last worked for."""
    places, found = Places(trace, root), []
    is_location = _is_about_absence(trace.problem) and advice.startswith(("Use `", "Give `"))
    for clause in advised_clauses(advice):
        pairs = list(zip(["", *clause], clause, strict=False))
        named = [w.strip("`") for before, w in pairs if before in ("in", "from") and w[0] == "`"]
        folders = [places.folder, places.start, root]
        folders += [joined(places.start, folder) for folder in named]
        if is_location:
            # Where only the ending was wrong, the advice gives the bare name.
            missing = (joined(places.folder, one) for one in trace.problem.subjects)
            folders[:0] = map(posixpath.dirname, missing)
        for word in (word.strip("`") for word in clause):
            if name := word if word in named else _as_path(word):
                paths = _ours(path for folder in folders for path in places.of(name, folder))
                found += [Reference(paths, True, is_location)] if paths else []
    return list(dict.fromkeys(found))


def failing_files(traces: Sequence[Trace], root: str) -> list[Reference]:
    """Those that every one of the failures is about."""
    shared: list[tuple[str, ...]] | None = None
    for trace in traces:
        places = Places(trace, root)
        own = [_ours(places.of(word, places.folder)) for word in _files_of(trace)]
        everything = {path for paths in own for path in paths}
        narrowed = (
            tuple(path for path in paths if path in everything)
            for paths in (own if shared is None else shared)
        )
        if not (shared := list(filter(None, narrowed))):
            break
    return [Reference(paths) for paths in dict.fromkeys(shared or ())]


def folders_of(trace: Trace, root: str) -> list[str]:
    """Where in the checkout the failing code may be, the likeliest first."""
    places = Places(trace, root)
    files = [*trace.problem.files, *filter(None, map(_script, stages_of(trace)))]
    paths = _ours(path for file in files for path in places.of(file, places.folder))
    return [*map(posixpath.dirname, paths), *places.of(".", places.folder), ""]


def stages_of(trace: Trace) -> list[Stage]:
    """The commands that did the work in what failed. A call of another tool has none."""
    if re.match(r"[\w.-]{1,200}\(", trace.command):
        return []
    return [stage for part in split(trace.command) for stage in part.leaves() if does_work(stage)]


def _files_of(trace: Trace) -> Iterator[str]:
    problem, stages = trace.problem, stages_of(trace)
    operands = [word for stage in stages for word in launched(stage)[1:]]
    words = [*filter(None, map(_script, stages))]
    # A fault in the set-up, or in how a tool was called, would have come with any other file.
    is_in_code = problem.cause in ("code", "unknown")
    words += [one for one in (*problem.files, *operands) if is_in_code or one in problem.subjects]
    words += problem.subjects
    for name in filter(None, map(_as_path, words)):
        is_named = posixpath.basename(name.rstrip("/")) in problem.headline
        if not (is_named and _is_about_absence(problem)):
            yield name


def _is_about_absence(problem: Problem) -> bool:
    return bool({"missing-file", "missing-module", "not-found"} & set(problem.tags))


def _script(stage: Stage) -> str:
    program, *rest = launched(stage) or [""]
    if _INTERPRETER.fullmatch(base_name(program)):
        return _as_path(next((word for word in rest if word[:1] != "-" and word != "run"), ""))
    return program if "/" in program or program.endswith(".py") else ""


def _as_path(word: str) -> str:
    """Empty for a word such as `build` or `test`, which is a folder's name only by chance."""
    word = _SUFFIX.sub("", word.rpartition("=")[2][: _MAX_PATH_CHARS + 1])
    is_plain = word.isprintable() and not set(word) & set("*?<>{}…") and "://" not in word
    is_path = set(word) & set("/.\\") or re.fullmatch(r"[A-Z][a-z]+file", word)
    return word if is_plain and is_path and word[0] != "-" and len(word) <= _MAX_PATH_CHARS else ""


def _ours(paths: Iterable[str]) -> tuple[str, ...]:
    lasting = (path for path in paths if path and not path.endswith(_PASSING_ENDINGS))
    return tuple(dict.fromkeys(p for p in lasting if not _PASSING_FOLDERS & set(p.split("/"))))
