"""Find the error in an output, and say what it is."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.category import meanings
from oncebitten.diagnose.fingerprint import fingerprint
from oncebitten.diagnose.lines import split
from oncebitten.diagnose.normalise import extension, normalise
from oncebitten.diagnose.rules import RULES
from oncebitten.diagnose.rules.rule import SUMMARY, Finding, Rule
from oncebitten.model.diagnosis import Problem
from oncebitten.text.clean import shorten


def find_problem(output: str, *, program: str = "", exit_code: int | None = None) -> Problem:
    """The root error of a step that is known to have failed."""
    lines = split(output)
    found = [f for r in RULES for i in lines.holding(r.cues) if (f := r.find(lines, i))]
    if not found:
        said = [line for line in lines.bare if line]
        known = next((line for line in said if meanings(line)), "")
        line = known or (said[-1] if said else f"{program} exit {exit_code}")
        found = [Finding(Rule("fallback", (), rank=0 if known else SUMMARY), 0, line, {})]
    best = max(found, key=lambda finding: (finding.rank, -finding.index))
    meaning = best.meaning or next(iter(meanings(f"{best.kind}: {best.message}")), m.UNKNOWN)
    template = normalise(best.message, meaning.paths)
    suffix = extension(best.file)
    return Problem(
        headline=shorten(best.headline, 200),
        error_class=best.kind,
        template=template,
        fingerprint=fingerprint(best.kind, template, suffix),
        extension=suffix,
        shape=f"{best.kind}: {template}",
        subjects=tuple(best.subjects),
        files=(best.file,) if best.file else (),
        category=meaning.category,
        tags=(meaning.tag,),
        cause=meaning.cause,
        weak=best.weak,
        rule=best.rule.name,
    )


def error_line(output: str) -> str | None:
    """A line that shows beyond reasonable doubt that a program failed, if there is one."""
    lines = split(output)
    found = (f for r in RULES for i in lines.holding(r.cues) if (f := r.find(lines, i)))
    return next((finding.headline for finding in found), None)
