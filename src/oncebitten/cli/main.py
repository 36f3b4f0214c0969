"""Find the subcommand, run it, and turn whatever stops it into words and an exit status."""

from __future__ import annotations

import sys
import threading
from _thread import interrupt_main
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from oncebitten import __version__
from oncebitten.cli import retyped, streams
from oncebitten.cli.catalogue import COMMANDS, DESCRIBED, SECTIONS, likely_meant
from oncebitten.core.errors import INTERRUPTED, OncebittenError, in_words

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

#: Long enough for a finaliser to have returned.
_FINALISER_S = 0.02


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"oncebitten.cli.{COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            meant = " or ".join(f"`{ctx.command_path} {one}`" for one in likely_meant(args[0]))
            ctx.fail(f"there is no command {args[0]!r}." + (meant and f" Did you mean {meant}?"))
        ctx.meta[retyped.WORDS] = list(args)
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading in DESCRIBED:
            with formatter.section(heading):
                rows = SECTIONS[heading].items()
                formatter.write_dl([(name.ljust(width), line) for name, (_, line) in rows])
        with formatter.section("More"):
            rest = (heading for heading in SECTIONS if heading not in DESCRIBED)
            formatter.write_dl([(heading, ", ".join(SECTIONS[heading])) for heading in rest])

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        click.Command.format_options(self, ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        from click.shell_completion import CompletionItem

        names = (name for name in COMMANDS if name.startswith(incomplete))
        options = click.Command.shell_complete(self, ctx, incomplete)
        return [CompletionItem(name, help=COMMANDS[name][1]) for name in names] + options

    def invoke(self, ctx: click.Context) -> Any:
        wants_traceback = "--debug" in ctx.args
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # while a failure can still be put in words
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            _say(f"{error.format_message()}\n{_how_to_use(error, error.ctx or ctx)}")
            ctx.exit(error.exit_code)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise  # click ends quietly on a closed pipe
        except (KeyboardInterrupt, click.Abort):
            _say("stopped.\nNothing is half-stored; run it again to carry on.")
            ctx.exit(INTERRUPTED)
        except Exception as error:
            ctx.exit(_report(error, wants_traceback=wants_traceback))


@click.group(
    "oncebitten",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="\b\n`oncebitten COMMAND --help` explains each, with examples.\n"
    "New here? Run `oncebitten learn`, or read docs/guides/start.md.",
)
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Give coding agents the fix that worked the last time they hit the same error."""


def run() -> None:
    streams.prepare()
    sys.unraisablehook = _repeat_lost_interrupt
    try:
        cli(prog_name="oncebitten")
    except OSError as error:  # of what click itself prints
        sys.exit(1 if isinstance(error, BrokenPipeError) else _report(error))
    finally:
        streams.abandon_unwritten()


def _how_to_use(error: click.UsageError, ctx: click.Context) -> str:
    """With the first example of the command's help, if a part was missing or out of place."""
    lines = (line.partition("  #")[0].strip() for line in (ctx.command.help or "").splitlines())
    example = next((line for line in lines if f"{line} ".startswith(f"{ctx.command_path} ")), "")
    is_misshapen = isinstance(error, click.MissingParameter) or "extra argument" in error.message
    shown = f"For example: `{example}`\n" if example and is_misshapen else ""
    return f"{shown}`{ctx.command_path} --help` says more."


def _report(error: Exception, *, wants_traceback: bool = False) -> int:
    """Print an error, and return the exit status."""
    if isinstance(error, OncebittenError):
        _say(str(error))
        return error.exit_status
    if isinstance(error, MemoryError):
        _say("it ran out of memory.\nNothing is half-stored. Give it less at a time.")
        return 1
    if wants_traceback:
        import traceback

        # Without the exception's own message, which may quote what is not yet redacted.
        traceback.print_tb(error.__traceback__)
    next_step = "Nothing is half-stored. Run it again with --debug, and report what that prints."
    _say(
        f"{in_words(error)}\n{'Mend that and retry.' if isinstance(error, OSError) else next_step}"
    )
    return 1


def _repeat_lost_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """Re-raise a Ctrl-C that Python dropped in a finaliser, of which SQLAlchemy runs many."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(_FINALISER_S, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _say(message: str) -> None:
    from oncebitten.cli.terminal import Screen

    # If stderr is closed, the exit status must still be ours. Rich exits on a closed pipe.
    with suppress(OSError, SystemExit):
        Screen(stderr=True).say(f"oncebitten: {message}")
