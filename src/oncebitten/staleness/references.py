"""The files that a lesson is about. One that a command merely happened to name is not.

Advice in prose is read by English keywords.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from oncebitten.core.diagnosis import Problem
from oncebitten.core.programs import base_name, does_work, launched, names
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Stage, split

_INTERPRETER = re.compile(r"python[0-9.]*|(?:ba|z)?sh|bun|deno|node|perl|php|ruby|ts-node|tsx")
#: A line number, a test's name, or Go's "and all below".
_SUFFIX = re.compile(r"(?:::.*|(?::[0-9]+)+:?|\([0-9,]+\)|/\.\.\.)$")
#: What is installed, built or temporary comes and goes, even where someone has committed it.
_TRANSIENT_FOLDERS = names(
    ".cache, .git, .next, .tox, .venv, __pycache__, build, coverage, dist, htmlcov, logs,"
    "node_modules, out, scratch, site-packages, target, temp, tmp, venv"
)
_TRANSIENT_ENDINGS = (".bak", ".db", ".lock", ".log", ".o", ".out", ".pid", ".pyc", ".sock", ".tmp")
_MAX_PATH_CHARS = 400
_MAX_TEXT_CHARS = 1000

_DRIVE = re.compile(r"^(?=[A-Za-z]:/)")
_WORKTREE = re.compile(r"(?:[._]|/\.claude/)worktrees/[^/]+")
#: How far below the top of an unknown checkout a session may have begun.
_MAX_DEPTH = 4

_EXAMPLE = re.compile(r"(?:\bas in `|\bfor example\b|\be\.g\.|\bsuch as\b).*")
_TOKEN = re.compile(r"`|[^\s`]+")
#: Words that introduce the wrong thing, or something to be made or removed.
_MUTING = names(
    "avoid, create, created, delete, deleted, don't, don’t, drop, dropped, instead, mkdir, move,"
    "moved, mv, never, no, not, place, rather, remove, removed, rename, renamed, replace,"
    "replaced, replaces, rm, rmdir, stop, tee, touch, uninstall, unlink, without"
)
#: "Replace this with that", "move this to there".
_TURNING = {
    "with": names("replace, replaced"),
    "to": names("move, moved, rename, renamed"),
}
#: Words that say that what came before them is gone or wrong.
_DISOWNING = names(
    "broken, deleted, deprecated, doesn't, doesn’t, gone, isn't, isn’t, longer, missing, moved,"
    "obsolete, removed, renamed, replaced, wrong"
)
_BREAKS = names("&&, ||, |, ;, —, but, then")
_OUTPUT = names(">, >>, 2>, -o, --out, --outfile, --output")


# What the sweep knows of a pattern's past.


@dataclass(frozen=True, slots=True)
class Trace:
    """As much of a failure as it takes to tell what it refers to."""

    at: float
    command: str
    full_chain: str
    problem: Problem
    #: Where it ran, and where its session began. Empty if that is not known, as in a report.
    cwd: str = ""
    session_cwd: str = ""
    #: What its fix advises, and when that worked.
    advice: str = ""
    advised_at: float = 0.0


@dataclass(frozen=True, slots=True)
class Baseline:
    """What sweeps saw of a pattern's references, for when git can't say. Names are hashed."""

    #: The pattern's last match at the time. A later one starts `files` and `versions` afresh.
    matched_at: float = 0.0
    files: frozenset[str] = frozenset()
    versions: dict[str, list[str]] = field(default_factory=dict)
    #: The baseline showed it to be stale, where git's history did not reach back far enough.
    found_stale: bool = False
    #: The files that its advice names, which hold for as long as that is the advice.
    advised_files: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Reference:
    #: Each path in the checkout that may be meant, the likeliest first.
    paths: tuple[str, ...]
    is_advised: bool = False
    #: The lesson only says where the file is, so what is in it does not matter.
    is_location: bool = False


def advised_files(remedy: Remedy | None, trace: Trace, root: str) -> list[Reference]:
    """The files that the advice names. `trace` is the failure that it last worked for."""
    places, found = Places(trace, root), []
    is_location = _is_about_absence(trace.problem) and bool(remedy and _is_pointer(remedy))
    for clause in advised_clauses(remedy):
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
    """The files that every one of the failures is about."""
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
    """The path in a word. Empty for a bare word such as `test`, even if a folder has that name."""
    word = _SUFFIX.sub("", word.rpartition("=")[2][: _MAX_PATH_CHARS + 1])
    is_plain = word.isprintable() and not set(word) & set("*?<>{}…") and "://" not in word
    is_path = set(word) & set("/.\\") or re.fullmatch(r"[A-Z][a-z]+file", word)
    return word if is_plain and is_path and word[0] != "-" and len(word) <= _MAX_PATH_CHARS else ""


def _ours(paths: Iterable[str]) -> tuple[str, ...]:
    lasting = (path for path in paths if path and not path.endswith(_TRANSIENT_ENDINGS))
    return tuple(dict.fromkeys(p for p in lasting if not _TRANSIENT_FOLDERS & set(p.split("/"))))


# Map a path written in any folder, worktree or machine to a path in the checkout.


class Places:
    """For one failure. Paths in the checkout are relative to its top, and "" is the top."""

    def __init__(self, trace: Trace, root: str) -> None:
        self._root = root
        cwd = _posix(trace.cwd or root)
        #: Where the session began, to which learned advice is relative.
        self.start = _posix(trace.session_cwd) if trace.session_cwd else cwd
        if not _is_within(cwd, self.start):
            self.start = cwd
        #: Where the failing command ran, after the `cd`s before it.
        self.folder = cwd
        for part in split(trace.full_chain):
            if part.text == trace.command:
                break
            for words in (stage.words for stage in part.stages):
                if len(words) > 1 and words[0] in ("cd", "pushd"):
                    self.folder = joined(self.folder, words[-1])

    def of(self, word: str, folder: str) -> list[str]:
        """Each path in the checkout that a word written in a folder may mean, likeliest first."""
        path = joined(folder, word)
        if set(path) & set("$~"):
            return []
        if _is_within(path, self._root):
            return [path[len(self._root) :].strip("/")]
        if worktree := _WORKTREE.search(path):
            # Its name may have a slash in it, and then only the session's folder shows its top.
            tops = dict.fromkeys((path[: worktree.end()], self.start))
            return [path[len(top) :].strip("/") for top in tops if _is_within(path, top)]
        if not _is_within(path, self.start) or _is_within(self.start, self._root):
            return []
        # The session's folder may be the top of that checkout, or any folder above it may.
        below, above = path[len(self.start) :].strip("/"), self.start.split("/")[1:]
        depths = range(min(_MAX_DEPTH, len(above) - 1), -1, -1)
        return ["/".join([*above[len(above) - depth :], below]).strip("/") for depth in depths]


def joined(folder: str, word: str) -> str:
    return posixpath.normpath(posixpath.join(folder, _posix(word)))


def _posix(path: str) -> str:
    return _DRIVE.sub("/", path.replace("\\", "/")).rstrip("/") or "/"


def _is_within(path: str, folder: str) -> bool:
    """Whether the path is in the folder. A nested worktree counts as another checkout."""
    is_below = f"{path}/".startswith(f"{folder.rstrip('/')}/")
    return is_below and not _WORKTREE.search(path, len(folder))


# What a piece of advice tells its reader to use, as against what it warns of or only shows.


def _is_pointer(remedy: Remedy) -> bool:
    is_told = remedy.kind == "text" and remedy.advice.startswith(("Use `", "Give `"))
    return is_told or remedy.kind in ("replace", "input")


def advised_clauses(remedy: Remedy | None) -> list[list[str]]:
    """The words of each command or clause that it advises. A lone word is in backticks."""
    if remedy is None or remedy.kind == "shell":
        return []
    if remedy.kind == "text":
        clauses = _clauses(_EXAMPLE.sub("", remedy.advice[:_MAX_TEXT_CHARS]))
    else:
        place = ["in", f"`{remedy.folder}`"] if remedy.folder not in ("", ".") else []
        commands = [one.split() if " " in one else [f"`{one}`"] for one in remedy.new]
        clauses = [[*words, *place] for words in commands or [[]]]
    found: list[list[str]] = []
    for clause in clauses:
        kept: list[str] = []
        muted_by = ""
        for before, word in zip(["", *clause], clause, strict=False):
            lower = word.lower()
            if lower in _DISOWNING or f"{before} {lower}" in ("is not", "does not"):
                kept.clear()
            if muted_by in _TURNING.get(lower, ()):
                muted_by = ""
            elif lower in _MUTING:
                muted_by = muted_by or lower
            elif not muted_by and before not in _OUTPUT and not word.startswith(">"):
                kept.append(word)
                if word[0] != "-" and {"cp", "ln"} & set(kept[:-1]):
                    muted_by = "cp"  # the rest is the copy
        found += [kept] if kept else []
    return found


def _clauses(text: str) -> list[list[str]]:
    found: list[list[str]] = [[]]
    tokens, is_code = _TOKEN.findall(text.replace("\n", " ; ")), False
    for at, token in enumerate(tokens):
        if token == "`":
            is_code = not is_code
            continue
        word = token.lstrip("\"'“‘(").rstrip("\"'”’),;" if is_code else "\"'”’),;.:!?")
        if word and token not in _BREAKS:
            is_lone = is_code and tokens[at - 1] == "`" and tokens[at + 1 : at + 2] == ["`"]
            found[-1].append(f"`{word}`" if is_lone else word)
        if token in _BREAKS or token[-1] in (";" if is_code else ",;.:!?"):
            found.append([])
    return found
