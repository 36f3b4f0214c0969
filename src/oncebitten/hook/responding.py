"""What the hook does about a failure, and about the end of a turn."""

from __future__ import annotations

import os
import time

from oncebitten.config import load_at
from oncebitten.model.project import Project
from oncebitten.pipeline.identifying import project_at
from oncebitten.pipeline.live import Origin, agent_name, capture_failure
from oncebitten.store.home import home_folder
from oncebitten.store.session_records import Due, is_first_hint, mark_due

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.diagnose.verdict import Verdict
    from oncebitten.model.event import Event


def respond(
    client: str,
    event: Event,
    verdict: Verdict | None,
    arguments: list[str],
    debug: Callable[[str], None],
) -> str | None:
    """The hint for the model, if there is one to give."""
    home, cwd = home_folder(), event.cwd or os.getcwd()
    project = project_at(cwd)
    settings = load_at(cwd, project.root, home)
    if not settings.enabled:
        debug("capture is turned off")
        return None
    # No event ends a sub-agent's turn, so it is learned from when its parent's ends.
    if event.kind == "end" or event.parent_id:
        due = Due(client, event.session_id, project.root, agent_name(client), event.transcripts)
        mark_due(home, due)
    if event.step is None:
        from oncebitten.hook.detaching import start_learner

        debug("started the learner" if start_learner(home) else "a learner is running already")
        return None
    now = _clock(arguments)
    if name := _option(arguments, "--project"):
        project = Project(f"name:{name}", name)
    origin = Origin(project, settings, home, client, event.session_id)
    for captured in capture_failure(event.step, origin, now, verdict, debug):
        if captured.hint is None:
            continue
        fingerprint = captured.capture.fingerprint
        if not event.session_id or is_first_hint(home, event.session_id, fingerprint, now):
            return captured.hint.text
        debug("this session has had that hint")
    return None


def _clock(arguments: list[str]) -> float:
    if given := _option(arguments, "--as-of"):
        from oncebitten.text.moments import parse_moment

        return parse_moment(given)
    return time.time()


def _option(arguments: list[str], flag: str) -> str:
    words = [piece for word in arguments for piece in word.split("=", 1)]
    return words[words.index(flag) + 1] if flag in words[:-1] else ""
