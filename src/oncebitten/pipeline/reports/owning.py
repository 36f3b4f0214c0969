"""Keep one agent from writing into another's session by giving its id."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from oncebitten.learn.identity import report_session_id
from oncebitten.pipeline.reports.drafting import Draft
from oncebitten.store.rows import owners


def others_sessions(
    connection: Connection, named: Collection[tuple[str, str]], agent: str
) -> set[tuple[str, str]]:
    """Of pairs of a client and its id for a session, those that would reach another agent's."""
    ids = {
        (client, name): {report_session_id("", "", name, one) for one in (client, "")}
        for client, name in named
    }
    taken = owners.of_others(connection, (one for both in ids.values() for one in both), agent)
    names = owners.named_by_others(connection, (name for _, name in named), agent)
    return {pair for pair, both in ids.items() if pair[1] in names or both & taken}


def leave_others_sessions(connection: Connection, drafts: Sequence[Draft], agent: str) -> None:
    """Such a report is not refused, or an agent could silence another by using its ids first."""
    named = {(one.session.client, one.named) for one in drafts if one.named}
    taken = others_sessions(connection, named, agent)
    for draft in drafts:
        if (draft.session.client, draft.named) in taken:
            draft.named, draft.session = "", replace(draft.session, id="")
            draft.warnings.append("session_id is that of another agent's session. It was left out")
