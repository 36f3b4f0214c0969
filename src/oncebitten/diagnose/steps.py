"""Diagnose one step: judge it, redact it, find the part that failed and the error."""

from __future__ import annotations

from oncebitten.core.diagnosis import Diagnosis
from oncebitten.core.programs import (
    base_name,
    does_work,
    is_ours,
    is_plumbing,
    launched,
    lead,
    program,
)
from oncebitten.core.shell import split
from oncebitten.core.text import clean, shorten
from oncebitten.diagnose.chain import (
    failing_part,
    failing_stage,
    is_from_shell,
    speaker,
    status_candidates,
)
from oncebitten.diagnose.noise import without_known_noise
from oncebitten.diagnose.problems import error_line, find_problem
from oncebitten.diagnose.targets import narrowed
from oncebitten.diagnose.verdict import Verdict, judge
from oncebitten.redact import DEFAULT, Redactor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.shell import Part
    from oncebitten.core.step import Step

_MAX_ARGUMENT_CHARS = 200
_MAX_SCRIPT_CHARS = 4000
_MAX_ARGUMENTS = 12

_MAX_SHARES = 8


def diagnose(step: Step, redactor: Redactor = DEFAULT, verdict: Verdict | None = None) -> Diagnosis:
    """All that can be said of one step. Pass the verdict if it is already known.

    Where several parts of a chain failed, the problem is that of the last.
    """
    whole, each = _diagnose(step, redactor, verdict or judge(step))
    each[-1].output = whole
    return each[-1]


def diagnose_each(step: Step, redactor: Redactor, verdict: Verdict | None) -> list[Diagnosis]:
    """One diagnosis for each part that is seen to fail, with its own share of the output."""
    return _diagnose(step, redactor, verdict or judge(step))[1]


def _diagnose(step: Step, redactor: Redactor, verdict: Verdict) -> tuple[str, list[Diagnosis]]:
    if step.kind == "shell":
        printed = step.output if verdict.output is None else verdict.output
        command, output = redactor.call(step.command, without_known_noise(printed, step.command))
    else:
        command = describe_call(step.tool, arguments(step, redactor))
        output = redactor.call("", step.output)[1]
    parts = split(command) if step.kind == "shell" else []
    each = []
    for among, share in (verdict.failed and shares(parts, output)) or [([], output)]:
        found = Diagnosis(
            command=command, output=share, reason=verdict.reason, masked=verdict.masked
        )
        if verdict.failed or (parts and step.status == "error"):
            targets = [redactor.text(path) for path in step.paths if step.kind == "read"]
            _examine(found, step, parts, among or _candidates(parts, step, verdict), targets)
        if not verdict.failed:
            found.problem = None
        each.append(found)
    return output, sorted(each, key=lambda found: found.position or len(parts))


def _examine(
    found: Diagnosis, step: Step, parts: list[Part], among: list[int], targets: list[str]
) -> None:
    """Fill in the error, and the part out of those in `among` that printed it."""
    exit_code = step.exit_code or None
    stage = lead(parts[-1]) if parts else None
    found.program = guess = program(stage) if stage else "" if parts else clean(step.tool)
    problem = find_problem(found.output, program=guess, exit_code=exit_code)
    found.failed_command = found.command
    if parts:
        # The headline of a silent failure is ours, and names no more than a guess.
        said = "" if problem.rule == "silent" else problem.headline
        index = failing_part(parts, among, found.output, said)
        stage = None if index is None else failing_stage(parts[index], problem.headline)
        if index is not None:
            found.position, found.failed_command = index + 1, parts[index].text
        found.program = program(stage) if stage else ""
        targets = stage.words[1:] if stage and found.program.endswith(" api") else []
    # The program shapes only an error that a rule did not know.
    if found.program != guess and (problem.weak or problem.rule == "guess"):
        problem = find_problem(found.output, program=found.program, exit_code=exit_code)
    found.problem = narrowed(problem, targets)


def arguments(step: Step, redactor: Redactor) -> dict[str, str]:
    """The short arguments of a tool that is no shell, redacted. An edit's text is left out."""
    if step.kind == "edit":
        return {"path": redactor.text(clean(", ".join(step.paths)))}
    found = {}
    for name, value in list(step.input.items())[:_MAX_ARGUMENTS]:
        text = str(value)
        if name == "input" and step.kind == "other" and isinstance(value, str):  # a script
            found[name] = shorten(redactor.call("", text)[1], _MAX_SCRIPT_CHARS)
        elif isinstance(value, str | int | float) and len(text) <= _MAX_ARGUMENT_CHARS:
            # Redacted as a field, since the name may be all that shows the value to be secret.
            field = redactor.text(clean(f'"{name}": "{text}"'))
            name, _, text = field[1:].partition('": ')
            found[name] = text.removeprefix('"').removesuffix('"')
    return found


def describe_call(tool: str, given: dict[str, str]) -> str:
    listed = ", ".join(f"{name}: {value}" for name, value in given.items())
    return f"{clean(tool)}({listed})"


def _candidates(parts: list[Part], step: Step, verdict: Verdict) -> list[int]:
    among = status_candidates(parts) if step.status == "error" else list(range(len(parts)))
    if verdict.failed and not any(_works(parts[index]) for index in among):
        # The status is that of a trailing `grep` or `ls`; the error may be an earlier part's.
        among = sorted({*among, *(index for index, part in enumerate(parts) if _works(part))})
    return [
        n for n in among if _works(parts[n]) or not any(map(is_ours, parts[n].leaves()))
    ] or among


def _works(part: Part) -> bool:
    return any(map(does_work, part.leaves()))


# Share out the output of a chain in which more than one part failed.


def shares(parts: list[Part], output: str) -> list[tuple[list[int], str]]:
    """Each failure's text, with the parts that it may be from. Empty unless there are several.

    Only the shell and small tools sign each line, so only theirs can be told from the rest.
    """
    if all(part.joiner in ("", "&&") and len(part.stages) == 1 for part in parts):
        return []
    owners: dict[str, set[int]] = {}
    small = set()
    for index, part in enumerate(parts):
        for stage in part.leaves():
            if stage.words:
                name = base_name(launched(stage)[0])
                owners.setdefault(name, set()).add(index)
                small |= set() if does_work(stage) and not is_plumbing(name) else {name}
    signed: dict[int, list[str]] = {}
    rest = []
    for line in output.split("\n"):
        who = speaker(line) if ": " in line and not line[:1].isspace() else ""
        if len(owners.get(who, ())) == 1 and (who in small or is_from_shell(line)):
            signed.setdefault(min(owners[who]), []).append(line)
        else:
            rest.append(line)
    texts = {index: "\n".join(lines) for index, lines in list(signed.items())[-_MAX_SHARES:]}
    found = [([index], text) for index, text in texts.items() if error_line(text)]
    working = [
        index
        for index, part in enumerate(parts)
        if index not in signed and any(map(does_work, part.leaves()))
    ]
    if found and working and error_line("\n".join(rest)):
        found.append((working, "\n".join(rest)))
    return found if len(found) > 1 else []
