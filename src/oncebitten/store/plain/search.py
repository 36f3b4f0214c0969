"""Find the failures that hold some text. An index narrows it down, and never decides."""

from __future__ import annotations

import re
from collections.abc import Sequence

from oncebitten.model.failure import StoredFailure
from oncebitten.store.plain import search_index
from oncebitten.store.plain.failures import (
    GIST,
    IS_CALL,
    LATEST_FIRST,
    TEXT,
    TEXT_BUT_CORRECTIONS,
    WITH_CORRECTIONS,
    visible_in,
    whole,
)
from oncebitten.store.plain.sql import Reader, numbers, rows, sqlite_of

_CORRECTED = """
    SELECT failure_id FROM corrections UNION ALL
    SELECT id FROM failures JOIN corrections USING (project_id, fingerprint)
    WHERE failure_id = ''"""


def search(
    connection: Reader, project_ids: Sequence[int], groups: Sequence[Sequence[str]], limit: int
) -> list[StoredFailure]:
    """Failures that hold a phrase of every group, in any case.

    The project's lead, and then those with a match for each in the command, error line or fix.
    """
    wanted = _Wanted(connection, project_ids, [group for group in groups if group])
    tables, where = WITH_CORRECTIONS, f"{wanted.is_visible} AND {wanted.held_in(TEXT)}"
    if search_index.is_usable(connection):
        tables = f"search_keys CROSS JOIN {tables}"
        keys = numbers(_leading_keys(connection, wanted, limit))
        where += f" AND failures.id = search_keys.failure_id AND (key IN {keys} OR key IS NULL)"
    elif not sqlite_of(connection):
        indexed = f"SELECT id FROM failures WHERE {wanted.held_in(TEXT_BUT_CORRECTIONS)}"
        where += f" AND failures.id IN ({indexed} UNION ALL {_CORRECTED})"
    query = f"""
        SELECT failures.id FROM {tables} WHERE {where}
        ORDER BY source <> 'project', NOT {wanted.is_own}, NOT {wanted.held_in(GIST)},
            {LATEST_FIRST}
        LIMIT :most"""
    found = rows(connection, query, most=limit, **wanted.patterns)
    return whole(connection, [row[0] for row in found])


class _Wanted:
    """A search, as pieces of SQL."""

    def __init__(
        self, connection: Reader, project_ids: Sequence[int], groups: Sequence[Sequence[str]]
    ) -> None:
        self.project_ids, self.groups = project_ids, groups
        self.is_visible = f"{visible_in(project_ids)} AND {IS_CALL}"
        self.is_own = f"(failures.project_id IN {numbers(project_ids)})"
        self.patterns = {
            f"group{number}": "|".join(map(_in_any_case, group))
            for number, group in enumerate(groups)
        }
        self._test = "holds({}, :{})" if sqlite_of(connection) else "({}) ~ :{}"
        if driver := sqlite_of(connection):
            tests = {one: re.compile(one).search for one in self.patterns.values()}
            driver.create_function("holds", 2, lambda text, one: tests[one](text) is not None)

    def held_in(self, text: str) -> str:
        tests = (self._test.format(text, name) for name in self.patterns)
        return f"({' AND '.join(tests) or 'true'})"


def _leading_keys(connection: Reader, wanted: _Wanted, limit: int) -> set[int]:
    """Each tier is read only as far as it must be, so a common word costs no more than a rare."""
    keys: set[int] = set()
    for tier in search_index.tiers(connection, wanted.groups, wanted.project_ids):
        query = f"""
            SELECT key FROM {tier.table} CROSS JOIN search_keys CROSS JOIN {WITH_CORRECTIONS}
            WHERE {tier.table} MATCH :expression AND key = {tier.table}.rowid
                AND failures.id = search_keys.failure_id AND {wanted.is_visible}
                AND source = :source AND {wanted.is_own} = :is_own
                AND {wanted.held_in(GIST if tier.is_in_gist else TEXT)}
            ORDER BY {tier.table}.rowid LIMIT :most"""
        found = rows(connection, query, most=limit, **tier._asdict(), **wanted.patterns)
        keys.update(row[0] for row in found)
        if len(keys) >= limit:
            break
    return keys


def _in_any_case(term: str) -> str:
    """A regex for the term. SQL's lower() knows only ASCII in SQLite and in the C locale."""
    cases = ({form for form in (c, c.lower(), c.upper()) if len(form) == 1} for c in term)
    return "".join(f"[{re.escape(''.join(sorted(forms)))}]" for forms in cases)
