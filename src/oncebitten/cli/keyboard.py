"""Read single keys, and a text to edit, from a terminal."""

from __future__ import annotations

import os
import signal
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager

import click

from oncebitten.core.errors import OncebittenError

_END_OF_INPUT = b"\x04"
_MAX_BURST_BYTES = 4096


class Keyboard:
    """While it is open, what is typed is not echoed, and needs no Enter."""

    def __enter__(self) -> Keyboard:
        self._terminal = sys.stdin.fileno()
        self._usual = termios.tcgetattr(self._terminal)
        tty.setcbreak(self._terminal)
        return self

    def __exit__(self, *_exception: object) -> None:
        try:
            termios.tcsetattr(self._terminal, termios.TCSAFLUSH, self._usual)
        except termios.error:
            pass  # the terminal is gone

    def forget_typed(self) -> None:
        """Discard pending input: a key pressed before a question appeared is no answer to it."""
        termios.tcflush(self._terminal, termios.TCIFLUSH)

    def key(self) -> str:
        """Read all that arrived at once, so an arrow or a paste is never taken for its letters."""
        tty.setcbreak(self._terminal, termios.TCSANOW)  # a shell resets it after Ctrl-Z
        burst = os.read(self._terminal, _MAX_BURST_BYTES)
        if burst in (b"", _END_OF_INPUT):
            raise EOFError
        return burst.decode(errors="replace")

    def edited(self, prompt: str, text: str, *, in_editor: bool) -> str:
        """Let the person edit the text. Empty if they cancel."""
        self.__exit__()
        try:
            return _from_editor(text) if in_editor or "\n" in text else _from_line(prompt, text)
        except (KeyboardInterrupt, EOFError):
            click.echo()
            return ""
        finally:
            tty.setcbreak(self._terminal)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Defer a Ctrl-C until the block ends."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _from_line(prompt: str, text: str) -> str:
    try:
        import readline
    except ImportError:
        return _from_editor(text)
    if "libedit" in (readline.__doc__ or ""):  # which can't start a line with a text in it
        return _from_editor(text)
    # Else the first line of a paste would be taken for the whole answer.
    readline.parse_and_bind("set enable-bracketed-paste on")
    readline.set_startup_hook(lambda: readline.insert_text(text))
    try:
        return input(prompt).strip()
    finally:
        readline.set_startup_hook()


def _from_editor(text: str) -> str:
    try:
        return (click.edit(f"{text}\n", extension=".md") or "").strip()
    except (click.ClickException, UnicodeError):
        raise OncebittenError(
            "the editor failed, or did not save UTF-8 text.\n"
            "Nothing was changed. Set EDITOR to one that works."
        ) from None
