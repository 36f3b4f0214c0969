"""What a client tells its hook, in the same shape for every client."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from oncebitten.model.step import Step

    EventKind = Literal["tool", "end", "other"]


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
    ) -> None:
        #: "tool" when a call has ended; "end" when a turn or a session has.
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
