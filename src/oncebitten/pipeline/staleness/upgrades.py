"""Find which of the packages that lessons are about have been upgraded since."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from oncebitten.learn import outgrowing
from oncebitten.learn.dependencies import Dependency
from oncebitten.learn.premises import Premise
from oncebitten.model.manifest import Ecosystem, Manifest
from oncebitten.pipeline.staleness.timeline import Timeline
from oncebitten.store.checkout import manifests
from oncebitten.store.checkout.git_history import Entry
from oncebitten.store.checkout.working_tree import WorkingTree
from oncebitten.store.documents import UnreadableError
from oncebitten.text.digest import short_id

Versions = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class _Package:
    ecosystem: Ecosystem
    name: str
    folder: str
    #: The manifests that list it or can't be read, as `outgrowing.governing` ranks them.
    ranks: list[list[str]]

    def versions_in(self, manifest: Manifest, path: str) -> set[str]:
        below = self.folder.removeprefix(outgrowing.home_of(path)).lstrip("/")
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
        """The upgrades in words, and whether an unreadable manifest may hide one.

        Today's versions are added to the baseline, where it has none.
        """
        found, is_unsure = [], False
        for namesakes in self._packages[premise]:
            reasons = [self._upgrade(premise.matched_at, one, baseline) for one in namesakes]
            found += [reason for reason in reasons[:1] if reason and all(reasons)]
            is_unsure |= None in reasons
        return found, is_unsure

    def _upgrade(self, matched_at: float, package: _Package, baseline: Versions) -> str | None:
        """Empty if there was none; None if that can't be told."""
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
                (path, outgrowing.upgrade(package.ecosystem, old, now[path]))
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
        """In each settled commit that lists it. An empty set is of a file that can't be read."""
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
            name = outgrowing.first_listed(names, [known[path] for rank in ranks for path in rank])
            ranks = [
                [p for p in rank if p in broken or name in known[p].versions] for rank in ranks
            ]
            if any(ranks):
                found.append(_Package(ecosystem, name, folder, list(filter(None, ranks))))
        return [one for one in found if one.name] or found

    def _rank_manifests(self, ecosystem: Ecosystem, folder: str) -> list[list[str]]:
        theirs = {p: one for p, one in self._tree.manifests.items() if one.ecosystem == ecosystem}
        return outgrowing.governing(theirs, folder)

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
