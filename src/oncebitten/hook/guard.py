"""Stop a shell command that breaks a rule, or that a well-proven lesson says will fail. Light.

This runs before every shell call, so it imports no redaction, and stores no text of a command.

It denies or says nothing, and never allows, so the client's own permission rules hold as before.
Any fault lets the call through.
"""

from __future__ import annotations

import os
import time

from oncebitten.core.files import home_folder
from oncebitten.core.step import CLIENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.core.step import Event


def reason_to_stop(event: Event, arguments: list[str], debug: Callable[[str], None]) -> str:
    """What to tell the model of a call that is about to run. Empty to let it through."""
    from oncebitten import config
    from oncebitten.core.flags import value_of
    from oncebitten.core.project import Project, identify
    from oncebitten.lessons.lookup import Sources
    from oncebitten.lessons.stops import Guard, reason_of, shell_of

    # Without a session, its second try could not be told from its first.
    if not (event.step and event.session_id):
        return ""
    home, command, now = home_folder(), event.step.command, time.time()
    cwd = event.cwd or os.getcwd()
    project = identify(cwd)
    settings = config.load_at(cwd, project.root, home)
    if not settings.enabled:
        return ""
    if name := value_of("--project", arguments):
        project = Project.named(name)
    if given := value_of("--as-of", arguments):
        from oncebitten.core.moments import parse_moment

        now = parse_moment(given)
    client = next((word for word in arguments if word in CLIENTS), "")
    place = (
        event.step.cwd or cwd,
        _checkout_of(cwd) or project.root,
        shell_of(client, event.step.tool),
    )
    with Sources(home, project) as (own, fleet):
        stops = Guard(own, fleet, settings, now, times_seen_to_pass).stops(command, *place)
    # An ignored command's failures are never learned, but a rule is a person's word.
    stops = [one for one in stops if not (one.trigger_id and settings.ignores(command))]
    debug(f"guard: {', '.join(one.name for one in stops) or 'nothing'} stands against it")
    if not stops:
        return ""
    from oncebitten.store.session_records import add_once

    # All are noted before any is told, so that the second try runs whatever it fits.
    at = {"at": f"{now:.3f}"}
    new = [one for one in stops if add_once(home, event.session_id, f"stopped {one.name}", at)]
    if triggers := " ".join(one.trigger_id for one in stops if one.trigger_id):
        add_once(
            home, event.session_id, _second_try(event.session_id, command), {"triggers": triggers}
        )
    return reason_of(new) if new else ""


def note_success(event: Event) -> None:
    """After a shell call that worked: back off from any lesson which said that it would fail."""
    from oncebitten.core.digest import short_id
    from oncebitten.store.session_records import add_once, lines_of

    home, command = home_folder(), event.step.command if event.step else ""
    fields = lines_of(home, event.session_id).get(_second_try(event.session_id, command), {})
    for name in fields.get("triggers", "").split():
        add_once(home, _record_of(name), short_id(event.session_id), {"at": f"{time.time():.3f}"})


def _checkout_of(folder: str) -> str:
    while folder != os.path.dirname(folder) and not os.path.exists(f"{folder}/.git"):
        folder = os.path.dirname(folder)
    return folder.rstrip("/")


def times_seen_to_pass(trigger_id: str) -> list[float]:
    from oncebitten.store.session_records import lines_of

    return [float(one["at"]) for one in lines_of(home_folder(), _record_of(trigger_id)).values()]


def _second_try(session_id: str, command: str) -> str:
    """Enough to tell a session's commands apart, and too little to test a password against."""
    from oncebitten.core.digest import short_id

    return f"second try {short_id(session_id, command)[:4]}"


def _record_of(trigger_id: str) -> str:
    """It is kept as a session's record is, for a month. The transcript's word lasts longer."""
    return f"passed {trigger_id}"
