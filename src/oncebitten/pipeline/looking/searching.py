"""Search the failures, with synonyms or for a literal phrase."""

from __future__ import annotations

from collections.abc import Sequence

from oncebitten import config
from oncebitten.errors import InputError
from oncebitten.model.failure import StoredFailure
from oncebitten.model.project import Project
from oncebitten.model.settings import Settings
from oncebitten.pipeline.capturing.folders import project_named
from oncebitten.recall.ranking import Result, rank
from oncebitten.recall.synonyms import Thesaurus
from oncebitten.store.home import home_folder
from oncebitten.store.plain import projects
from oncebitten.store.plain.glance import Store
from oncebitten.store.plain.search import search as search_rows
from oncebitten.text.clean import clean

#: The fewest that are ranked, however few are shown.
_CANDIDATES = 100


def settings_for(store: Store, project: Project | None) -> Settings:
    """Those of the project's checkout if one is known, else the working directory's."""
    root = project.root if project else ""
    if project and not root and store.exists():
        with store.read() as connection:
            known = projects.all_projects(connection)
            root = next((known[n].root for n in projects.project_ids(connection, project)), "")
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
        return search_rows(connection, projects.project_ids(connection, project), groups, limit)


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
