"""Times as people write them."""

from __future__ import annotations

from datetime import UTC, datetime

from oncebitten.core.errors import InputError

#: Years that every database and platform can store.
_YEARS = range(1971, 9000)


def parse_moment(text: str) -> float:
    """Unix seconds from ISO 8601. A time without a zone is in UTC."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        if moment.year not in _YEARS:
            raise ValueError
    except ValueError:
        raise InputError(f"{text!r} is not a time such as 2026-03-24T10:15:00Z.") from None
    return unix_seconds(moment)


def unix_seconds(moment: datetime) -> float:
    """One without a zone is in UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
