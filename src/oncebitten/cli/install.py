"""`oncebitten install` and `oncebitten uninstall`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict

import click

from oncebitten.browse.phrases import count
from oncebitten.cli.learn import what_was_learned
from oncebitten.cli.options import Common, common_options
from oncebitten.cli.retyped import again
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import Screen, progress_bar, warn_of_skipped
from oncebitten.core import step
from oncebitten.core.environment import refuse_if_temporary
from oncebitten.core.files import home_folder
from oncebitten.core.workers import worker_count
from oncebitten.hook import launcher
from oncebitten.ingest.transcripts.learn import Learned, learn, never_read
from oncebitten.ingest.transcripts.reader import find_files, size_of
from oncebitten.install import program, skill
from oncebitten.install.changes import Change, apply, apply_install, plan_install, plan_uninstall
from oncebitten.install.plugins import enabled_plugin
from oncebitten.install.skill import SkillChange
from oncebitten.install.targets import CLIENTS, Target, history_of, installed_hooks, places_here

#: What was done, and what a dry run would do.
_WORDS = {
    "installed": ("Installed in", "Would install in"),
    "updated": ("Updated in", "Would update in"),
    "removed": ("Removed from", "Would remove from"),
    "unchanged": ("Already in", "Already in"),
    "absent": ("Not in", "Not in"),
    "kept": ("Left alone:", "Would leave alone:"),
}
_DIFF_STYLES = {"+": "green", "-": "red"}


def _scope_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.option("--dry-run", is_flag=True, help="Show the change, and write nothing."),
        click.option("--local", "is_local", is_flag=True, help="In this folder's project only."),
        click.argument("clients", metavar="[CLIENT]...", nargs=-1, type=click.Choice(CLIENTS)),
    ):
        command = decorate(command)
    return command


_INSTALL_HELP = f"""Hook into the clients named; with no CLIENT, into those found.

From then on failures are captured, and agents are told known fixes. CLIENT is one of
{", ".join(step.CLIENTS)}.

The rest of each settings file stays as it is, and a copy goes to ~/.oncebitten/backups. The hook
survives an upgrade; run this again to get new events and the newer skill.

The guard stops a command that breaks a rule, or that earlier sessions prove to fail. It does so
once in a session: sent again, the command runs. It is no security boundary. `replay --stops`
shows what it would have stopped.

\b
Examples:
  oncebitten install
  oncebitten install --guard
  oncebitten install codex --local --dry-run
"""


@click.command("install", help=_INSTALL_HELP)
@_scope_options
@click.option(
    "--guard/--no-guard",
    "with_guard",
    default=None,
    help="Turn the guard on or off. By default it stays as it is.",
)
@click.option(
    "--mcp", "with_mcp", is_flag=True, help="Also add the MCP server. It needs the mcp extra."
)
@click.option(
    "--skill",
    "with_skill",
    is_flag=True,
    help="Also add the skill, which tells agents how to look up and record fixes.",
)
@click.option("--launcher-only", is_flag=True, hidden=True, help="What the plugins need.")
@click.option(
    "--learn/--no-learn",
    "should_learn",
    default=None,
    help="Learn from the clients' history. By default it asks, if on a terminal.",
)
@click.option("--yes", "-y", is_flag=True, help="Learn from the history without asking.")
@common_options
def install_command(
    common: Common,
    clients: tuple[str, ...],
    is_local: bool,
    dry_run: bool,
    with_guard: bool | None,
    with_mcp: bool,
    with_skill: bool,
    launcher_only: bool,
    should_learn: bool | None,
    yes: bool,
) -> None:
    _refuse_other_project(common, is_local)
    refuse_if_temporary()
    if launcher_only:
        apply_install([])
        return
    changes = plan_install(clients, is_local=is_local, with_mcp=with_mcp, with_guard=with_guard)
    names = [change.target.client.NAME for change in changes]
    skills = skill.plan_install(names, is_local=is_local, is_wanted=with_skill)
    home, others = home_folder(), _in_other_scope(changes, names, is_local)
    was_broken = bool(program.missing_part(home)) or not launcher.is_current(home)
    if not dry_run:
        apply_install(changes)
        skill.apply(skills)
    screen, learned = Screen(), None
    if not common.as_json:
        if was_broken and any(change.action in ("unchanged", "updated") for change in changes):
            done = "Would rebuild" if dry_run else "Rebuilt"
            screen.field("launcher", f"{done} {launcher.path_in(home)}, which the hooks run")
        _show(screen, changes, skills, dry_run)
    _tell_of(others, "Also in {}, so the hook may run twice here.")
    if not dry_run and should_learn is not False:
        learned = _learn_from_history(common, changes, is_wanted=bool(should_learn or yes))
    if common.as_json:
        print_json(_shape(changes, skills, dry_run) | {"learned": learned and asdict(learned)})
    elif not dry_run:
        screen.say()
        if learned:
            screen.say(f"{what_was_learned(learned)} `oncebitten patterns --all` lists the errors.")
        screen.say("Restart any client that is open. `oncebitten doctor` tests the hooks.")


@click.command("uninstall")
@_scope_options
@common_options
def uninstall_command(
    common: Common, clients: tuple[str, ...], is_local: bool, dry_run: bool
) -> None:
    """Take the hook, the MCP server and the skill out of a client, or out of all.

    Other hooks and servers stay, and so does a skill that you have edited. So does all that was
    learned: delete ~/.oncebitten to be rid of that. A plugin is removed by the client's own
    command, which this names.

    \b
    Examples:
      oncebitten uninstall
      oncebitten uninstall codex --local
    """
    _refuse_other_project(common, is_local)
    changes = plan_uninstall(clients, is_local=is_local)
    skills = skill.plan_uninstall(clients or list(CLIENTS), is_local=is_local)
    if not dry_run:
        skill.apply(skills)  # first, so that a folder which was made for the hook is empty
        apply(changes)
    others = _in_other_scope(changes, clients or list(CLIENTS), is_local)
    needed = [change for change in changes if change.is_needed or clients]
    if common.as_json:
        print_json(_shape(changes, skills, dry_run))
    elif needed or skills:
        _show(Screen(), needed, skills, dry_run)
        if not dry_run:
            Screen().say(f"Captures and lessons stay in {home_folder()}.", "dim")
    elif is_local:
        Screen().say("The hook is not installed in this project.")
    else:
        elsewhere = "" if others else f" In a project, {again('--local')} removes that project's."
        Screen().say(f"The hook is not installed user-wide.{elsewhere}")
    _tell_of(others, "The hook in {} still captures.")
    for name in clients or CLIENTS:
        if plugin := enabled_plugin(name, places_here()):
            Screen(stderr=True).field(
                name, f"The {plugin.noun} still captures. `{plugin.removal}` removes it.", "yellow"
            )


def _in_other_scope(
    changes: Sequence[Change], clients: Sequence[str], is_local: bool
) -> list[Target]:
    """These clients' hooks that run here, and that the command does not reach."""
    reached = {change.target.file for change in changes}  # at home, both scopes are one file
    return [
        target
        for target, _ in installed_hooks(places_here())
        if target.client.NAME in clients
        and target.is_local != is_local
        and target.file not in reached
    ]


