"""SQLite's index of the failures' text, by trigrams. It only narrows a search down.

`search_keys` has a row for each failure. Triggers take its key away when its text changes, and it
then waits, and is searched without the index, until `add_waiting` gives it a new one. What the
index has under an old key stays there, unused, until `empty`. No trigger touches the FTS5 tables,
so a SQLite without FTS5 or its trigrams can still write, and searches every row.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncebitten.store.fast.failures import FOR_EVERY_PROJECT, GIST, TEXT, WITH_CORRECTIONS
from oncebitten.store.sql import Reader, moment_in, rows, sqlite_of

#: This many unindexed failures are searched quickly enough without the index.
MAY_WAIT = 300
_BATCH = 2000
_OF_GISTS, _OF_TEXTS = _TABLES = "search_gists", "search_texts"
_OPTIONS = "text, content='', tokenize='trigram case_sensitive 1'"
_LAST_SECOND = 1 << 38
_KEYS_PER_SECOND = 16
#: Each label is one trigram, with a character that no search holds.
_SHARED = "\x01\x01*"
#: So that the last characters start a trigram too.
_PADDING = "\x01\x01"
#: A letter or two that start more trigrams than this are common, and narrow nothing down.
_MOST_TRIGRAMS = 80
_FIRST_PRIVATE, _PRIVATE_CHARACTERS = 0xF0000, 65_000
_WAITING = f"""
    SELECT failures.id, captured_at, source, failures.project_id, {FOR_EVERY_PROJECT},
        {GIST}, {TEXT}
    FROM search_keys CROSS JOIN {WITH_CORRECTIONS}
    WHERE search_keys.key IS NULL AND failures.id = search_keys.failure_id LIMIT {_BATCH}"""


class Tier(NamedTuple):
    """The failures of one rank in a search. A table gives them from the latest on."""

    table: str
    #: What they MATCH.
    expression: str
    source: str
    is_own: bool
    is_in_gist: bool


def waiting(connection: Reader) -> int:
    """How many failures are due to be indexed: 0 while they are few, or without FTS5 trigrams."""
    driver = sqlite_of(connection)
    if not driver:
        return 0
    count: int = rows(driver, "SELECT count(*) FROM search_keys WHERE key IS NULL")[0][0]
    return count if count > MAY_WAIT and _has_trigrams() else 0


def is_usable(connection: Reader) -> bool:
    driver = sqlite_of(connection)
    return driver is not None and _exists(driver) and _has_trigrams()


def add_waiting(connection: Reader) -> int:
    """Index a batch of the unindexed failures, and return how many."""
    driver = sqlite_of(connection)
    assert driver
    for table in _TABLES:
        driver.execute(f"CREATE VIRTUAL TABLE IF NOT EXISTS {table} USING fts5({_OPTIONS})")
    found = sorted(rows(driver, _WAITING), key=lambda row: (-moment_in(row[1]), row[0]))
    keys, gists, texts, key = [], [], [], 0
    for failure_id, at, source, project_id, is_shared, gist, text in found:
        key = max(_first_key(at), key + 1)
        while driver.execute(f"SELECT 1 FROM {_OF_GISTS} WHERE rowid = ?", [key]).fetchone():
            key += 1
        labels = _label(source) + _label(source, project_id) + (_SHARED if is_shared else "")
        keys.append((key, failure_id))
        gists.append((key, labels + folded(gist) + _PADDING))
        texts.append((key, labels + folded(text) + _PADDING))
    driver.executemany("UPDATE search_keys SET key = ? WHERE failure_id = ?", keys)
    for table, entries in zip(_TABLES, (gists, texts), strict=True):
        driver.executemany(f"INSERT INTO {table} (rowid, text) VALUES (?, ?)", entries)
    return len(keys)


def is_mostly_unused(connection: Reader) -> bool:
    if not is_usable(connection):
        return False
    counts = f"SELECT count(*), (SELECT count(*) FROM {_OF_GISTS}_docsize) FROM search_keys"
    failures, entries = rows(connection, counts)[0]
    return bool(entries > 2 * failures)


def empty(connection: Reader) -> None:
    """Drop the index, so that it holds no text. Run this in a transaction."""
    if (driver := sqlite_of(connection)) and _exists(driver):
        driver.execute("UPDATE search_keys SET key = NULL")
        for table in _TABLES:
            driver.execute(f"DROP TABLE {table}")


def tiers(
    connection: Reader, groups: Sequence[Sequence[str]], project_ids: Sequence[int]
) -> Iterator[Tier]:
    """Yield the tiers of a search, the highest rank first."""
    choices = [
        [_match_expression(connection, folded(phrase)) for phrase in group] for group in groups
    ]
    wanted = "".join(f" AND ({' OR '.join(one)})" for one in choices if all(one))
    only = project_ids[0] if len(project_ids) == 1 else None
    places: list[tuple[str, str, bool]] = [
        (_label(source, only), source, True) for source in ("project", "global") if project_ids
    ]
    known = rows(connection, "SELECT count(*) FROM projects")[0][0]
    places += [(_SHARED, "global", False)] if len(project_ids) < known else []
    for label, source, is_own in places:
        for table in _TABLES:
            yield Tier(table, f'"{label}"{wanted}', source, is_own, table == _OF_GISTS)


def folded(text: str) -> str:
    """Fold case, so that a character gives the same result wherever in a word it stands."""
    return text.upper().casefold()


def _first_key(captured_at: str) -> int:
    return (_LAST_SECOND - int(moment_in(captured_at))) * _KEYS_PER_SECOND


def _label(source: str, project_id: int | None = None) -> str:
    if project_id is None:
        return f"\x01\x01{source[0]}"
    return f"\x01{source[0]}{chr(_FIRST_PRIVATE + project_id % _PRIVATE_CHARACTERS)}"


def _match_expression(connection: Reader, phrase: str) -> str:
    """The MATCH expression for texts that hold the phrase. Empty if the index can't tell."""
    if len(phrase) > 2:
        return _quoted(phrase)
    terms = f"temp.search_terms USING fts5vocab(main, {_OF_TEXTS}, instance)"
    rows(connection, f"CREATE VIRTUAL TABLE IF NOT EXISTS {terms}")
    query = "SELECT term FROM temp.search_terms WHERE term >= :first LIMIT 1"
    found = [phrase + _PADDING[: 3 - len(phrase)]]
    while len(found) <= _MOST_TRIGRAMS:
        following = rows(connection, query, first=found[-1] + "\x01")
        if not following or not following[0][0].startswith(phrase):
            return " OR ".join(map(_quoted, found))
        found.append(following[0][0])
    return ""


def _quoted(phrase: str) -> str:
    return '"' + phrase.replace('"', '""') + '"'


def _exists(driver: sqlite3.Connection) -> bool:
    return bool(rows(driver, "SELECT 1 FROM sqlite_master WHERE name = :name", name=_OF_TEXTS))


def _has_trigrams() -> bool:
    trial = sqlite3.connect(":memory:")
    try:
        trial.execute(f"CREATE VIRTUAL TABLE trial USING fts5({_OPTIONS})")
    except sqlite3.OperationalError:
        return False
    finally:
        trial.close()
    return True
