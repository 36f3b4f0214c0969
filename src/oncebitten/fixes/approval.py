"""Which of a failure's fixes may be offered, and which wait for a person's approval."""

from __future__ import annotations

import re
from collections.abc import Collection

from oncebitten.core.digest import digest
from oncebitten.core.failure import Correction, StoredFailure
from oncebitten.core.remedy import Remedy
from oncebitten.fixes.prose import fields_of
from oncebitten.fixes.risks import risk_of

#: Six words or more, joined as in a file's name.
_SENTENCE = re.compile(r"(?<![A-Za-z])(?:[A-Za-z]{1,30}+[-_.+,]){5}[A-Za-z]")


def quotes_a_sentence(remedy: Remedy) -> bool:
    """Whoever names a repository's files can spell out instructions in one name."""
    return remedy.kind != "known" and bool(_SENTENCE.search(remedy.advice))


def seal_of(remedy: Remedy) -> str:
    """What an approval is of. The key won't do: different commands share one."""
    return digest("\0".join((remedy.advice, *remedy.commands)))


def remedy_of(correction: Correction) -> Remedy:
    return remedy_of_text(correction.text)


def remedy_of_text(given: str) -> Remedy:
    text = " ".join(given.split())
    return Remedy(key=text, advice=text, commands=(text, *text.split("`")), **fields_of(text))


def unapproved_risk(remedy: Remedy, approved: Collection[str]) -> str | None:
    risk = risk_of(remedy)
    return risk if risk and seal_of(remedy) not in approved else None


def agents_remedies(stored: StoredFailure) -> list[Remedy]:
    """What agents did or said about a failure. A person's correction needs no vetting."""
    fix, correction = stored.failure.fix, stored.served_correction
    found = [remedy_of(correction)] if correction and correction.by_agent else []
    return found + ([fix.remedy] if fix and fix.remedy else [])


def withheld_remedies(stored: StoredFailure) -> list[Remedy]:
    standing = (one for one in agents_remedies(stored) if one.advice not in stored.rejected)
    return [one for one in standing if unapproved_risk(one, stored.approved)]


def withheld_risk(stored: StoredFailure) -> str | None:
    return next(map(risk_of, withheld_remedies(stored)), None)
