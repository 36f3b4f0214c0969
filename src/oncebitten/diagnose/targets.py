"""Some errors don't say what was not found. The call does, so the error takes it from there."""

from __future__ import annotations

from oncebitten.diagnose.fingerprint import fingerprint
from oncebitten.diagnose.problems import find_problem
from oncebitten.diagnose.words import without_numbers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.diagnosis import Problem


def narrowed(problem: Problem, targets: list[str]) -> Problem:
    """`targets` are the files that a tool was to read, or the arguments of a command."""
    if not problem.weak or problem.subjects:
        return problem
    if "missing-file" in problem.tags and len(targets) == 1:
        return find_problem(f"Path does not exist: {targets[0]}")
    # An API client's route. A whole URL is left out, as its host and ids change from run to run.
    routes = [word for word in targets if word.count("/") > 1 and word[:1].isalpha()]
    if "not-found" in problem.tags and routes and not any(c in routes[0] for c in " :$="):
        route = without_numbers(routes[0])
        problem.headline += f" for {route}"
        problem.template += f" for {route}"
        problem.shape += " for <NAME>"
        problem.subjects, problem.weak = (routes[0],), False
        problem.fingerprint = fingerprint(problem.error_class, problem.template)
    return problem
