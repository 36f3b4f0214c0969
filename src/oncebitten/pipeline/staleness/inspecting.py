"""Hold a project's lessons against its checkout: files gone or reworked, packages upgraded."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from oncebitten.learn import outgrowing
from oncebitten.learn.premises import Premise
from oncebitten.learn.references import Reference
from oncebitten.model.trace import Baseline
from oncebitten.pipeline.staleness.timeline import Timeline
from oncebitten.pipeline.staleness.upgrades import Upgrades
from oncebitten.store.checkout import manifests
from oncebitten.store.checkout.git_history import Entry
from oncebitten.store.checkout.working_tree import WorkingTree
from oncebitten.text.digest import short_id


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
        self._lines = {one: outgrowing.lines_of(text) for one, text in timeline.contents(compared)}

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
        # Without the history, only what was found without it can be seen to have ended.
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
        losses = [outgrowing.rework(one, now) for one in then]
        if not (losses[0] and all(losses)):
            return []
        return [f"`{path}` was reworked: {losses[0][0]} of its {losses[0][1]} lines have changed"]

    def _states(self, premise: Premise, file: Reference, path: str) -> list[Entry]:
        """A file in the settled commits, and last as it is now. Empty if it is no rework."""
        if file.is_location or manifests.kind_of(path):
            return []
        then = self._timeline.entries(self._timeline.settled(premise.matched_at), path)
        now = self._timeline.entries(self._timeline.head, path)
        return then + now if then and now and now[0] not in then else []

    def _witnesses(self, premise: Premise, file: Reference) -> list[str]:
        """Advice goes on naming a file however often the error comes back without it."""
        at = premise.advised_at if file.is_advised else premise.matched_at
        return self._timeline.witnesses(at)
