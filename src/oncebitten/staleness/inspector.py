"""Check a project's lessons against its checkout: files gone or reworked, packages upgraded."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from oncebitten.core.digest import short_id
from oncebitten.core.documents import UnreadableError
from oncebitten.staleness import manifests, rules
from oncebitten.staleness.checkout import Entry, History, WorkingTree
from oncebitten.staleness.manifests import Ecosystem, Manifest
from oncebitten.staleness.premises import Dependency, Premise
from oncebitten.staleness.references import Baseline, Reference
from oncebitten.staleness.rules import SETTLING_S

_COMMITS_UNDER_WAY = 8

Versions = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Findings:
    """Reasons, not yet redacted. None where there is no evidence either way."""

    #: What the advice names and is gone.
    gone: list[str] | None
    #: All else that has moved on.
    stale: list[str] | None
    baseline: Baseline


class Inspector:
    """Git is asked for all the premises at once. Raises UnreadableError if it fails."""

    def __init__(self, tree: WorkingTree, premises: Collection[Premise], now: float) -> None:
        self._tree, self._timeline = tree, Timeline(tree.history, now)
        self.upgrades = Upgrades(tree, self._timeline, premises)
        files = [(one, file, path) for one in premises for file in one.files for path in file.paths]
        timeline = self._timeline
        timeline.look_up(
            (commit, path)
            for one, file, path in files
            for commit in self._witnesses(one, file)
            + timeline.settled(one.matched_at)
            + timeline.head
        )
        absent = {path for _, _, path in files if not tree.has(path)}
        self._ignored = tree.history.git.ignored_among(absent) if tree.history else set()
        compared = {entry for named in files for entry in self._states(*named)}
        self._lines = {one: rules.lines_of(text) for one, text in timeline.contents(compared)}

    def findings(self, premise: Premise, before: Baseline) -> Findings:
        if before.matched_at != premise.matched_at:
            before = Baseline(advised_files=before.advised_files)
        gone, stale, files, advised_files = list[str](), list[str](), set[str](), set[str]()
        is_advice_unsure = False
        for file in premise.files:
            keys = {p: short_id(p, premise.advice if file.is_advised else "") for p in file.paths}
            seen = [p for p in file.paths if keys[p] in before.files | before.advised_files]
            there = [p for p in file.paths if self._tree.has(p)][:1]
            noted = advised_files if file.is_advised else files
            noted.update(keys[path] for path in there + seen)
            if there:
                stale += self._reworked(premise, file, there[0])
            else:
                (gone if file.is_advised else stale).extend(self._gone(premise, file, seen))
                is_advice_unsure |= file.is_advised and self._timeline.falls_short_of(
                    premise.advised_at
                )
        versions = dict(before.versions)
        upgrades, is_unsure = self.upgrades.since(premise, versions)
        stale += upgrades
        # Without git's history, only staleness that was found without it can be seen to have ended.
        is_blind = self._timeline.falls_short_of(premise.matched_at)
        found_stale = is_blind and (bool(stale) or (is_unsure and before.found_stale))
        is_unsure |= is_blind and not before.found_stale
        return Findings(
            list(dict.fromkeys(gone)) or (None if is_advice_unsure else []),
            list(dict.fromkeys(stale)) or (None if is_unsure else []),
            Baseline(
                premise.matched_at,
                frozenset(files),
                versions,
                found_stale,
                frozenset(advised_files),
            ),
        )

    def _gone(self, premise: Premise, file: Reference, seen: list[str]) -> list[str]:
        for path in (path for path in file.paths if path not in self._ignored):
            was = self._timeline.entries(self._witnesses(premise, file), path)
            if was or path in seen:
                what = f"its advice names `{path}`, which" if file.is_advised else f"`{path}`"
                heir = self._tree.only_copy_of(was[-1]) if was else None
                return [f"{what} was moved to `{heir}`" if heir else f"{what} is gone"]
        return []

    def _reworked(self, premise: Premise, file: Reference, path: str) -> list[str]:
        states = self._states(premise, file, path)
        if not states or not all(one in self._lines for one in states):
            return []
        *then, now = (self._lines[one] for one in states)
        losses = [rules.rework(one, now) for one in then]
        if not (losses[0] and all(losses)):
            return []
        return [f"`{path}` was reworked: {losses[0][0]} of its {losses[0][1]} lines have changed"]

    def _states(self, premise: Premise, file: Reference, path: str) -> list[Entry]:
        """The file's versions in the settled commits, then today's.

        Empty if it can't be a rework.
        """
        if file.is_location or manifests.kind_of(path):
            return []
        then = self._timeline.entries(self._timeline.settled(premise.matched_at), path)
        now = self._timeline.entries(self._timeline.head, path)
        return then + now if then and now and now[0] not in then else []

    def _witnesses(self, premise: Premise, file: Reference) -> list[str]:
        """The commits that would show that the file existed.

        One that advice names is dated by the advice, however often the error has come back since.
        """
        at = premise.advised_at if file.is_advised else premise.matched_at
        return self._timeline.witnesses(at)


# The commits that show a checkout as a lesson knew it. Without git there are none.


class Timeline:
    def __init__(self, history: History | None, now: float) -> None:
        self._history, self._now = history, now
        self._settled: dict[float, list[str]] = {}
        self.head = [history.head] if history and history.head else []

    def settled(self, at: float) -> list[str]:
        """The commits that may hold the code of that moment, including work then in progress."""
        if at not in self._settled:
            end, found = min(at + SETTLING_S, self._now), []
            if self._history and (last := self._history.commit_at(end)):
                # The session may have been on a branch that was merged only later.
                found = [last, *self._history.under_way(at - SETTLING_S, end)[-_COMMITS_UNDER_WAY:]]
            self._settled[at] = found
        return self._settled[at]

    def is_settling(self, at: float) -> bool:
        return self._now <= at + SETTLING_S

    def witnesses(self, at: float) -> list[str]:
        """The commits whose files are taken to have existed at that moment."""
        first = self._history and self._history.commit_at(min(at, self._now))
        return [*([first] if first else []), *self.settled(at)]

    def falls_short_of(self, at: float) -> bool:
        """Whether git's history starts after that time, as a shallow clone's may."""
        return self._history is not None and not self.settled(at)

    def look_up(self, wanted: Iterable[tuple[str, str]]) -> None:
        if self._history:
            self._history.look_up(wanted)

    def entries(self, commits: Iterable[str], path: str) -> list[Entry]:
        """The path in each of the commits that has it."""
        history = self._history
        return [entry for one in commits if history and (entry := history.entry(one, path))]

    def contents(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, bytes]]:
        return self._history.contents(entries) if self._history else iter(())


# Find which of the packages that lessons are about have been upgraded since.


@dataclass(frozen=True, slots=True)
class _Package:
    ecosystem: Ecosystem
    name: str
    folder: str
    #: The manifests that list it or can't be read, as `rules.manifests_for_folder` ranks them.
    ranks: list[list[str]]

    def versions_in(self, manifest: Manifest, path: str) -> set[str]:
        below = self.folder.removeprefix(rules.home_of(path)).lstrip("/")
        return manifest.versions_of(self.name, below)


class Upgrades:
    """Git is asked for all the premises at once, and each old manifest is read once."""

    def __init__(self, tree: WorkingTree, timeline: Timeline, premises: Iterable[Premise]) -> None:
        self._tree, self._timeline = tree, timeline
        self._governing, self._namesakes = cache(self._rank_manifests), cache(self._find_packages)
        self._packages = {one: self._packages_of(one) for one in premises}
        self._old: dict[tuple[str, Entry], Manifest] = {}
        #: The manifests that a lesson needed and that can't be read, each with the reason.
        self.unreadable: dict[str, str] = {}
        self._read_old_manifests()

    def since(self, premise: Premise, baseline: Versions) -> tuple[list[str], bool]:
        """Describe the upgrades, and say whether an unreadable manifest may hide one.

        Today's versions are added to the baseline, where it has none.
        """
        found, is_unsure = [], False
        for namesakes in self._packages[premise]:
            reasons = [self._upgrade(premise.matched_at, one, baseline) for one in namesakes]
            found += [reason for reason in reasons[:1] if reason and all(reasons)]
            is_unsure |= None in reasons
        return found, is_unsure

    def _upgrade(self, matched_at: float, package: _Package, baseline: Versions) -> str | None:
        """Describe a package's upgrade. Empty if there was none; None if that can't be told."""
        now, seen = {}, {}
        for path in (path for rank in package.ranks for path in rank):
            now[path] = package.versions_in(self._tree.manifests[path], path)
            if (key := short_id(path, package.name)) in baseline:
                seen[path] = [set(baseline[key])]
            elif now[path]:
                baseline[key] = sorted(now[path])
        for rank in package.ranks:
            if broken := [path for path in rank if path in self._tree.unreadable]:
                self.unreadable |= {path: self._tree.unreadable[path] for path in broken}
                return None
            in_git = {path: self._versions_then(matched_at, package, path) for path in rank}
            is_in_git = any(in_git.values())
            if is_in_git and self._timeline.is_settling(matched_at):
                break
            steps = [
                (path, rules.upgrade(package.ecosystem, old, now[path]))
                for path in rank
                for old in (in_git if is_in_git else seen).get(path, ())
            ]
            if steps and all(step for _, step in steps) and (first := steps[0][1]):
                return f"{package.name} was upgraded from {' to '.join(first)} in `{steps[0][0]}`"
            if is_in_git:
                break
            if steps:
                seen = {}  # but a baseline is younger than the match, so git may yet know better
        return ""

    def _versions_then(self, matched_at: float, package: _Package, path: str) -> list[set[str]]:
        """The package's versions in each settled commit that lists it; empty where unreadable."""
        entries = self._timeline.entries(self._timeline.settled(matched_at), path)
        return [
            package.versions_in(old, path) if old else set()
            for old in (self._old.get((path, entry)) for entry in entries)
            if old is None or package.name in old.versions
        ]

    def _packages_of(self, premise: Premise) -> list[list[_Package]]:
        folder = next((one for one in premise.folders if self._tree.has(one)), "")
        return [self._namesakes(dependency, folder) for dependency in premise.dependencies]

    def _find_packages(self, dependency: Dependency, folder: str) -> list[_Package]:
        """The package that provides it, in each ecosystem that has one."""
        known, broken, found = self._tree.manifests, self._tree.unreadable, []
        for ecosystem, names in dependency.packages().items():
            ranks = self._governing(ecosystem, folder)
            name = rules.first_listed(names, [known[path] for rank in ranks for path in rank])
            ranks = [
                [p for p in rank if p in broken or name in known[p].versions] for rank in ranks
            ]
            if any(ranks):
                found.append(_Package(ecosystem, name, folder, list(filter(None, ranks))))
        return [one for one in found if one.name] or found

    def _rank_manifests(self, ecosystem: Ecosystem, folder: str) -> list[list[str]]:
        theirs = {p: one for p, one in self._tree.manifests.items() if one.ecosystem == ecosystem}
        return rules.manifests_for_folder(theirs, folder)

    def _read_old_manifests(self) -> None:
        wanted, names = set[tuple[str, str]](), set[str]()
        for premise, groups in self._packages.items():
            commits = self._timeline.settled(premise.matched_at)
            for package in (package for namesakes in groups for package in namesakes):
                names.add(package.name)
                wanted |= {(c, path) for c in commits for rank in package.ranks for path in rank}
        self._timeline.look_up(wanted)
        paths: dict[Entry, set[str]] = {}
        for commit, path in wanted:
            for entry in self._timeline.entries([commit], path):
                paths.setdefault(entry, set()).add(path)
        for entry, content in self._timeline.contents(paths):
            for path in paths[entry]:
                with suppress(UnreadableError):
                    old = self._old[path, entry] = manifests.parse(path, content)
                    old.versions = {one: old.versions[one] for one in names & old.versions.keys()}
