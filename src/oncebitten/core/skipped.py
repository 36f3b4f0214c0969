"""What could not be read. It stands alone so that `list` need not load a session's classes."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file, or some lines of one, that could not be read."""

    path: str
    reason: str
