"""`oncebitten capture` and `oncebitten run`."""

from __future__ import annotations

import click

from oncebitten.browse.explain import origin_here, refresh_snapshot, shell_step
from oncebitten.browse.json_shapes import Json
from oncebitten.browse.phrases import ID_CHARS
from oncebitten.cli import shapes
from oncebitten.cli.options import Common, NumberInRange, common_options
from oncebitten.cli.stdin import stdin_text
from oncebitten.cli.terminal import Screen, show_warnings
from oncebitten.core import run_command as core_run_command
from oncebitten.core.errors import OncebittenError
from oncebitten.ingest.captures.live import Captured, Captures, capture_failure


@click.command("capture")
@click.argument("command")
@click.option("--error", metavar="TEXT", default="", help="Its output; - reads stdin.")
@click.option(
    "--exit-code",
    type=NumberInRange(click.IntRange(-(2**31), 2**32)),
    metavar="N",
    default=1,
    show_default=True,
    help="Its exit status.",
)
@common_options
def capture_command(common: Common, command: str, error: str, exit_code: int) -> None:
    """Store one failure of COMMAND, which is not run, and show its fix if one is known.

    It is for scripts and agents that have no hook. The failure is written, without its secrets, to
    a Markdown file that you may edit or delete. What is no real failure, such as a grep that found
    nothing, is not stored.

    \b
    Examples:
      oncebitten capture "npm install" --error "npm: not found" --exit-code 127
      make 2>&1 | oncebitten capture make --error - --exit-code 2
    """
    output = stdin_text() if error == "-" else error
    found = _capture(common, command, output, exit_code)
    if common.as_json:
        shapes.print_json(_shape(found))
        return
    screen = Screen()
    for captured in found:
        screen.say(f"Captured {captured.capture.id[:ID_CHARS]}: {captured.path}")
        if captured.hint:
            screen.say(captured.hint.text, "green")
    if not found:
        screen.say(f"Not captured: {found.why_not}.")


@click.command("run", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True)
@common_options
def run_command(common: Common, words: tuple[str, ...]) -> None:
    """Run a command, pass its output and status through, and capture it if it fails.

    A known fix is shown on stderr. With --json the capture is printed, and the command's
    own output goes to stderr.

    \b
    Example:
      oncebitten run -- npm test
    """
    status, output = core_run_command.run(words, stdout=2 if common.as_json else 1)
    found: list[Captured] = []
    screen = Screen(stderr=True)
    try:
        found = _capture(
            common, core_run_command.command_line(words), output, status, refresh=bool(status)
        )
    except (OncebittenError, OSError) as error:  # the command's own status matters more
        screen.say(f"oncebitten: nothing was captured: {error}", "yellow")
    for captured in found:
        if captured.hint:
            screen.say(captured.hint.text, "green")
    if common.as_json:
        shapes.print_json(_shape(found))
    click.get_current_context().exit(status)


def _capture(
    common: Common, command: str, output: str, exit_code: int, *, refresh: bool = True
) -> Captures:
    origin = origin_here(common.project)
    warnings = list(origin.settings.warnings) if refresh else []
    if refresh and origin.settings.enabled:
        warnings += refresh_snapshot(common.now)
    show_warnings(warnings)
    step = shell_step(command, output, exit_code)
    found = capture_failure(step, origin, common.now, debug=common.debug)
    if found:
        # Index it now: no transcript would bring it back if a `git clean` took its file.
        show_warnings([one for one in refresh_snapshot(common.now) if one not in warnings])
    return found


def _shape(found: list[Captured]) -> Json | None:
    """The JSON of the last part to fail, with any others under `also`."""
    each = [shapes.of_capture(one.capture, one.path, one.source) for one in found]
    return each[-1] | {"also": each[:-1]} if each else None
