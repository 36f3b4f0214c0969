"""Linters and formatters. Whichever files a formatter would change, the fix is to run it."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.rules.compilers import FILE, file_below
from oncebitten.diagnose.rules.rule import EXACT, HARMLESS, LIKELY, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_UNFORMATTED = "code is not formatted"
_CODE = r"(?P<kind>[A-Z]{1,5}\d{3,4}|invalid-syntax):? (?:\[\*\] )?(?P<message>.+)"


def _ruff(finding: Finding, lines: Lines) -> Finding | None:
    """The arrow is what the cue finds; the finding itself is the line above."""
    above = _RUFF_HEAD.find(lines, finding.index - 1) if finding.index else None
    if above:
        above.file = file_below(above, lines)
    return above


def _eslint(finding: Finding, lines: Lines) -> Finding:
    files = (line for line in lines.before(finding.index, 100) if " " not in line)
    finding.file = next(files, "")
    finding.headline = f"{finding.file}:{finding.headline}" if finding.file else finding.headline
    if finding.kind == "prettier/prettier":
        finding.message, finding.meaning = _UNFORMATTED, m.FORMAT
    if finding.fields["level"] == "warning":
        return finding if "too many warnings" in lines.text else finding.demote(HARMLESS)
    return finding


def _biome(finding: Finding, lines: Lines) -> Finding:
    said = next(lines.after(finding.index, 3), "")
    finding.message = said[1:].strip()
    finding.headline = f"{finding.file} {finding.kind}: {finding.message}"
    if said.startswith(("!", "⚠", "i ", "ℹ")) and "Some warnings were emitted" not in lines.text:
        return finding.demote(HARMLESS)
    if finding.kind == "format" or finding.kind.endswith("organizeImports"):
        if "parsing errors" in said:
            return finding.demote()
        finding.kind, finding.message, finding.meaning = "biome", _UNFORMATTED, m.FORMAT
    elif finding.kind == "parse":
        finding.meaning = m.SYNTAX
    return finding


def _shellcheck(finding: Finding, lines: Lines) -> Finding:
    heads = (line for line in lines.before(finding.index, 9) if line.startswith("In "))
    finding.file = next(heads, "")[3:].partition(" line ")[0]
    finding.headline = finding.headline.lstrip("^- ")
    return finding


def _formatter(name: str, cues: tuple[str, ...], pattern: str, rank: int = EXACT) -> Rule:
    return Rule(
        f"format.{name}",
        cues,
        pattern,
        rank=rank,
        kind=name,
        says=_UNFORMATTED,
        meaning=m.FORMAT,
        proof="always",
    )


_RUFF_HEAD = Rule("lint.coded", (), _CODE, meaning=m.LINT, proof="always")

RULES = (
    _formatter("prettier", ("Code style issues found",), r"(?:\[warn\] )?Code style issues found"),
    _formatter(
        "python",
        ("ould reformat", "would be reformatted", "Imports are incorrectly sorted"),
        r"[Ww]ould reformat:? (?P<file>\S+)$|\d{1,5} files? would be reformatted"
        r"|unformatted: File would|ERROR: \S{1,300} Imports are incorrectly sorted",
    ),
    _formatter("rustfmt", ("\nDiff in ",), r"Diff in (?P<file>\S{1,300}\.rs)(?::| at line )\d"),
    _formatter(
        "biome",
        ("Formatter would have printed", "File content differs", "exports are not sorted"),
        r"[×✖] ",
        rank=EXACT - 1,
    ),
    Rule(
        "lint.hook-rewrote",
        ("\n- files were modified by this hook",),
        kind="pre-commit",
        says="files were modified by this hook",
        meaning=m.FORMAT,
        proof="always",
    ),
    Rule("lint.coded", ("\n--> ",), read=_ruff, proof="always"),
    Rule(
        "lint.coded",
        tuple(f": {letter}" for letter in "ABCDEFINPRSTUW"),
        rf"{FILE}:\d{{1,7}}:\d{{1,5}}: (?:[CWEF]: (?:\[Correctable\] )?(?P<kind2>\w+/\w+): "
        rf"(?P<message2>.+)|{_CODE})",
        meaning=m.LINT,
        proof="never",
        read=lambda found, _: None if found.file.endswith(".go") else found,
    ),
    Rule(
        "lint.eslint",
        ("  error  ", "  warning  "),
        r"\d{1,6}:\d{1,5} {2,9}(?P<level>error|warning) {2,9}(?P<message>.+?)"
        r"(?: {2,300}(?P<kind>[\w@/-]{1,100}))?$",
        meaning=m.LINT,
        proof="always",
        read=_eslint,
    ),
    Rule(
        "lint.biome",
        (" ━",),
        r"(?:at )?(?P<file>[^\s:]{1,300})(?::\d{1,7}:\d{1,5})? "
        r"(?P<kind>format|parse|organizeImports|(?:lint|assist|suppressions)/[\w/]{1,100}) ",
        meaning=m.LINT,
        proof="always",
        read=_biome,
    ),
    Rule(
        "lint.shellcheck",
        (" SC1", " SC2", " SC3"),
        r"\^[-^]{1,300} (?P<kind>SC\d{4})(?: \(\w{1,9}\))?: (?P<message>.+)",
        meaning=m.LINT,
        proof="always",
        read=_shellcheck,
    ),
    Rule(
        "lint.tally",
        ("\nFound ", " issues:\n", " problem", "were emitted while"),
        r"Found [1-9]\d{0,5} errors?(?:\.$| in | \((?!.* 0 remaining))|[1-9]\d{0,5} issues:$"
        r"|✖ \d{1,6} problems? \([1-9]|[×✖] Some \w{1,9} were emitted",
        rank=LIKELY + 6,
        kind="lint",
        says="checks failed",
        meaning=m.LINT,
        proof="always",
        weak=True,
    ),
)
