"""Search the failures, with synonyms or for a literal phrase."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import ahocorasick  # type: ignore[import-not-found]

from oncebitten import config
from oncebitten.core.errors import InputError
from oncebitten.core.failure import StoredFailure
from oncebitten.core.files import home_folder
from oncebitten.core.project import Project
from oncebitten.core.settings import Settings
from oncebitten.core.text import clean
from oncebitten.lessons.terms import folded, stands_alone
from oncebitten.store.captures.folders import project_named
from oncebitten.store.fast import projects as fast_projects
from oncebitten.store.fast import search_index
from oncebitten.store.fast.connection import Store
from oncebitten.store.fast.failures import (
    GIST,
    IS_CALL,
    LATEST_FIRST,
    TEXT,
    TEXT_BUT_CORRECTIONS,
    WITH_CORRECTIONS,
    visible_in,
    whole,
)
from oncebitten.store.sql import Reader, numbers, rows, sqlite_of

#: One concept to a line.
_BUILT_IN = """\
force push, git push -f, git push --force, git push --force-with-lease
push rejected, non-fast-forward, failed to push some refs, updates were rejected
merge conflict, automatic merge failed, unmerged paths, needs merge
git checkout, git switch
no upstream, has no upstream branch, no tracking information
npm install, npm i, npm ci, yarn install, yarn add, pnpm install, pnpm add, bun install, bun add
pip install, pip3 install, uv add, poetry add, pipx install
apt install, apt-get install
dependency conflict, eresolve, resolutionimpossible, conflicting dependencies
docker compose, docker-compose
kubernetes, k8s, kubectl
postgres, postgresql, psql
python, python3
venv, virtualenv, virtual environment
typescript, tsc
rust, cargo, rustc
command not found, not recognized as, executable file not found, missing command
missing module, module not found, modulenotfounderror, no module named, cannot find module
file not found, missing file, no such file, enoent, filenotfounderror, file does not exist
already exists, eexist, fileexistserror, file exists
permission denied, eacces, eperm, permissionerror, operation not permitted, access denied
read-only, readonly, erofs
disk full, no space left, enospc, disk quota exceeded
out of memory, oom, oomkilled, enomem, memoryerror, outofmemoryerror, cannot allocate memory
timeout, timed out, etimedout, timeouterror, deadline exceeded
connection refused, econnrefused, connectionrefusederror
connection reset, econnreset, socket hang up
port in use, address already in use, eaddrinuse, port is already allocated
dns, enotfound, could not resolve host, name or service not known, getaddrinfo
tls, ssl, x509, certificate verify failed
unauthorized, authentication failed, bad credentials, not logged in
rate limit, rate limited, too many requests
syntax error, syntaxerror, parse error, unexpected token
unknown option, unknown flag, unrecognized option, unrecognized arguments, invalid option
segfault, segmentation fault, sigsegv
"""
_MAX_WORDS = 50
_MAX_ALTERNATIVES = 40

#: The fewest that are ranked, however few are shown.
_CANDIDATES = 100

_CORRECTED = """
    SELECT detail FROM verdicts WHERE kind = 'correction' UNION ALL
    SELECT id FROM failures JOIN verdicts USING (project_id)
    WHERE kind = 'correction' AND target = fingerprint AND detail = ''"""


# Phrases that mean the same, for widening a search. The built-in ones never give a correction.


class Thesaurus:
    """A concept is a term with its synonyms, and is known by its number."""

    def __init__(self, terms: Iterable[tuple[str, tuple[str, ...]]] = ()) -> None:
        self._concepts = [[folded(phrase) for phrase in (term, *rest)] for term, rest in terms]
        self._concepts += [line.split(", ") for line in _BUILT_IN.splitlines()]
        numbers: dict[str, list[int]] = {}
        for number, phrases in enumerate(self._concepts):
            for phrase in phrases:
                numbers.setdefault(phrase, []).append(number)
        self._automaton = ahocorasick.Automaton()
        for phrase, concepts in numbers.items():
            self._automaton.add_word(phrase, (phrase, concepts))
        self._automaton.make_automaton()

    def mentions(self, text: str) -> Iterator[tuple[str, list[int]]]:
        """Each known phrase that the folded text holds as whole words, with its concepts."""
        for last, (phrase, concepts) in self._automaton.iter(text):
            if stands_alone(text, last + 1 - len(phrase), last + 1):
                yield phrase, concepts

    def expand(self, text: str) -> list[list[str]]:
        """For each word of a search: the word, then the phrases that may stand in for it.

        A synonym stands in for every word of its phrase, so widening never loses a plain match.
        """
        groups = {word: [word] for word in list(dict.fromkeys(folded(text).split()))[:_MAX_WORDS]}
        for phrase, concepts in self.mentions(folded(text)):
            synonyms = [synonym for number in concepts for synonym in self._concepts[number]]
            for word in groups.keys() & phrase.split():
                groups[word] += [synonym for synonym in synonyms if word not in synonym]
        return [list(dict.fromkeys(group))[:_MAX_ALTERNATIVES] for group in groups.values()]


# Put the results of a search in order.


class Result(NamedTuple):
    #: The command, the error's line and the fix.
    gist: str
    #: The rest of what was searched.
    detail: str
    fingerprint: str
    is_global: bool


def rank(
    results: Sequence[Result], text: str, groups: Sequence[Sequence[str]], thesaurus: Thesaurus
) -> list[int]:
    """The results' positions, the best first. Equals keep their order.

    The project's lead, then the closest matches, then those whose terms most often occur along
    with the search in other errors. One that holds a synonym only inside a longer word is left out.
    """
    closeness: dict[int, tuple[int, bool]] = {}
    concepts: dict[int, set[int]] = {}
    for position, result in enumerate(results):
        gist, detail = _Part(result.gist, thesaurus), _Part(result.detail, thesaurus)
        weights = [_weight(group, gist, detail) for group in groups]
        if all(weights):
            closeness[position] = sum(weights), folded(text) in gist.text
            concepts[position] = gist.concepts | detail.concepts
    # Counted by error, so that one failure stored fifty times does not set the order.
    pairs = {(results[at].fingerprint, concept) for at in concepts for concept in concepts[at]}
    errors_with = Counter(concept for _, concept in pairs)

    def merit(position: int) -> tuple[bool, tuple[int, bool], int]:
        co_occurrence = sum(errors_with[concept] - 1 for concept in concepts[position])
        return not results[position].is_global, closeness[position], co_occurrence

    return sorted(closeness, key=merit, reverse=True)


class _Part:
    def __init__(self, text: str, thesaurus: Thesaurus) -> None:
        self.text = folded(text)
        self.phrases = dict(thesaurus.mentions(self.text))
        self.concepts = {concept for found in self.phrases.values() for concept in found}


def _weight(group: Sequence[str], gist: _Part, detail: _Part) -> int:
    word, *synonyms = group
    for weight, part in ((4, gist), (2, detail)):
        if folded(word) in part.text:
            return weight
        if part.phrases.keys() & synonyms:
            return weight - 1
    return 0


def settings_for(store: Store, project: Project | None) -> Settings:
    """Those of the project's checkout if one is known, else the working directory's."""
    root = project.root if project else ""
    if project and not root and store.exists():
        with store.read() as connection:
            if own_id := fast_projects.find_own(connection, project):
                root = fast_projects.every_project(connection)[own_id].root
    return config.load(root or project_named(None).root, home_folder())


def query(
    store: Store,
    project: Project | None,
    settings: Settings,
    text: str,
    limit: int,
    *,
    exact: bool = False,
) -> list[StoredFailure]:
    """Failures that hold each word or a synonym, or with `exact` the phrase. The best first."""
    text = clean(text)
    if not text.strip():
        raise InputError("There is nothing to search for.\nGive a word from the command or error.")
    thesaurus = Thesaurus(settings.terms)
    groups = [[text]] if exact else thesaurus.expand(text)
    most = max(limit, _CANDIDATES)
    found = search(store, project, groups, most)
    plain = [group[:1] for group in groups]
    if len(found) == most and plain != groups:
        # Matches of a common synonym may have crowded out those of the words themselves.
        found += search(store, project, plain, most)
        found = list({stored.failure.id: stored for stored in found}.values())
    found.sort(key=lambda stored: -stored.failure.at)
    order = rank([_result(stored) for stored in found], text, groups, thesaurus)
    return [found[position] for position in order[:limit]]


def search(
    store: Store, project: Project | None, groups: Sequence[Sequence[str]], limit: int
) -> list[StoredFailure]:
    """Failures that hold a phrase of every group."""
    if not store.exists():
        return []
    groups = [[clean(phrase) for phrase in group] for group in groups]
    with store.read() as connection:
        return _search_rows(
            connection, fast_projects.project_ids(connection, project), groups, limit
        )


def _result(stored: StoredFailure) -> Result:
    failure = stored.failure
    gist = [failure.command, failure.problem.headline, stored.suggestion]
    gist += [one.text for one in (stored.correction, stored.pattern_correction) if one]
    gist += [failure.fix.summary] if failure.fix else []
    return Result(
        " | ".join(gist),
        f"{failure.full_chain} | {failure.output}",
        failure.problem.fingerprint,
        stored.source == "global",
    )


# Find the failures that hold some text. An index narrows it down, and never decides.


def _search_rows(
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
