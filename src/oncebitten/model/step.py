"""One tool call, in the same shape for every client."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Kind = Literal["shell", "edit", "read", "search", "other"]
    Status = Literal["ok", "error", "cancelled", "unknown"]

#: More than any system lets a shell be given, or a model writes in one reply.
MAX_COMMAND_CHARS = 1 << 20
LONG_COMMAND = f"a command longer than {MAX_COMMAND_CHARS:,} characters"


class Step:
    """A tool call with its result, as the client recorded it: not yet cleaned or redacted.

    A plain class, because importing `dataclasses` takes longer than starting Python.
    """

    def __init__(
        self,
        *,
        call_id: str = "",
        alias: str = "",
        at: float | None = None,
        tool: str = "shell",
        kind: Kind = "shell",
        command: str = "",
        input: dict[str, object] | None = None,
        paths: tuple[str, ...] = (),
        output: str = "",
        status: Status = "unknown",
        exit_code: int | None = None,
        cwd: str = "",
        turn: int = 0,
        prompt: int = 0,
    ) -> None:
        #: The transcript's own id for the call.
        self.call_id = call_id
        #: A second identity within the session, where a client's formats number calls differently.
        self.alias = alias
        #: Unix seconds; None where the format has no times.
        self.at = at
        #: The client's own name for the tool.
        self.tool = tool
        self.kind = kind
        #: The command line of a shell call, without a `bash -lc` that the client put around it.
        self.command = command
        self.input = input or {}
        #: The files that an edit changed or a read opened.
        self.paths = paths
        #: What the tool printed, without the client's wrapping.
        self.output = output
        #: "cancelled" covers denied and interrupted calls; "unknown" those never seen to end.
        self.status = status
        self.exit_code = exit_code
        #: The directory in which the call started.
        self.cwd = cwd
        #: The model reply that made the call, from 1. Parallel calls share it. 0 if unknown.
        self.turn = turn
        #: How many prompts a person had typed before the call.
        self.prompt = prompt

    def __repr__(self) -> str:
        return f"Step({self.call_id!r}, {self.tool!r}, {self.status!r})"
