"""Stop a shell command that breaks a rule, or that a well-proven lesson says will fail. Light."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from oncebitten.core.step import Event


def reason_to_stop(event: Event, arguments: list[str], debug: Callable[[str], None]) -> str:
    """What to tell the model of a call that is about to run. Empty to let it through."""
    from oncebitten import config
    from oncebitten.config.origin import project_at
    from oncebitten.core.files import home_folder
    from oncebitten.lessons.lookup import Sources
    from oncebitten.lessons.rules import broken_by, rules_in_force
    from oncebitten.store.session_records import add_once

    if not (event.step and event.session_id):
        return ""
    home, project = home_folder(), project_at(event.cwd)
    settings = config.load(project.root, home)
    with Sources(home, project) as (own, fleet):
        rules = broken_by(event.step.command, rules_in_force(own, fleet, settings))
    for rule in rules:
        if add_once(home, event.session_id, f"stopped {rule['id']}", {}):
            debug(f"stopped by rule {rule['id']} ({len(arguments)} arguments)")
            return f"oncebitten stopped this command. {rule['say']} Sending it again runs it."
    return ""


def note_success(event: Event) -> None:
    """After a shell call that worked."""
    del event
