"""Diagnose a reported error once, since a fleet reports the same ones over and over."""

from __future__ import annotations

import marshal

from oncebitten.diagnose.redact import Redactor
from oncebitten.diagnose.steps import diagnose
from oncebitten.diagnose.verdict import Verdict
from oncebitten.model.diagnosis import Diagnosis, Problem
from oncebitten.model.step import Step
from oncebitten.text.digest import digest

_FAILED = Verdict("a report says so", failed=True)
_MAX_KEPT_CHARS = 2000
#: What an entry takes besides its packed fields.
_ENTRY_BYTES = 250


class KeptDiagnoses:
    """Packed, and under a hash: that takes far less memory, and keeps no secret."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self._bytes = max_bytes, 0
        self._packed: dict[tuple[int, Redactor], bytes] = {}

    def of(self, command: str, error: str, redactor: Redactor) -> Diagnosis:
        if len(command) + len(error) > _MAX_KEPT_CHARS:
            return _diagnosed(command, error, redactor)
        key = int(digest(ascii((command, error))), 16), redactor
        if packed := self._packed.get(key):
            fields, problem = marshal.loads(packed)
            found = Diagnosis(**dict(zip(_FIELDS, fields, strict=True)))
            found.problem = Problem(**dict(zip(_PROBLEM_FIELDS, problem, strict=True)))
            return found
        found = _diagnosed(command, error, redactor)
        fields = [getattr(found, name) for name in _FIELDS]
        self._keep(
            key, marshal.dumps((fields, [getattr(found.problem, n) for n in _PROBLEM_FIELDS]))
        )
        return found

    def _keep(self, key: tuple[int, Redactor], packed: bytes) -> None:
        """When it is full it starts again, and what is common soon comes back."""
        if self._bytes > self._max_bytes:
            self._packed, self._bytes = {}, 0
        self._packed[key] = packed
        self._bytes += len(packed) + _ENTRY_BYTES


def _diagnosed(command: str, error: str, redactor: Redactor) -> Diagnosis:
    return diagnose(Step(command=command, output=error, status="error"), redactor, _FAILED)


_FIELDS = [name for name in vars(Diagnosis(command="", output="", reason="")) if name != "problem"]
_PROBLEM_FIELDS = list(vars(Problem(headline="", error_class="", template="", fingerprint="")))
