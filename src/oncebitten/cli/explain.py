"""`oncebitten explain`."""

from __future__ import annotations

import json
import sys
from typing import Any

import click

from oncebitten.browse.explain import explain, hint_with_reason, origin_here, shell_step
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.stdin import TOO_LONG, stdin_lines, stdin_text
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.config.origin import Origin
from oncebitten.core.diagnosis import Diagnosis
from oncebitten.core.errors import InputError
from oncebitten.lessons.gate import FailedCall

_FIELDS = {"command": (str, "text"), "output": (str, "text"), "exit_code": (int, "an integer")}


@click.command("explain")
@click.argument("command", required=False)
@click.option("--error", metavar="TEXT", default="", help="Its output; - reads stdin.")
@click.option(
    "--exit-code", type=int, metavar="N", default=1, show_default=True, help="Its exit status."
)
@click.option(
    "--jsonl", is_flag=True, help="Read lines of {id, command, output, exit_code} from stdin."
)
@common_options
def explain_command(
    common: Common, command: str | None, error: str, exit_code: int, jsonl: bool
) -> None:
    """Show how one failure is read, the hint that it would get, and why.

    COMMAND is not run, and nothing is stored. Errors count as the same when all under "Grouped by"
    is the same: the class, the message without its varying parts, and the file type.

    \b
    Examples:
      oncebitten explain "pytest -q" --error "No module named 'yaml'"
      make 2>&1 | oncebitten explain make --error - --exit-code 2
    """
    origin = origin_here(common.project)
    common.debug(f"the store is in {origin.home}; the project is {origin.project}")
    if jsonl:
        if command is not None or error:
            raise click.UsageError("--jsonl reads its failures from stdin, and takes no other.")
        _explain_stream(origin)
        return
    if command is None:
        raise click.UsageError("Give the COMMAND that failed, or --jsonl.")
    show_warnings(origin.settings.warnings)
    output = stdin_text() if error == "-" else error
    step = shell_step(command, output, exit_code)
    diagnosis = explain(step, origin)
    found, why = None, None
    if diagnosis.problem:
        found, why = hint_with_reason(FailedCall.diagnosed(diagnosis, step.cwd), origin, common.now)
    hint = found.text if found else None
    if common.as_json:
        shapes.print_json(shapes.of_diagnosis(diagnosis) | {"hint": hint, "why": why})
    else:
        _show_stages(Screen(), diagnosis, hint, why)
        if diagnosis.problem and not hint:
            from oncebitten.cli.store_access import say_if_project_is_unknown  # slow to import

            say_if_project_is_unknown(origin.project)


def _explain_stream(origin: Origin) -> None:
    bad_lines = 0
    for number, text in enumerate(stdin_lines(), 1):
        if text is not None and not text.strip():
            continue
        try:
            row = _parse(text)
            command, output = (row.get(name) or "" for name in ("command", "output"))
            step = shell_step(command, output, row.get("exit_code"))
        except InputError as error:
            bad_lines += 1
            click.echo(f"oncebitten: line {number} of stdin: {error}", err=True)
            continue
        diagnosis = explain(step, origin)
        shapes.print_json({"id": row.get("id")} | shapes.of_diagnosis(diagnosis))
        sys.stdout.flush()
    if bad_lines:
        raise InputError(
            f"{bad_lines} of the lines could not be read; the rest were explained.\n"
            "Each line is one JSON object: {id, command, output, exit_code}."
        )


def _parse(line: str | None) -> dict[str, Any]:
    if line is None:
        raise InputError(f"it is {TOO_LONG}")
    try:
        row = json.loads(line, strict=False)
    except (ValueError, RecursionError):
        raise InputError("it is not valid JSON") from None
    if not isinstance(row, dict) or not row.keys() & _FIELDS.keys():
        raise InputError("it is not an object with a command or an output")
    try:
        json.dumps(row.get("id"), allow_nan=False)
    except ValueError:
        raise InputError("id is not a finite number") from None
    for name, (kind, in_words) in _FIELDS.items():
        if row.get(name) is not None and type(row[name]) is not kind:
            raise InputError(f"{name} is not {in_words}")
    return row


def _show_stages(screen: Screen, diagnosis: Diagnosis, hint: str | None, why: str | None) -> None:
    problem = diagnosis.problem
    screen.field("Redacted", f"$ {diagnosis.command}\n{diagnosis.output}".rstrip())
    screen.field("A failure?", f"{'yes' if problem else 'no'}: {diagnosis.reason}")
    if problem is None:
        return
    if diagnosis.failed_command != diagnosis.command.strip():
        part = f"{diagnosis.position}: {diagnosis.failed_command}"
        screen.field(
            "Failing part", part if diagnosis.position else "can't be told from the output"
        )
    screen.field("Error", problem.headline, "red")
    screen.field("Category", ", ".join((problem.category, *problem.tags)))
    shared = (problem.error_class, problem.template, problem.extension)
    screen.field("Grouped by", " · ".join(filter(None, shared)))
    screen.field("Fingerprint", problem.fingerprint[:39], "dim")
    if problem.weak:
        screen.field("Too general", "It has many causes, so a fix must fit the command too.")
    screen.field("Hint", hint or "none", "green" if hint else "dim")
    screen.field("Why", why)
