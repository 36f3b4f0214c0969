"""What `correct` and `invalidate` do where an agent can't write to the store."""

from __future__ import annotations

import click

from oncebitten.browse.subjects import latest_of
from oncebitten.cli.options import Common
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import chosen_subject, open_to_read
from oncebitten.core.pattern import advice_id
from oncebitten.ingest.transcripts.agent_notes import advice_for, vetted
from oncebitten.ingest.transcripts.receipts import Note

_PROMISE = (
    "Not stored yet: this shell may only read the store. Your note will be taken from this "
    "session's transcript when the turn ends, or by the next `oncebitten learn`, as an agent's "
    "unchecked note. That needs its text written out in the command, with no variable or "
    "substitution, and the receipt below left in the output. If both hold, don't run it again."
)


def defer_note(common: Common, command: str, given: str, text: str) -> None:
    """Refuse the note now if the learner would, or else print its receipt."""
    database = open_to_read(common)
    stored = latest_of(chosen_subject(common, database, given))
    note = Note(command, stored.failure.id, int(common.now * 1000), text)
    with database.read() as connection:
        if command == "invalidate" and (advice := advice_for(connection, stored, common.now)):
            note = note._replace(disputed=advice_id(advice[0]))
        vetted(connection, stored, note, common.now)
    if common.as_json:
        print_json({"id": note.failure_id, "stored": False, "deferred": True})
    # Not wrapped, and on stderr, which a pipe to `jq` leaves alone.
    click.echo(f"{_PROMISE}\n{note.receipt}", err=True)