def _tell_of(hooks: Sequence[Target], template: str) -> None:
    for target in hooks:
        name = target.client.NAME
        removal = f"oncebitten uninstall {name}{' --local' * target.is_local}"
        said = f"{template.format(target.file)} `{removal}` removes that one."
        Screen(stderr=True).field(name, said, "yellow")


def _refuse_other_project(common: Common, is_local: bool) -> None:
    if is_local and common.project:
        raise click.UsageError(
            "--local means this folder's project; run it there, without --project."
        )


def _learn_from_history(
    common: Common, changes: Sequence[Change], *, is_wanted: bool
) -> Learned | None:
    hooks = [change for change in changes if change.target.PART == "hook"]
    targets = [change.target for change in hooks if is_wanted or change.action == "installed"]
    folders = [one for target in targets for one in history_of(target.client.NAME, target.places)]
    files = find_files(folders) if folders else []
    if not files:
        return None
    database = open_store(common)
    if not is_wanted:
        unread = never_read(database, files)
        if not (unread and _agrees(common, f"{count(len(unread), 'file')} of history")):
            return None
    with progress_bar("Learning", sum(map(size_of, files))) as advance:
        learned = learn(database, files, common.now, None, advance, worker_count())
    warn_of_skipped(learned.skipped, every_one=common.is_debug)
    return learned


def _agrees(common: Common, history: str) -> bool:
    if common.as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
        Screen(stderr=True).say(f"Found {history}. `oncebitten learn` learns from it.")
        return False
    try:
        return click.confirm(f"\nFound {history}. Learn from it now?", default=True, err=True)
    except click.Abort:
        return False


def _show(
    screen: Screen, changes: Sequence[Change], skills: Sequence[SkillChange], dry_run: bool
) -> None:
    for change in changes:
        done = f"{_WORDS[change.action][dry_run]} {change.file.path}"
        part = "" if change.target.PART == "hook" else f" ({change.target.NOUN})"
        if change.has_guard:
            part = " (guard on)"
        elif change.action == "updated" and change.target.has_guard(change.before or ""):
            part = " (guard off)"
        screen.field(change.target.client.NAME, done + part)
        for line in change.diff().splitlines() if dry_run else ():
            screen.say(line, _DIFF_STYLES.get(line[0], "dim"))
    for one in skills:
        for client in one.clients:
            screen.field(client, f"{_WORDS[one.action][dry_run]} {one.path} (skill)")
    steps = [(one.target.client.NAME, todo) for one in changes for todo in one.next_steps()]
    steps += [(one.clients[0], todo) for one in skills for todo in one.next_steps]
    if steps:
        screen.heading("Left for you to do")
    for client, todo in dict.fromkeys(steps):
        screen.field(client, todo, "yellow")


def _shape(
    changes: Sequence[Change], skills: Sequence[SkillChange], dry_run: bool
) -> dict[str, object]:
    clients = [
        {
            "client": change.target.client.NAME,
            "part": change.target.PART,
            "path": str(change.file.path),
            "action": change.action,
            "guard": change.has_guard,
            "command": change.target.command,
            "diff": change.diff(),
            "backup": str(change.file.backup)
            if change.is_needed and change.before is not None and not dry_run
            else None,
            "next_steps": change.next_steps(),
        }
        for change in changes
    ]
    clients += [
        {
            "client": client,
            "part": "skill",
            "path": str(one.path),
            "action": one.action,
            "guard": False,
            "command": None,
            "diff": one.diff(),
            "backup": None,
            "next_steps": one.next_steps,
        }
        for one in skills
        for client in one.clients
    ]
    return {"dry_run": dry_run, "clients": clients}
