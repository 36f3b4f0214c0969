"""What the hook does about a prompt, a failure, a compaction and the end of a turn."""

from __future__ import annotations

import os
import time

from oncebitten.config import load_at
from oncebitten.config.origin import Origin, agent_name, project_at
from oncebitten.core.files import home_folder
from oncebitten.core.flags import value_of
from oncebitten.core.project import Project
from oncebitten.ingest import once_per_session
from oncebitten.store.session_records import Due, add_once, mark_due

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.core.step import Event, Step
    from oncebitten.diagnose.verdict import Verdict
    from oncebitten.ingest.captures.live import Captures

_SESSION_ENDS = ("sessionend", "session_shutdown")


def respond(
    client: str,
    event: Event,
    verdict: Verdict | None,
    arguments: list[str],
    debug: Callable[[str], None],
) -> tuple[str, str]:
    """The hint or briefing for the model, and a notice for the person. Either may be empty."""
    home, cwd = home_folder(), event.cwd or os.getcwd()
    project = project_at(cwd)
    settings = load_at(cwd, project.root, home)
    if not settings.enabled:
        debug("capture is turned off")
        return "", ""
    # No event ends a sub-agent's turn, so it is learned from when its parent's ends.
    if event.kind == "end" or event.parent_id:
        due = Due(client, event.session_id, project.root, agent_name(client), event.transcripts)
        due.is_last = event.name.lower() in _SESSION_ENDS
        mark_due(home, due)
    if event.kind == "end":
        from oncebitten.store.learner_process import start_learner

        debug("started the learner" if start_learner(home) else "a learner is running already")
        return "", ""
    now = _clock(arguments)
    if name := value_of("--project", arguments):
        if name != project.name:
            from oncebitten.config.project_settings import origin_without_database

            # Those of this folder, with those of the project that is named.
            settings.custom_patterns = origin_without_database(name, cwd).settings.custom_patterns
        project = Project.named(name)
    origin = Origin(project, settings, home, client, event.session_id)
    if event.kind in ("start", "prompt") and os.environ.get("ONCEBITTEN_SERVER_URL"):
        _fetch_if_lacking(home, project)
    if event.is_compacted and _is_new_compaction(event, home):
        debug("the conversation was compacted")
        once_per_session.note_compaction(origin, now)
    hint, loop = None, ""
    has_failed = verdict and verdict.failed
    if event.step and has_failed and not _is_new_call(event, event.step, home):
        debug("not captured: another hook was given this call first")
    elif event.step and has_failed:
        from oncebitten.hook import loops
        from oncebitten.ingest.captures.live import capture_failure

        captures = capture_failure(event.step, origin, now, verdict, debug)
        hint = _hint(captures, origin, now, debug)
        if captures and event.step.kind == "shell":
            loop = loops.note_failure(event, event.step, captures[-1].capture, origin, now)
        else:
            loops.note_other(event)
    briefing = _briefing(event, origin, now)
    if event.kind != "tool" or briefing:
        debug(f"briefing: {briefing or 'none'}")
    # A sub-agent's prompts and calls may not be on the screen.
    is_seen = event.kind in ("prompt", "tool") and not event.parent_id
    notice = once_per_session.tell_of_waiting(origin, now) if is_seen else ""
    return "\n\n".join(filter(None, (hint, loop, briefing))), notice


def _fetch_if_lacking(home: str, project: Project) -> None:
    from oncebitten.lessons.lookup import lacks_fleets_lessons

    if lacks_fleets_lessons(home, project):
        from oncebitten.store.learner_process import start_learner

        start_learner(home, project.key, project.name, project.root)


# One event may reach the hook twice: it can be installed user-wide, in the project, as a plugin,
# and for another client whose hooks this one runs too.


def _is_new_call(event: Event, step: Step, home: str) -> bool:
    """With neither an id nor a time, a call can't be told from a second try, and counts."""
    from oncebitten.core.digest import short_id

    if not (name := step.call_id or event.moment):
        return True
    # Parallel calls may end at one moment. Too little of the hash to test a password against.
    what = short_id(event.session_id, step.command or repr(step.paths))[:4]
    return _is_first(home, event, f"call {short_id(name)} {what}")


def _is_new_compaction(event: Event, home: str) -> bool:
    """Where it has no time, the length of the transcript stands for one."""
    try:
        return _is_first(
            home, event, f"compaction {event.moment or os.path.getsize(event.transcripts[0])!r}"
        )
    except (IndexError, OSError, ValueError):
        return True


def _is_first(home: str, event: Event, name: str) -> bool:
    try:
        return not event.session_id or add_once(home, event.session_id, name, {})
    except OSError:
        return True  # twice is better than never


def _hint(
    captures: Captures, origin: Origin, now: float, debug: Callable[[str], None]
) -> str | None:
    for captured in captures:
        if captured.hint is None:
            continue
        if text := once_per_session.tell_hint(origin, captured, now):
            return text
        debug("this session has had that hint")
    return None


def _briefing(event: Event, origin: Origin, now: float) -> str | None:
    if event.kind == "start":
        once_per_session.note_start(origin, now)
    elif event.kind == "prompt":
        from oncebitten.clients.tool_calls import drop_leading

        if event.look_for_compaction:
            from oncebitten.hook import bookmarks

            bookmarks.start(origin.home, event.transcripts[0], time.time())
        # A script's prompt may be all tags, which would leave nothing.
        return once_per_session.brief_session(origin, drop_leading(event.task) or event.task, now)
    elif event.kind == "request" or (event.kind == "tool" and event.is_compacted):
        return once_per_session.brief_again(origin, now)
    elif event.stands_for_prompt:
        return once_per_session.brief_session(origin, "", now)
    return None


def _clock(arguments: list[str]) -> float:
    if given := value_of("--as-of", arguments):
        from oncebitten.core.moments import parse_moment

        return parse_moment(given)
    return time.time()
