"""An executor's clock, its stop signal, and its counts of tasks."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from oncebitten.fleet.throttles import WarningThrottle
from oncebitten.redact import DEFAULT

_TICK_S = 0.05
#: A warning that still holds is given again after this long.
_REPEAT_S = 600


@dataclass(slots=True)
class Tally:
    """The JSON of `dispatch`."""

    done: int = 0
    #: Counts attempts, not tasks.
    failed: int = 0
    dead_lettered: int = 0
    handed_back: int = 0
    #: The tasks that were blocked when it had nothing else to do.
    waiting: int = 0
    cost: float = 0.0
    reports: list[str] = field(default_factory=list)


class Shift:
    def __init__(self, now: float, tell: Callable[[str, bool], None]) -> None:
        """`tell` takes a message, and whether it is a warning."""
        self._offset, self._tell = now - time.time(), tell
        self._hush = WarningThrottle(_REPEAT_S)
        self.is_ending = False
        self.runs = 0
        self.tally = Tally()

    def now(self) -> float:
        return time.time() + self._offset

    def say(self, message: str) -> None:
        self._tell(DEFAULT.text(message), False)

    def warn(self, message: str) -> None:
        if self._hush.may_say(message, time.monotonic()):
            self._tell(message, True)

    def pause(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self.is_ending and time.monotonic() < deadline:
            time.sleep(_TICK_S)

    @contextmanager
    def ended_by_signals(self) -> Iterator[None]:
        def end(*_signal_and_frame: object) -> None:
            self.is_ending = True

        numbers = [signal.SIGTERM, signal.SIGINT]
        # `nohup` has it ignored.
        numbers += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)
        before = {number: signal.signal(number, end) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
