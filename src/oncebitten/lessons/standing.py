"""Which lessons hold whatever the task is."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten.causes.match import named
from oncebitten.core.pattern import LearningSample
from oncebitten.core.programs import names
from oncebitten.core.remedy import Remedy

#: What builds, checks and runs a project. Nearly every task comes to use its own.
_RUNNERS = names(
    "bazel, biome, bun, bundle, cargo, cmake, composer, ctest, dart, deno, dotnet, eslint, flutter,"
    "go, golangci-lint, gradle, gradlew, hatch, jest, just, make, mise, mix, mvn, mvnw, mypy, nox,"
    "npm, pdm, phpunit, pnpm, poetry, pre-commit, prettier, pyright, pytest, python, python3, rake,"
    "rspec, ruff, sbt, swift, task, tox, tsc, turbo, uv, vitest, xcodebuild, yarn, zig"
)
#: Work that only some tasks ask for, though the runner does it.
_ERRANDS = ("bench", "deploy", "doc", "publish", "release", "upload")


def is_for_any_task(remedy: Remedy, program: str, _samples: Sequence[LearningSample] = ()) -> bool:
    """Whether it is about the shell, the machine's everyday tools or the project's runner."""
    if (cause := named(remedy.cause)) and cause.is_for_any_task:
        return True
    tool, _, work = program.partition(" ")
    return tool in _RUNNERS and not (remedy.reported or any(map(work.__contains__, _ERRANDS)))
