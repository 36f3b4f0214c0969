"""Pass an agent's output on, and take from it what a report needs, in bounded memory.

What is passed on is not redacted, so none of it is written to disk here.
"""

from __future__ import annotations

import os
import re
import select
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import IO

from oncebitten.clients.meter import Meter
from oncebitten.clients.records import MAX_RECORD_BYTES
from oncebitten.clients.streams import StreamedOutput
from oncebitten.core.errors import in_words
from oncebitten.core.session import Session, Usage
from oncebitten.core.settings import Settings
from oncebitten.core.step import Step
from oncebitten.core.text import MAX_NAME_CHARS
from oncebitten.fixes.actions import Action
from oncebitten.fixes.analysis import MarkedAction
from oncebitten.ingest.costs.prices import Prices
from oncebitten.redact import Redactor

_CHUNK_BYTES = 1 << 16
#: Kept of each end of the output. Far more than is reported, so redaction sees whole secrets.
_KEPT_BYTES = 1 << 16
#: The most chunks that can be left in a pipe when its writer ends.
_LAST_CHUNKS = 32
_POLL_S = 0.1
_MAX_STEPS = 20_000

_VERSIONED = re.compile(r"(.*?-)([0-9]{1,2})(?:([-.])([0-9]{1,2}))?(?![0-9])(.*)")
_DATE = re.compile(r"[-@][0-9]{8}.*|\[.*")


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
        #: The sessions in a client's stream, including sub-agents', each with its calls.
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
        """The output other than the client's records: stdout, then stderr. Not redacted."""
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
        """Forward a chunk, and return whether all of it was written.

        A stalled reader blocks the agent, as in any pipe, but not its report.
        """
        with suppress(OSError):
            while chunk:
                if select.select([], [target], [], 10 * _POLL_S)[1]:
                    chunk = chunk[os.write(target, chunk[: select.PIPE_BUF]) :]
                elif self._has_ended:
                    break
        return not chunk


def _lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Split chunks into lines. A line that is too long to be a record comes in pieces."""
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


# Price a run's tokens. A client's default model is often newer than the table of prices.


class Pricing:
    def __init__(self, home: str, given_model: str, at: float) -> None:
        self.prices, self._given, self._at = Prices(home), given_model, at
        #: For each model seen, the model whose prices are used. Empty if there is none.
        self.stand_ins: dict[str, str] = {}

    def cost_of(self, usage: Usage) -> float | None:
        model = usage.model[:MAX_NAME_CHARS]
        if not any(usage.tokens):
            return None
        if model not in self.stand_ins:
            names = model, self._given, *earlier_versions(model), *earlier_versions(self._given)
            priced = (name for name in names if self._as(name, usage) is not None)
            self.stand_ins[model] = next(priced, "")
        return self._as(self.stand_ins[model], usage)

    def _as(self, model: str, usage: Usage) -> float | None:
        return self.prices.cost_of(usage._replace(model=model), self._at)


def earlier_versions(model: str) -> Iterator[str]:
    """Yield the model's earlier version names, latest first, back to the previous major."""
    if found := _VERSIONED.fullmatch(_DATE.sub("", model)):
        family, major, separator, minor, kind = found.groups()
        separator = separator or ("-" if family.startswith("claude") else ".")
        for number, minors in ((int(major), int(minor or 0)), (int(major) - 1, 10)):
            for part in reversed(range(minors)):
                yield f"{family}{number}{f'{separator}{part}' if part else ''}{kind}"
