"""What a module offers in order to read one format of transcript."""

from __future__ import annotations

from collections.abc import Iterator, Set
from typing import Protocol

from oncebitten.clients.reading.source import Source
from oncebitten.model.session import Session
from oncebitten.model.step import Step


class Format(Protocol):
    """Met by a module, not a class."""

    def recognises(self, record_type: str, keys: Set[str]) -> bool:
        """Whether a record with this `type` and these top-level keys can only be of this format."""

    def read(self, source: Source) -> Iterator[Step | Session]:
        """Each session's steps in call order, then the session."""
