"""Redact what is already stored, one record at a time, noting each secret that goes."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from oncebitten.diagnose.redact import Redactor, holds_placeholder
from oncebitten.model.correction import Correction
from oncebitten.model.failure import Failure, Fix
from oncebitten.model.remedy import Remedy
from oncebitten.model.session import Session
from oncebitten.pipeline.capturing import captures
from oncebitten.pipeline.upkeep.leftovers import removed_from
from oncebitten.store.captures import capture_editor, capture_reader
from oncebitten.store.documents import UnreadableError
from oncebitten.text.clean import clean

_SESSION_TEXTS = ("task", "cwd", "model", "task_id", "work_type")
_FILE_FIELDS = ("command", "full_chain", "correction", "suggestion", "working_dir", "agent")


class Scrubber:
    """For one project. A record with nothing to remove comes back equal."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.secrets: set[str] = set()

    def text(self, text: str) -> str:
        return self._noted(text, captures.redacted_text(text, self._redactor))

    def command(self, command: str) -> str:
        return self._noted(command, self._redactor.command(command))

    def advice(self, text: str, *, by_person: bool = True) -> str:
        safe = captures.redacted_advice(text, self._redactor, by_person=by_person)
        return self._noted(text, safe)

    def remark(self, text: str) -> str:
        """A text of a ledger, which may quote anyone's advice."""
        return self._noted(text, self._redactor.for_advice(by_person=True).text(text))

    def session(self, session: Session) -> Session:
        texts: dict[str, Any] = {name: self.text(getattr(session, name)) for name in _SESSION_TEXTS}
        for name in ("tools_used", "files_modified"):
            texts[name] = tuple(map(self.text, getattr(session, name)))
        return replace(session, **texts)

    def correction(self, correction: Correction) -> Correction:
        text = self.advice(correction.text, by_person=not correction.by_agent)
        return replace(correction, text=text, command=self.command(correction.command))

    def failure(self, failure: Failure) -> Failure:
        """Its diagnosis is left for the caller to make again."""
        safe = captures.redacted(captures.capture_of(failure), self._redactor)
        return replace(
            failure,
            command=self._noted(failure.command, safe.command),
            full_chain=self._noted(failure.full_chain, safe.full_chain),
            output=self._noted(failure.output, safe.error),
            cwd=self._noted(failure.cwd, safe.working_dir),
            fix=failure.fix and self._fix(failure.fix),
            tried=tuple(map(self.text, failure.tried)),
            refuted=tuple(map(self._wording, failure.refuted)),
        )

    def file(self, text: str) -> str:
        """A capture file's text, with all that a person added to it."""
        try:
            capture = capture_reader.parse(text, "", 0)
        except UnreadableError:
            return self._prose(text)
        safe = captures.redacted(capture, self._redactor)
        pairs = {name: (getattr(capture, name), getattr(safe, name)) for name in _FILE_FIELDS}
        values = {
            name: self._noted(old, new)
            for name, (old, new) in pairs.items()
            if old.strip() != new.strip()
        }
        return capture_editor.rewritten(
            text, values, lambda rest: self._prose(rest, capture.full_chain)
        )

    def _prose(self, text: str, command: str = "") -> str:
        """Never cut short, and left byte for byte if it holds no secret."""
        room = 8 * len(text) + 1000
        safe = self._noted(clean(text), self._redactor.call(command, text, room)[1])
        if safe == clean(text):
            return text
        return safe.replace("\n", "\r\n") if "\r\n" in text else safe

    def _fix(self, fix: Fix) -> Fix:
        remedy = fix.remedy and self._remedy(fix.remedy)
        return replace(fix, summary=self._wording(fix.summary), remedy=remedy)

    def _remedy(self, remedy: Remedy) -> Remedy | None:
        changes: dict[str, Any] = {
            "key": self._wording(remedy.key),
            "advice": self._wording(remedy.advice),
            "sign": self.text(remedy.sign),
            "needs": tuple(map(self.text, remedy.needs)),
            "lacks": tuple(map(self.text, remedy.lacks)),
            "commands": tuple(
                self._noted(one, self._redactor.for_advice().command(one))
                for one in remedy.commands
            ),
        }
        safe = Remedy(**vars(remedy) | changes)
        return None if holds_placeholder(safe.advice) else safe

    def _wording(self, text: str) -> str:
        return self._noted(text, self._redactor.for_advice().text(text))

    def _noted(self, before: str, after: str) -> str:
        if before != after:
            self.secrets.update(removed_from(before, after))
        return after
