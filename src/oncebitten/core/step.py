"""A tool call, and a hook's event, in the same shape for every client. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    Kind = Literal["shell", "edit", "read", "search", "other"]
    Status = Literal["ok", "error", "cancelled", "unknown"]
    EventKind = Literal[
        "start", "prompt", "before", "tool", "compaction", "request", "end", "other"
    ]

#: More than any system lets a shell be given, or a model writes in one reply.
MAX_COMMAND_CHARS = 1 << 20
LONG_COMMAND = f"a command longer than {MAX_COMMAND_CHARS:,} characters"

#: How each of the guard's reasons starts.
STOPPED = "oncebitten stopped this command"
_MAX_PREFACE_CHARS = 400

#: Each has a package of that name in `clients`.
CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode", "copilot-cli", "pi", "cursor")
#: What they set in the shells that they start.
AGENT_VARIABLES = (
    "CLAUDECODE",
    "CODEX_CI",
    "CODEX_SANDBOX",
    "CODEX_SANDBOX_NETWORK_DISABLED",
    "CODEX_THREAD_ID",
    "COPILOT_CLI",
    "CURSOR_AGENT",
    "GEMINI_CLI",
    "OPENCODE",
    "PI_CODING_AGENT",
)


# One tool call, in the same shape for every client.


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
        #: How many calls of its session came before it in the transcript.
        self.number = 0

    @property
    def was_stopped(self) -> bool:
        """Whether its result is our guard's reason. Clients put a few words of their own first."""
        return self.exit_code != 0 and STOPPED in self.output[:_MAX_PREFACE_CHARS]

    def __repr__(self) -> str:
        return f"Step({self.call_id!r}, {self.tool!r}, {self.status!r})"


# What a client tells its hook, in the same shape for every client.


class Event:
    def __init__(
        self,
        kind: EventKind,
        name: str,
        *,
        session_id: str = "",
        parent_id: str = "",
        cwd: str = "",
        transcripts: tuple[str, ...] = (),
        step: Step | None = None,
        task: str = "",
        is_compacted: bool = False,
    ) -> None:
        #: "start" when a session has begun; "before" when a call is about to run; "tool" when a
        #: call has ended, and "end" when a turn or a session has. "request" when the model is about
        #: to be asked after a compaction, and "compaction" for news of one whose reply can't reach
        #: the model.
        self.kind = kind
        #: The client's own name for it, which some clients want back in the reply.
        self.name = name
        #: As the transcript's reader gives it, so that both sightings are of one session.
        self.session_id = session_id
        self.parent_id = parent_id
        self.cwd = cwd
        #: The files and folders that hold this session and its sub-agents. They may not exist.
        self.transcripts = transcripts
        self.step = step
        #: The words of a prompt. They are never stored.
        self.task = task
        #: Whether it is the first sign that the conversation has been replaced by a summary.
        self.is_compacted = is_compacted
        #: The client's time for it. The same for every hook that is given this event.
        self.moment = ""
        #: Its client would not have sent it: it is from another that runs this one's hooks too.
        self.is_foreign = False
        #: What to print when there is nothing to say.
        self.empty_reply = ""
        #: For a client that shows no `systemMessage`: a notice as a line to print before the reply.
        self.notice_line: Callable[[str], dict[str, object]] | None = None
        #: A briefing that is due goes with its reply, since that to a prompt can't carry one.
        self.stands_for_prompt = False
        #: For a client that gives no such sign: how to search its first transcript from a byte on.
        self.look_for_compaction: Callable[[str, int], tuple[bool, int]] | None = None
        #: Gives the session's latest calls as far as the client has recorded them, without results.
        #: A prompt is among them, as a call of the tool "prompt".
        self.recent_calls: Callable[[], list[Step]] | None = None
