"""`oncebitten rule`."""

from __future__ import annotations

from dataclasses import asdict

import click

from oncebitten.browse.health import is_known
from oncebitten.browse.phrases import ID_CHARS
from oncebitten.cli.options import Common, chosen_project, common_options
from oncebitten.cli.prompts import refuse_agents
from oncebitten.cli.retyped import again
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.curation.rules import Listed, add_rule, list_rules, remove_rule, settings_of
from oncebitten.install.targets import guard_state, places_here
from oncebitten.store.captures.folders import resolved
from oncebitten.store.rules import one_line

_SOURCES = {
    "repository": "from the repository",
    "project": "yours, in this project",
    "global": "yours, in every project",
    "fleet": "from the fleet's server",
}


@click.group("rule")
def rule_command() -> None:
    """Add, list and remove your rules about commands.

    Agents are told a rule when a session starts, and when such a command fails. After `install
    --guard`, the command is also stopped before it runs, once in a session. `share` gives your
    rules to your team.

    \b
    Examples:
      oncebitten rule add 'npm install*' --say 'This project uses pnpm'
      oncebitten rule list
      oncebitten rule remove 3f9a
    """


@rule_command.command("add")
@click.argument("pattern")
@click.option("--say", metavar="TEXT", required=True, help="What the agent is told.")
@click.option("--global", "is_global", is_flag=True, help="It holds in every project.")
@common_options
def add(common: Common, pattern: str, say: str, is_global: bool) -> None:
    """Add a rule, or replace the text of the one with this pattern.

    PATTERN must match the whole of one command in a chain, with or without a sudo, timeout or
    variable before it. * is any text, ? any one character and [ab] one of those. So 'npm install'
    with no star matches only that.

    A pattern may have 120 characters, a text 400, and a project 100 rules. It is refused in a
    coding agent's shell.

    \b
    Example:
      oncebitten rule add 'npm install*' --say 'This project uses pnpm'
    """
    refuse_agents("add a rule", "changed")
    database = open_store(common)
    project = resolved(database, chosen_project(common))
    # A name may be mistyped, and a folder that is no repository may be nobody's project.
    is_doubtful = not (is_global or is_known(database, project)) and project.key.startswith(
        ("name:", "folder:")
    )
    rule = add_rule(database, project, pattern, say, common.now, is_global=is_global)
    if rule.say != one_line(say):
        show_warnings(["Part of the text was redacted, since it may be a secret."])
    first = next(one for one in list_rules(database, project) if one.pattern == rule.pattern)
    if first.say != rule.say:
        show_warnings([f"Here another rule with this pattern comes first: {_source(first)}."])
    if common.as_json:
        print_json([asdict(rule)])
        return
    screen = Screen()
    screen.say(f"Saved for {'every project' if is_global else project.name}:")
    _show(screen, rule)
    if is_doubtful:
        everywhere = again("--global", any_project=True)
        screen.say(
            f"No agent has been seen in a project {project.name}, and the rule holds only there. "
            f"For every project: {everywhere}",
            "yellow",
        )
    if not rule.pattern.endswith("*"):
        screen.say(
            f"It matches no command that has more at its end. '{rule.pattern}*' would.",
            "yellow",
        )
    screen.say(
        "Agents are told it when a session starts, and when such a command fails. "
        f"Only the guard stops the command. {guard_state(places_here())}"
    )


@rule_command.command("list")
@common_options
def list_command(common: Common) -> None:
    """List the rules that hold in this project: the repository's, yours and the fleet's.

    \b
    Example:
      oncebitten rule list
    """
    database, screen = open_store(common), Screen()
    project = resolved(database, chosen_project(common))
    found = list_rules(database, project)
    show_warnings(settings_of(project).warnings)
    if common.as_json:
        print_json(list(map(asdict, found)))
        return
    if not found:
        screen.say(
            f"No rule holds in {project.name}. `oncebitten rule add --help` shows how to add one."
        )
    for number, rule in enumerate(found):
        is_hidden = any(one.pattern == rule.pattern for one in found[:number])
        _show(screen, rule)
        note = _source(rule) + "; one above is used in its place" * is_hidden
        screen.say(note, "dim", lead=" " * (ID_CHARS + 2))


@rule_command.command("remove")
@click.argument("given", metavar="ID")
@click.option("--global", "is_global", is_flag=True, help="The global one, if there are both.")
@common_options
def remove(common: Common, given: str, is_global: bool) -> None:
    """Remove one of your rules. ID is the start of its id, or its pattern.

    \b
    Example:
      oncebitten rule remove 3f9a
    """
    refuse_agents("remove a rule", "changed")
    database = open_store(common)
    project = resolved(database, chosen_project(common))
    rule = remove_rule(database, project, given, common.now, is_global=is_global)
    for one in list_rules(database, project):
        if one.pattern == rule.pattern:
            show_warnings([f"Another rule with this pattern still holds: {_source(one)}."])
    if common.as_json:
        print_json([asdict(rule)])
        return
    Screen().say(f"Removed from {'every project' if rule.source == 'global' else project.name}:")
    _show(Screen(), rule)


def _show(screen: Screen, rule: Listed) -> None:
    screen.say(rule.pattern, "bold", lead=f"{rule.id[:ID_CHARS]:<{ID_CHARS}}  ")
    screen.say(rule.say, lead=" " * (ID_CHARS + 2))


def _source(rule: Listed) -> str:
    return f"from {rule.path}" if rule.path else _SOURCES[rule.source]
