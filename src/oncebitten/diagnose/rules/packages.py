"""Package managers, and the module loaders that miss what they should have installed."""

from __future__ import annotations

from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.category import meanings
from oncebitten.diagnose.rules.general import read_line
from oncebitten.diagnose.rules.rule import EXACT, LABELLED, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.diagnose.lines import Lines

_NOT_IN_REGISTRY = "'{}' is not in the registry"
_NPM_FIELDS = (
    "code ",
    "syscall ",
    "path ",
    "errno ",
    "dest ",
    "npm error",
    "npm ERR!",
    "A complete",
)


def _npm(finding: Finding, lines: Lines) -> Finding | None:
    """npm gives a code, a few fields, and then the message with the code before it again."""
    if "npm " not in lines.printed[finding.index]:
        return None
    below = (line for line in lines.after(finding.index, 8) if not line.startswith(_NPM_FIELDS))
    said = next(below, "")
    word, _, rest = said.partition(" ")
    repeats_code = word.islower() and rest[:1].isupper()
    finding.message = rest if repeats_code else said
    finding.headline = f"npm error {finding.kind}: {finding.message}"
    if finding.kind == "E404":
        finding.meaning = m.MISSING_MODULE
        named = (line for line in lines.after(finding.index, 8) if "in this registry" in line)
        spec = "".join(next(named, "").split("'")[1:2])
        finding.subject = spec.rpartition("@")[0] or spec
        finding.message = _NOT_IN_REGISTRY.format(finding.subject)
    return finding.demote() if finding.kind == "ELIFECYCLE" else finding


def _pnpm(finding: Finding, lines: Lines) -> Finding:
    """The package that a registry does not have is named only at the end of a URL."""
    if finding.kind == "ERR_PNPM_FETCH_404":
        *_, name = finding.message.partition(": Not Found")[0].rpartition("/")
        finding.meaning, finding.subject = m.MISSING_MODULE, name.replace("%2F", "/")
        finding.message = _NOT_IN_REGISTRY.format(finding.subject)
    return finding


def _pip(finding: Finding, lines: Lines) -> Finding:
    """pip says the same of every package when it can't reach the index, and warns of that."""
    for index in lines.holding(("connection broken by", "Could not fetch URL"))[-1:]:
        warning = lines.bare[index]
        finding.meaning = next(iter(meanings(warning)), m.CONNECTION)
        finding.message = f"the package index can't be reached ({finding.meaning.tag})"
        finding.headline = f"{finding.headline}: {finding.message}"
        finding.subject = ""
    return finding


def _gradle(finding: Finding, lines: Lines) -> Finding | None:
    below = list(lines.after(finding.index, 8))
    causes = [line[2:] for line in below if line.startswith("> ")]
    finding.headline = finding.message = causes[-1] if causes else "".join(below[:1])
    return finding if below else None


RULES = (
    Rule(
        "package.python-module",
        ("No module named ",),
        r"(?:E {3,40})?(?:(?:ModuleNotFound|Import)Error|\S{0,200}python[\d.]{0,5}(?:\.exe)?): "
        r"No module named '?(?P<subject>[\w.]{1,200})",
        rank=EXACT + 1,
        kind="ModuleNotFoundError",
        says="No module named '{subject}'",
        meaning=m.MISSING_MODULE,
        traced=True,
    ),
    Rule(
        "package.node-module",
        ("Cannot find module ", "Cannot find package "),
        r"(?:(?:[Ee]rror|ResolveMessage)(?: \[\w{1,40}\])?: )?Cannot find (?:module|package) "
        r"['\"](?P<subject>[^'\"]{1,300})['\"]",
        says="Cannot find module '{subject}'",
        meaning=m.MISSING_MODULE,
    ),
    Rule(
        "package.missing-script",
        ("issing script", "Script not found", '" not found'),
        r"(?:\W?ERR_PNPM_NO_SCRIPT\W{1,3}|error:? |\W?ERR_PNPM_\w{1,40}\W{1,3})?"
        r"(?:[Mm]issing script: \"?|Script not found \"|Command \")(?P<subject>[\w:.-]{1,100})",
        says="Missing script: '{subject}'",
        meaning=m.NO_TASK,
    ),
    Rule(
        "package.npm",
        ("\ncode E", "\ncode CERT", "\ncode SELF", "\ncode UNABLE", "\ncode DEPTH"),
        r"code (?P<kind>[A-Z_\d]{2,50})$",
        otherwise=m.ENVIRONMENT,
        read=_npm,
    ),
    Rule(
        "package.pnpm",
        ("ERR_PNPM_",),
        r"\W?(?P<kind>ERR_PNPM_(?!RECURSIVE)\w{1,60})\W{1,3}(?P<message>.+)",
        otherwise=m.ENVIRONMENT,
        read=_pnpm,
    ),
    Rule(
        "package.pip",
        ("satisfies the requirement ", "No matching distribution found"),
        r"ERROR: (?:Could not find a version that satisfies the requirement"
        r"|No matching distribution found for) (?P<subject>[\w.-]{1,100})",
        says="No matching distribution found for {subject}",
        meaning=m.MISSING_MODULE,
        read=_pip,
    ),
    Rule(
        "package.uv",
        ("\n× No solution found", "\n× Failed to "),
        r"× (?P<message>.+)",
        otherwise=m.ENVIRONMENT,
        read=read_line,
    ),
    Rule(
        "package.go-constraints",
        ("build constraints exclude all Go files",),
        r"(?:package|imports) (?P<subject>\S{1,300}): build constraints",
        kind="go",
        says="{subject}: build constraints exclude all Go files",
        meaning=m.NO_TASK,
        proof="always",
    ),
    Rule(
        "package.maven",
        ("\n[ERROR] Failed to execute goal",),
        r"\[ERROR\] Failed to execute goal .{0,300}?on project [^:]{1,100}: "
        r"(?P<message>.+?)(?: -> .*)?$",
        rank=LABELLED + 5,
        kind="maven",
        otherwise=m.BUILD,
        proof="always",
    ),
    Rule(
        "package.gradle",
        ("\n* What went wrong:",),
        rank=LABELLED + 5,
        kind="gradle",
        otherwise=m.BUILD,
        proof="always",
        read=_gradle,
    ),
)
