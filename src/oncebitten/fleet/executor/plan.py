"""An executor's options."""

from __future__ import annotations

import os
import re
import shutil
import socket
from dataclasses import dataclass
from itertools import takewhile

from oncebitten.core.errors import InputError
from oncebitten.core.flags import value_of
from oncebitten.core.programs import base_name, launched
from oncebitten.core.run_command import command_line
from oncebitten.core.shell import split

#: An argument that is replaced by the prompt.
PROMPT = "{prompt}"
#: The program, or its package.
_CLAUDE = re.compile(r"claude(?:-code)?(?:@\S{1,100})?")


@dataclass(frozen=True, slots=True)
class Plan:
    agent: str
    command: tuple[str, ...]
    consumer: str
    #: Empty for the one in the home folder.
    outbox: str
    #: For the tasks that name none. None is the working directory's.
    project: str | None
    #: Prices the tokens of a client that names no model.
    model: str
    timeout_s: float
    max_attempts: int
    retry_after_s: float
    claim_after_s: float
    max_tasks: int | None
    exits_when_idle: bool
    passed_variables: tuple[str, ...]
    withheld_variables: tuple[str, ...]
    #: The descriptors to which the agent's stdout and stderr go. None drops them.
    output: tuple[int, int] | None


def own_consumer() -> str:
    """A unique consumer name. In containers every executor may have the same process id."""
    return f"{socket.gethostname()}-{os.getpid()}-{os.urandom(2).hex()}"


def check_command(command: tuple[str, ...]) -> None:
    if PROMPT in (command[0], command_line(command)):
        raise InputError(
            f"{PROMPT} stands where a program or a script should be, so tasks would be run as "
            "commands.\nNothing was taken. Make it an argument of your agent."
        )
    if not shutil.which(command[0]):
        reason = "not executable" if os.path.exists(command[0]) else "command not found"
        raise cannot_start(command, reason)


def lack_of_hooks(command: tuple[str, ...]) -> str:
    """A warning if the command, or the script that it is, starts Claude Code with no hooks."""
    for stage in (stage for part in split(command_line(command)) for stage in part.leaves()):
        options = list(takewhile(lambda word: word != "--", launched(stage)))
        if "--bare" in options and any(map(_CLAUDE.fullmatch, map(base_name, options))):
            return (
                "`claude --bare` runs no hooks, so the agent gets no hint after a failure, and the "
                "guard stops nothing. Its briefing is still in the prompt. Leave out --bare."
            )
    return ""


def cannot_start(command: tuple[str, ...], reason: str) -> InputError:
    return InputError(
        f"can't start {command[0]}: {reason}.\nIts tasks stay queued. Mend the command after --."
    )


def model_in(command: tuple[str, ...]) -> str:
    """The value of the command's `--model`. `-m` is too common a flag to be taken for it."""
    return value_of("--model", command)
