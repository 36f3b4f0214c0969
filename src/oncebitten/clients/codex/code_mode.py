"""Code mode, in which the model writes JavaScript and the script calls the real tools.

What a script ran is recorded in items. Only its result tells of the calls that left none.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from oncebitten.clients.codex import tools
from oncebitten.clients.fields import first_text
from oncebitten.clients.reading.decode import decode
from oncebitten.model.step import Step

TOOLS = ("exec", "wait")
_COMMAND = re.compile(r'\bcmd"?\s{0,8}:\s{0,8}("(?:[^"\\\n]|\\.){0,20000}")')
_RUNNING = re.compile(r'(?m)^\{"chunk_id":[^\n]{0,100}?"session_id":(\d{1,20})')


def running_commands(script: Step, result: str) -> Iterator[tuple[str, Step]]:
    """The process id of each command that outlived the script, and what is known of it."""
    literals = _COMMAND.findall(first_text(script.input, "input"))
    command = decode(literals[0], str) if len(literals) == 1 else None
    for process_id in dict.fromkeys(_RUNNING.findall(result)):
        yield process_id, tools.start("exec_command", {"cmd": command or ""}, script.cwd)


def failure(script: Step, result: str) -> Step | None:
    """The step to blame if the script threw: the tool that refused, or else the script."""
    if not result.startswith("Script failed"):
        return None
    error = result.rpartition("Script error:\n")[2]
    code = first_text(script.input, "input")
    step = script
    if error.startswith("apply_patch"):
        step = tools.start("apply_patch", {"input": code.replace("\\n", "\n")}, script.cwd)
    tools.finish(step, error)
    if step.status != "cancelled":
        step.status = "error"
    return step
