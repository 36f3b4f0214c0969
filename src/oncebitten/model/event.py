"""What a client tells its hook, in the same shape for every client."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    from oncebitten.model.step import Step

    EventKind = Literal["start", "prompt", "tool", "compaction", "request", "end", "other"]

CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode")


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
        #: "start" when a session has begun; "tool" when a call has ended, and "end" when a turn or
        #: a session has. "request" when the model is about to be asked after a compaction, and
        #: "compaction" for news of one whose reply can't reach the model.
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
        #: For a client that gives no such sign: how to search its first transcript from a byte on.
        self.look_for_compaction: Callable[[str, int], tuple[bool, int]] | None = None
