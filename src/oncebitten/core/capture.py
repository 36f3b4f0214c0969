"""One failed command, as its file holds it."""

from __future__ import annotations

#: The agent of a capture that names none.
BY_HAND = "manual"


class Capture:
    """Every text in it is redacted."""

    def __init__(
        self,
        *,
        id: str,
        captured_at: float,
        command: str,
        full_chain: str,
        error: str,
        failed_at: int | None = None,
        exit_code: int | None = None,
        masked: bool = False,
        fingerprint: str = "",
        fingerprint_version: int = 1,
        tool: str = "shell",
        project: str = "",
        project_name: str = "",
        project_root: str = "",
        working_dir: str = "",
        client: str = "",
        agent: str = "",
        session_id: str = "",
        call_id: str = "",
        suggestion: str = "",
        correction: str = "",
        corrected_by: str = "",
        corrected_at: float | None = None,
        correction_scope: str = "",
    ) -> None:
        #: 16 random hex digits. The file's name ends in the first six.
        self.id = id
        self.captured_at = captured_at
        #: The part that failed, or the whole command where that can't be told.
        self.command = command
        self.full_chain = full_chain
        self.error = error
        self.failed_at = failed_at
        self.exit_code = exit_code
        self.masked = masked
        self.fingerprint = fingerprint
        self.fingerprint_version = fingerprint_version
        self.tool = tool
        #: The key, name and root of its `Project`.
        self.project = project
        self.project_name = project_name
        self.project_root = project_root
        self.working_dir = working_dir
        #: The client, session and call are empty for a capture made by hand.
        self.client = client
        self.agent = agent
        self.session_id = session_id
        self.call_id = call_id
        #: The advice that was known when it was captured. A record only: it teaches nothing.
        self.suggestion = suggestion
        #: What somebody says fixes it, and who: "person" (also when empty) or "agent".
        self.correction = correction
        self.corrected_by = corrected_by
        self.corrected_at = corrected_at
        #: "global" for every project; else "project", or empty.
        self.correction_scope = correction_scope
