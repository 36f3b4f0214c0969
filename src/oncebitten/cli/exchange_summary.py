"""Tell a person how an exchange with the fleet's server went."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from oncebitten.browse.phrases import count
from oncebitten.cli.terminal import Screen
from oncebitten.fleet.sync.exchange import Exchanged

_SNAPSHOT = {
    "new": "Fetched the fleet's lessons.",
    "unchanged": "This host has the fleet's latest lessons.",
    None: "Agents go on with the lessons that this host has.",
}


def as_json(done: Exchanged) -> dict[str, Any]:
    """The `fleet` field to add to a command's JSON, on a host."""
    return {"fleet": asdict(done)} if done.server or done.warnings else {}


def show_exchange(done: Exchanged) -> None:
    if not done.server:
        return
    amounts = {
        count(done.sessions, "session"): done.sessions,
        count(done.verdicts, "correction or mark", "corrections and marks"): done.verdicts,
    }
    sent = " and ".join(text for text, number in amounts.items() if number)
    said = [f"Sent {sent} to {done.server}."] if sent else []
    if done.waiting:
        said.append(f"{count(done.waiting, 'item waits', 'items wait')} to be sent.")
    Screen().say(" ".join([*said, _SNAPSHOT[done.snapshot]]))
