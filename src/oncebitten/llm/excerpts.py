"""What the optional LLM may see of a session: its stored failures, and the calls around them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from oncebitten.clients import transcripts
from oncebitten.core.failure import Failure
from oncebitten.core.programs import does_work
from oncebitten.core.session import Session
from oncebitten.core.settings import Settings
from oncebitten.core.shell import split
from oncebitten.core.step import Step
from oncebitten.core.text import clean, shorten
from oncebitten.diagnose.steps import describe_call
from oncebitten.diagnose.verdict import has_failed
from oncebitten.fixes.actions import Action
from oncebitten.llm.analysis_prompt import Excerpt
from oncebitten.llm.answers import Call
from oncebitten.redact import Redactor
from oncebitten.store.sessions import StoredSession

_CALLS_BEFORE = 5
#: 94% of fixes come within ten calls.
_CALLS_AFTER = 12
_MAX_CALL_CHARS = 240
_MAX_TEXT_CHARS = 500
_MAX_OUTPUT_CHARS = 1500
_HIDES_STATUS = re.compile(r"\|\|\s*(?:true|:|echo|exit 0)(?!\w)")


def is_ignored(command: str, settings: Settings) -> bool:
    """Whether a glob matches the command, or any part of it."""
    if not settings.ignore_pattern:
        return False
    return any(map(settings.ignores, (command, *(part.text for part in split(command)))))


class Excerpts:
    """Of one session. Stored text is redacted again: the project may have gained a pattern."""

    def __init__(self, run: StoredSession, stored: Sequence[Failure], settings: Settings) -> None:
        self._run, self._stored, self._settings = run, stored, settings
        self.redactor = Redactor.of(settings)

    def stored_part(self, group: Sequence[Failure]) -> Excerpt:
        """An excerpt from one error's stored failures, given oldest first.

        It needs no transcript.
        """
        last = group[-1]
        command, output = self.redactor.call(last.full_chain, last.output, _MAX_OUTPUT_CHARS)
        fix = next((failure.fix for failure in reversed(group) if failure.fix), None)
        # A fix quotes its commands with their paths shortened, so that a glob may miss them.
        tells_fix = fix and not self._settings.ignore_pattern
        return Excerpt(
            task=self._line(self._run.session.task, _MAX_TEXT_CHARS),
            command=shorten(command, _MAX_TEXT_CHARS),
            error=self._line(last.problem.headline, _MAX_CALL_CHARS),
            output=output,
            known_fix=self._line(fix.summary, _MAX_TEXT_CHARS) if fix and tells_fix else "",
        )

    def whole(self, group: Sequence[Failure]) -> Excerpt:
        """The excerpt with the calls around its last failure, so no later call repeats it."""
        excerpt, ids = self.stored_part(group), {failure.id for failure in group}
        places = [at for at, (_, seen) in enumerate(self._shown) if seen and seen.id in ids]
        if not places:
            return excerpt
        at = places[-1]
        before = self._shown[max(0, at - _CALLS_BEFORE) : at + 1]
        failed = before[-1][0].step
        # A call from the same reply was made before the agent had seen the error.
        after = [
            pair
            for pair in self._shown[at + 1 :]
            if not failed.turn or pair[0].step.turn != failed.turn
        ]
        calls = tuple(self._call(*pair, failed) for pair in (*before, *after[:_CALLS_AFTER]))
        return replace(excerpt, calls=calls, failed_number=len(before))

    @cached_property
    def _shown(self) -> list[tuple[Action, Failure | None]]:
        """The session's calls, each with its stored failure if it failed.

        A failed call that is not stored was forgotten, pruned or ignored. It is left out, and so
        is every other run of its command.
        """
        pairs = [(action, self._failure_of(action)) for action in self._actions()]
        unstored = {one.step.command for one, seen in pairs if one.diagnosis and not seen}
        hidden = unstored - {one.step.command for one, seen in pairs if seen} - {""}
        return [
            (action, seen)
            for action, seen in pairs
            if (seen or not action.diagnosis)
            and action.step.status != "cancelled"
            and action.step.command not in hidden
            and not is_ignored(action.step.command, self._settings)
        ]

    def _actions(self) -> list[Action]:
        path, session = self._run.path, self._run.session
        actions: list[Action] = []
        if os.path.isabs(path) and os.path.isfile(path):
            for item in transcripts.read(
                Path(path), session.parent_id or session.id, has_failed=has_failed
            ):
                if isinstance(item, Step):
                    actions.append(Action(item, self.redactor))
                elif isinstance(item, Session):
                    if clean(item.id) == session.id:
                        return actions
                    actions = []
        return []

    def _failure_of(self, action: Action) -> Failure | None:
        if not (found := action.diagnosis) or not found.problem:
            return None
        call_id = clean(action.step.call_id)
        # Some clients tell the hook no call's id.
        sign = (found.command, found.problem.fingerprint)
        return next(
            (
                one
                for one in self._stored
                if (one.call_id and one.call_id == call_id)
                or (one.full_chain, one.problem.fingerprint) == sign
            ),
            None,
        )

    def _call(self, action: Action, seen: Failure | None, failed: Step) -> Call:
        step = action.step
        if seen:
            text = shorten(self.redactor.command(seen.full_chain), _MAX_CALL_CHARS)
            return Call(text, "failed", self._line(seen.problem.headline, _MAX_CALL_CHARS))
        if step.kind == "shell":
            text = self.redactor.command(step.command)
            # Where the failed command only looked at something, so may its fix.
            only_looked = failed.kind != "shell" or not _works(failed.command)
            acts = (only_looked or _works(text)) and not _HIDES_STATUS.search(text)
        else:
            text = describe_call(step.tool, action.given)
            acts = step.kind == "edit" or step.tool == failed.tool
        result = "worked" if action.worked else "unknown"
        return Call(shorten(text, _MAX_CALL_CHARS), result, acts=acts)

    def _line(self, text: str, max_chars: int) -> str:
        return shorten(self.redactor.text(text), max_chars)


def _works(command: str) -> bool:
    return any(does_work(stage) for part in split(command) for stage in part.leaves())
