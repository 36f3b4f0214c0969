"""The files and dependency versions that a lesson depends on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oncebitten.core.pattern import Pattern
from oncebitten.core.programs import does_work, names, program
from oncebitten.core.remedy import Remedy
from oncebitten.core.shell import Stage
from oncebitten.staleness.manifests import ECOSYSTEMS, Ecosystem, package_name
from oncebitten.staleness.references import (
    Reference,
    Trace,
    advised_clauses,
    advised_files,
    failing_files,
    folders_of,
    stages_of,
)

#: Python modules and Node commands whose package has another name.
_PROVIDERS: dict[Ecosystem, dict[str, str]] = {
    "python": {
        "attr": "attrs",
        "bs4": "beautifulsoup4",
        "crypto": "pycryptodome",
        "cv2": "opencv-python opencv-python-headless",
        "django-admin": "django",
        "fitz": "pymupdf",
        "git": "gitpython",
        "google-protobuf": "protobuf",
        "grpc": "grpcio",
        "lint-imports": "import-linter",
        "mysqldb": "mysqlclient",
        "pil": "pillow",
        "pkg-resources": "setuptools",
        "rest-framework": "djangorestframework",
        "skimage": "scikit-image",
        "sklearn": "scikit-learn",
        "sphinx-build": "sphinx",
        "xdist": "pytest-xdist",
    },
    "node": {
        "biome": "@biomejs/biome",
        "changeset": "@changesets/cli",
        "nest": "@nestjs/cli",
        "ng": "@angular/cli",
        "playwright": "@playwright/test",
        "tsc": "typescript",
    },
}
_NAME = r"(@?\w[\w./@-]{0,200})"
_QUOTE = r"['\"`]{1,2}"
_MODULES: tuple[tuple[Ecosystem, str], ...] = (
    ("python", rf"No module named {_QUOTE}?{_NAME}"),
    ("python", rf"cannot import name \S+ from (?:partially initialized module )?'{_NAME}"),
    ("python", rf"module '{_NAME}' has no attribute"),
    ("python", r"(?:site|dist)-packages/(\w+)"),
    ("python", r"^([a-z_]\w*)(?:\.\w+)*\.[A-Z]\w*:"),
    (
        "node",
        rf"(?:[Mm]odule|[Pp]ackage|resolve|resolve import) {_QUOTE}(?!\S+ has no attr){_NAME}",
    ),
    ("node", r".*node_modules/((?:@[\w.-]+/)?\w[\w.-]*)"),
    ("rust", r"(?:unresolved imports?|crate|crate for|crate or module|package) `(\w[\w-]*)"),
    ("rust", r"/registry/src/[^/]+/([\w-]+?)-[0-9]+\."),
    ("go", r"(?<![\w./@-])(?:\S*/pkg/mod/)?([a-z0-9-]+(?:\.[a-z0-9-]+)+/[\w./-]+)"),
)
_VERSIONED = re.compile(
    r"(?<![\w./@-])((?:@[\w.-]+/)?[A-Za-z][\w./-]*)(?:\[[\w,-]*\])?"
    r"(?:@[\^~v]?[0-9]| ?(?:[=~<>]=|<) ?[0-9]| v[0-9]"
    r"| (?:to |version )?[0-9]+(?:\.(?:[0-9]+|x)){1,2}(?!\.?\w))"
)
#: "We are on react 17". After other words, a bare number is as likely a count or a port.
_MAJOR = re.compile(
    r"(?i)\b(?:on|use[sd]?|using|needs?|requires?|have|has|with|for|in|since|is|pin|keep|to)"
    r" ((?:@[\w.-]+/)?[a-z][\w.-]*) (?:version |at )?[\^~]?[0-9]{1,2}\+?(?![\w.:/%-])"
    r"(?! (?:times|seconds?|minutes?|hours?|ms|workers|threads|retries)\b)"
)
_INSTALLING = names(
    "--with, add, bump, bumped, downgrade, downgraded, get, i, install, installed, pin, pinned,"
    "reinstall, update, upgrade, upgraded"
)
_MANAGERS: dict[str, Ecosystem] = {
    **dict.fromkeys(names("pdm, pip, pip3, pipenv, poetry, python, python3, uv, uvx"), "python"),
    **dict.fromkeys(names("bun, bunx, node, npm, npx, pnpm, yarn"), "node"),
    "cargo": "rust",
    "go": "go",
}
#: They come with the machine, whatever package has the same name.
_SYSTEM_TOOLS = names("bash, curl, docker, gh, git, make, mysql, psql, sh, sqlite3, ssh, tar")
#: In prose these verbs take any object: "add a check", "update requests to use the proxy".
_VAGUE = names("add, get, i, update")
_MAX_TEXT_CHARS = 1000


# The packages that a lesson is about: the failing tool, the error's module, the advice's own.


@dataclass(frozen=True, slots=True)
class Dependency:
    #: As the lesson writes it: a package, a module or a command.
    name: str
    #: None where the lesson does not show it.
    ecosystem: Ecosystem | None = None

    def packages(self) -> dict[Ecosystem, list[str]]:
        """The packages that may provide it, the likeliest first."""
        among = [self.ecosystem] if self.ecosystem else ECOSYSTEMS
        return {ecosystem: _packages(ecosystem, self.name) for ecosystem in among}


def dependencies_of(remedy: Remedy | None, traces: Sequence[Trace]) -> list[Dependency]:
    """The dependencies that the advice names, and those that all the failures share."""
    each = [list(_of_failure(trace)) for trace in traces]
    shared = [{one.name for one in found} for found in each]
    failing = [one for found in each[:1] for one in found if all(one.name in s for s in shared)]
    return list(dict.fromkeys([*failing, *_of_advice(remedy)]))


def _of_failure(trace: Trace) -> Iterator[Dependency]:
    problem = trace.problem
    texts = [text[:_MAX_TEXT_CHARS] for text in (problem.headline, *problem.files[:1])]
    modules = [
        Dependency(match[1].rstrip("."), ecosystem)
        for ecosystem, pattern in _MODULES
        for text in texts
        if (match := re.search(pattern, text.replace("\\", "/")))
    ]
    yield from modules
    yield from map(Dependency, _VERSIONED.findall(texts[0]))
    # A failing assertion, a missing module or a server that is down is not the test runner's doing.
    is_elsewhere = problem.cause in ("code", "transient") or problem.category.startswith(
        ("infra:network", "api:", "runtime:import")
    )
    if not (modules or is_elsewhere) or {"lint", "missing-command"} & set(problem.tags):
        for stage in stages_of(trace):
            yield from _tool(stage.words)


def _of_advice(remedy: Remedy | None) -> Iterator[Dependency]:
    for clause in advised_clauses(remedy):
        words = [word.strip("`") for word in clause]
        start = next((at for at, word in enumerate(words) if word in _MANAGERS), None)
        ecosystem = None if start is None else _MANAGERS[words[start]]
        yield from (Dependency(name, ecosystem) for name in _VERSIONED.findall(" ".join(words)))
        yield from (Dependency(name.lower(), ecosystem) for name in _MAJOR.findall(" ".join(words)))
        if start is not None:
            yield from _tool(words[start:])
        for at, word in enumerate(map(str.lower, words)):
            if word in _INSTALLING and (ecosystem or word not in _VAGUE):
                operands = [one for one in words[at + 1 :] if one[:1] != "-" and one != "first"]
                for operand in operands if ecosystem and word != "--with" else operands[:1]:
                    if operand in ("and", "for", "from", "in", "to", "with"):
                        break
                    if name := re.match(r"@?\w[\w./-]*", operand):
                        yield Dependency(name[0], ecosystem)


def _tool(words: list[str]) -> Iterator[Dependency]:
    stage = Stage()
    stage.words = words
    name = program(stage).partition(" ")[0]
    if does_work(stage) and name not in _MANAGERS and name not in _SYSTEM_TOOLS and "." not in name:
        yield Dependency(name, _MANAGERS.get(words[0]))


def _packages(ecosystem: Ecosystem, name: str) -> list[str]:
    if ecosystem == "node":
        found = ["/".join(name.split("/")[: 2 if name.startswith("@") else 1])]
    else:
        # A module belongs to the package whose name is the longest prefix of its own.
        separator = "/" if ecosystem == "go" else "."
        parts = name.split(separator)
        found = [separator.join(parts[:end]) for end in range(len(parts), 0, -1)]
    found = [package_name(ecosystem, one) for one in found]
    providers = _PROVIDERS.get(ecosystem, {})
    found += [other for one in found for other in providers.get(one, "").split()]
    if ecosystem == "python":
        top = package_name(ecosystem, name.partition(".")[0])
        found += [f"py{top}", f"python-{top}", f"{top}-binary"]
    return found


# The files and dependency versions that a lesson depends on.


@dataclass(frozen=True, slots=True, eq=False)
class Premise:
    advice: str
    #: When the advice last worked, or was given; and when the pattern was last matched.
    advised_at: float
    matched_at: float
    files: list[Reference]
    dependencies: list[Dependency]
    #: Where the failing code may be, the likeliest first.
    folders: list[str]


def premise_of(
    pattern: Pattern, traces: Sequence[Trace], root: str, corrected_at: float | None = None
) -> Premise:
    """Work out what a pattern depends on.

    `traces` are the latest first; `corrected_at` is for advice that is a correction.
    """
    advice = pattern.solution or ""
    source = next((trace for trace in traces if trace.advice == advice), traces[0])
    advised = advised_files(pattern.remedy, source, root)
    return Premise(
        advice,
        advised_at=corrected_at or source.advised_at,
        matched_at=pattern.last_matched,
        files=advised + failing_files(traces, root),
        dependencies=dependencies_of(pattern.remedy, traces),
        folders=folders_of(traces[0], root),
    )
