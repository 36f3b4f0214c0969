"""The client, agent, session and project of a call. Light."""

from __future__ import annotations

import os

from oncebitten.core.project import Project, identify
from oncebitten.core.text import MAX_NAME_CHARS, clean
from oncebitten.redact import DEFAULT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.core.settings import Settings


# Who is at work, and where.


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


# A folder's project, with no secret from its remote in its identity.


def project_at(folder: str, remote: str = "") -> Project:
    return identify(folder, remote, DEFAULT.text)
