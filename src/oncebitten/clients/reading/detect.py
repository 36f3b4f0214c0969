"""Tell a transcript's format from its first records."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Raw

from oncebitten.clients.reading.damage import UnreadableError
from oncebitten.clients.reading.decode import decode
from oncebitten.clients.reading.format import Format
from oncebitten.clients.reading.source import Source

#: Room for a long run of unknown records, or of log lines above a headless run's output.
MAX_PROBE_LINES = 1000


def detect(source: Source, formats: Sequence[Format]) -> Format:
    """The format of the first record that any of `formats` knows."""
    reason = "not a transcript of a known client"
    # A first line of "{" may be all that is left of a record, with sound lines after it.
    for is_document in (True, False) if source.is_document else (False,):
        source.is_document = is_document
        try:
            for fields in source.records(dict[str, Raw], MAX_PROBE_LINES):
                record_type = decode(fields.get("type", b'""'), str) or ""
                for candidate in formats:
                    if candidate.recognises(record_type, fields.keys()):
                        return candidate
        except UnreadableError as error:
            reason = str(error)
    raise UnreadableError(reason)
