"""Pass an agent's output on, and take from it what a report needs, in bounded memory."""

from __future__ import annotations

import os
import select
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from oncebitten.clients.reading.damage import MAX_RECORD_BYTES
from oncebitten.clients.streamed_output import StreamedOutput
from oncebitten.clients.streamed_usage import Meter
from oncebitten.diagnose.redact import Redactor
from oncebitten.errors import in_words
from oncebitten.learn.actions import Action
from oncebitten.learn.repeats import MarkedAction
from oncebitten.model.session import Session
from oncebitten.model.settings import Settings
from oncebitten.model.step import Step

_CHUNK_BYTES = 1 << 16
#: Of each end. Far more than is reported, so that redaction sees the whole of any secret there.
_KEPT_BYTES = 1 << 16
#: What can be left in a pipe when its writer ends.
_LAST_CHUNKS = 32
_POLL_S = 0.1
_MAX_STEPS = 20_000


class _Ends:
    def __init__(self) -> None:
        self.kept = bytearray()

    def add(self, text: bytes) -> None:
        self.kept += text
        del self.kept[_KEPT_BYTES:-_KEPT_BYTES]

    def add_all(self, chunks: Iterator[bytes]) -> None:
        for chunk in chunks:
            self.add(chunk)


class Output:
    """Its fields are whole once `close` has returned."""

    def __init__(self, meter: Meter, settings: Settings, targets: tuple[int, int] | None) -> None:
        self._settings, self._redactor = settings, Redactor.of(settings)
        self._targets = targets or (None, None)
        self._stdout, self._stderr = _Ends(), _Ends()
        self._has_ended = False
        self._threads: list[threading.Thread] = []
        self.stream = StreamedOutput(meter, self._stdout.add)
        #: Those of a client's stream, sub-agents' too, each with its calls.
        self.sessions: list[tuple[Session, list[Action]]] = []
        #: The name of an exception that stopped the stream from being read.
        self.fault = ""
        #: The agent is being stopped, which is why any call fails from now on.
        self.is_cut_off = False

    def follow(self, stdout: IO[bytes], stderr: IO[bytes]) -> None:
        readers = self._read, self._stderr.add_all
        for read, pipe, target in zip(readers, (stdout, stderr), self._targets, strict=True):
            thread = threading.Thread(target=read, args=[self._chunks(pipe, target)], daemon=True)
            thread.start()
            self._threads.append(thread)

    def close(self) -> None:
        """Call it when the agent has ended."""
        self._has_ended = True
        for thread in self._threads:
            thread.join()

    def text(self) -> str:
        """What was no client's record: stdout, then stderr. Not redacted."""
        kept = b"\n".join((self._stdout.kept, self._stderr.kept))
        return kept.decode(errors="replace").replace("\0", "")

    def _read(self, chunks: Iterator[bytes]) -> None:
        actions: list[Action] = []
        steps = 0
        try:
            for item in self.stream.read(_lines(chunks)):
                if isinstance(item, Session):
                    self.sessions.append((item, actions))
                    actions = []
                elif (steps := steps + 1) <= _MAX_STEPS:
                    actions.append(self._action(item))
        except Exception as error:  # an agent whose output is not read would hang
            self.fault = in_words(error)
            self._stdout.add_all(chunks)

    def _action(self, step: Step) -> Action:
        action = MarkedAction(step, self._redactor)
        action.ignore_if(lambda command: self.is_cut_off or self._settings.ignores(command))
        return action

    def _chunks(self, pipe: IO[bytes], target: int | None) -> Iterator[bytes]:
        with pipe:
            # A server that the agent left running may hold the pipe for ever.
            left = _LAST_CHUNKS
            while left:
                has_ended = self._has_ended
                if select.select([pipe], [], [], 0 if has_ended else _POLL_S)[0]:
                    if not (chunk := os.read(pipe.fileno(), _CHUNK_BYTES)):
                        return
                    left -= has_ended
                    yield chunk
                    if target is not None and not self._pass_on(chunk, target):
                        target = None
                elif has_ended:
                    return

    def _pass_on(self, chunk: bytes, target: int) -> bool:
        """A reader that has stalled holds up the agent, as in any pipe, but not its report."""
        with suppress(OSError):
            while chunk:
                if select.select([], [target], [], 10 * _POLL_S)[1]:
                    chunk = chunk[os.write(target, chunk[: select.PIPE_BUF]) :]
                elif self._has_ended:
                    break
        return not chunk


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """A line that is too long to be a record comes in pieces."""
    held = bytearray()
    for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(held + end + b"\n")
            held.clear()
        held += rest
        if len(held) > (MAX_RECORD_BYTES if held.startswith(b"{") else _CHUNK_BYTES):
            yield b" " + held
            held.clear()
    if held:
        yield bytes(held)
