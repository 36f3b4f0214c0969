"""Who is at work, and where. Light."""

from __future__ import annotations

import os

from oncebitten.text.clean import MAX_NAME_CHARS, clean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.model.project import Project
    from oncebitten.model.settings import Settings


class Origin:
    """The client and session are empty for what a person gives by hand."""

    def __init__(
        self,
        project: Project,
        settings: Settings,
        home: str,
        client: str = "",
        session_id: str = "",
        agent: str = "",
    ) -> None:
        self.project = project
        self.settings = settings
        self.home = home
        self.client = client
        self.session_id = session_id
        self.agent = clean(agent).strip()[:MAX_NAME_CHARS] or agent_name(client)


def agent_name(client: str) -> str:
    return clean(os.environ.get("ONCEBITTEN_AGENT", "")).strip()[:MAX_NAME_CHARS] or client
