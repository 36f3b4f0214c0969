"""Find the subcommand, run it, and turn whatever stops it into words and an exit status."""

from __future__ import annotations

import io
import sys
import threading
import traceback
from _thread import interrupt_main
from importlib import import_module
from typing import Any

import click

from oncebitten import __version__
from oncebitten.errors import OncebittenError

#: Each command's module, and its line in `--help`, which must not wait for the imports.
_COMMANDS = {
    "learn": ("learn", "Learn from your agents' transcripts."),
    "install": ("install", "Hook into your agents' clients."),
    "patterns": ("patterns", "The errors that keep coming back, and their fixes."),
    "list": ("failures", "The latest failures."),
    "query": ("query", "Search the failures."),
    "show": ("show", "One failure or pattern in full."),
    "correct": ("correct", "Say what fixes a failure or pattern."),
    "forget": ("correct", "Remove a failure or pattern for good."),
    "approve": ("approve", "Let a fix that skips a guard or destroys data be advised."),
    "merge": ("regroup", "Join two patterns that are one."),
    "explain": ("explain", "How one failure is diagnosed, and the hint it would get."),
    "replay": ("replay", "What would have been advised, had oncebitten been there."),
    "brief": ("brief", "The lessons that an agent would be given for a task."),
    "invalidate": ("invalidate", "Mark a lesson as wrong, or undo that."),
    "sync": ("sync", "Take in agents' completion reports."),
    "synthesize": ("synthesize", "Score the patterns, and write LEARNINGS.md and the wiki."),
    "sweep": ("sweep", "Retire the lessons that the code has outgrown."),
    "health": ("health", "How well the pipeline works, against its targets."),
    "mcp": ("mcp", "Serve the lessons to an agent over MCP."),
    "capture": ("capture", "Store one failure."),
    "run": ("capture", "Run a command, and capture it if it fails."),
    "init": ("init", "Give this project a folder for its captures, config and terms."),
    "trust": ("init", "Trust the config, terms and lessons that came with this project."),
    "stats": ("upkeep", "How much is stored."),
    "prune": ("upkeep", "Delete old captures."),
    "reindex": ("regroup", "Diagnose what is stored again, with today's rules."),
    "redact": ("redact", "Remove secrets from stdin, or from what is stored."),
    "export": ("transfer", "Write what is stored to one file."),
    "import": ("transfer", "Read an export, or a folder of captures."),
    "doctor": ("doctor", "Check that the hooks work, and say what to do if not."),
    "uninstall": ("install", "Take the hooks out again."),
    "serve": ("serve", "Run the fleet's HTTP API."),
    "token": ("token", "Make, list and revoke the server's tokens."),
    "enqueue": ("enqueue", "Give an agent a task, through its stream."),
    "dispatch": ("dispatch", "Run an agent on each task of its stream."),
    "fleet": ("fleet", "Check streams, cost and loops, or ask whether an agent may start."),
    "hook": ("hook", "Answer one client event. Clients run this."),
}
_INTERRUPTED = 130
#: Long enough for a finaliser to have returned.
_FINALISER_S = 0.02


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = import_module(f"oncebitten.cli.{_COMMANDS[cmd_name][0]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        wants_traceback = "--debug" in ctx.args
        try:
            result = super().invoke(ctx)
            # Here click ends quietly on a closed pipe, which Python would report when it exits.
            sys.stdout.flush()
            return result
        except click.UsageError as error:
            _say(f"{error.format_message()}\n`{(error.ctx or ctx).command_path} --help` says more.")
            ctx.exit(error.exit_code)
        except (click.ClickException, click.exceptions.Exit, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            _say("stopped.\nNothing is half-stored; run it again to carry on.")
            ctx.exit(_INTERRUPTED)
        except OncebittenError as error:
            _say(str(error))
            ctx.exit(error.exit_status)
        except OSError as error:
            _say(f"{error.filename or 'input or output'}: {error.strerror}.\nMend that and retry.")
            ctx.exit(1)
        except MemoryError:
            _say("it ran out of memory.\nNothing is half-stored. Give it less at a time.")
            ctx.exit(1)
        except Exception as error:
            # The exception's own message may quote a transcript, which is not yet redacted.
            if wants_traceback:
                traceback.print_tb(error.__traceback__)
            _say(
                f"a fault of its own stopped it ({type(error).__name__}).\n"
                "Nothing is half-stored. Run it again with --debug, and report what that prints."
            )
            ctx.exit(1)


@click.group("oncebitten", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
def cli() -> None:
    """Give coding agents the fix that worked the last time they hit the same error.

    Start with `oncebitten learn`, which reads the history that you already have.
    """


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    sys.unraisablehook = _repeat_lost_interrupt
    cli(prog_name="oncebitten")


def _repeat_lost_interrupt(unraisable: sys.UnraisableHookArgs) -> None:
    """Python drops a Ctrl-C that lands in a finaliser, and SQLAlchemy runs many of those."""
    if unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(_FINALISER_S, interrupt_main).start()
    else:
        sys.__unraisablehook__(unraisable)


def _say(message: str) -> None:
    from oncebitten.cli.terminal import Screen

    Screen(stderr=True).say(f"oncebitten: {message}")
