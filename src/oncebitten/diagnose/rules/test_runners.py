"""Test runners. A failed test is known by its name, unless its reason lies outside the test."""

from __future__ import annotations

from oncebitten.core.regex import regex
from oncebitten.diagnose import meaning as m
from oncebitten.diagnose.lines import Lines
from oncebitten.diagnose.rules.rule import FAILED_TEST, TALLY, Finding, Rule

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_MAX_REASON_LINES = 200

_STARTS = ("\nbun test v", "\n=== RUN ", " test session starts ", "\nRUN  v", "\nTAP version ")
_GREEN_CUES = ("\n0 fail\n", "\nPASS\n", "\nok  \t", "\n--- PASS: ", "\ntest result: ok", "\nOK\n")
_GREEN_TALLY_CUES = (" passed", " passing", " 0 failures", "Failures: 0", " fail 0", "\nOK (")
_GREEN_TALLY = regex(
    r"(?!.*\b[1-9]\d{0,5} (?:fail|error))"
    r"(?:[= ]{0,200}(?:Tests:? {1,9}|ok \| )?\d{1,6} pass(?:ed|ing)\b|\d{1,6} \w{1,9}, .*0 failures"
    r"|.{0,9}Tests run: .*Failures: 0, Errors: 0|. fail 0$|OK \()"
)


def passed_until(lines: Lines) -> int:
    """The place of the last line which says that tests passed, or -1."""
    tallies = [i for i in lines.holding(_GREEN_TALLY_CUES) if _GREEN_TALLY.match(lines.bare[i])]
    return max((*lines.holding(_GREEN_CUES), *tallies), default=-1)


def started_at(lines: Lines) -> int:
    """The place of the last line which says that tests began, or -1."""
    return max(lines.holding(_STARTS), default=-1)


def _span(lines: Lines, index: int, step: int, ends: Callable[[str], bool]) -> Lines:
    """The lines after one (or before it, with a step of -1), up to one that `ends` them."""
    edge = index + step
    while 0 <= edge < len(lines.bare) and abs(edge - index) < _MAX_REASON_LINES:
        if ends(lines.bare[edge]):
            break
        edge += step
    return lines.part(index + 1, edge) if step > 0 else lines.part(edge + 1, index)


def _reason_until(*ends: str, step: int = 1) -> Callable[[Finding, Lines], Finding]:
    def read(finding: Finding, lines: Lines) -> Finding:
        finding.reason = _span(lines, finding.index, step, lambda line: line.startswith(ends))
        return finding

    return read


def _raised(lines: Lines) -> Lines:
    """pytest marks what was raised with an E; the rest is source and captured logs."""
    marked = [line[1:].strip() for line in lines.bare if line.startswith("E   ")]
    return Lines(marked)


def _pytest_section(finding: Finding, lines: Lines) -> Finding | None:
    section = _span(lines, finding.index, 1, lambda line: line.startswith(("___", "===")))
    finding.reason = _raised(section)
    if not finding.reason.bare:
        return None
    finding.headline = f"FAILED {finding.subject} - {finding.reason.bare[0]}"
    return finding


def _pytest_summary(finding: Finding, lines: Lines) -> Finding:
    finding.message = finding.subject.replace("::", ".") or finding.file
    above = _raised(_span(lines, finding.index, -1, lambda line: line.startswith("___")))
    is_only = len(lines.holding(("\nFAILED ", "\nERROR "))) == 1
    # The summary cuts the reason at the terminal's width, so the full one is better.
    finding.reason = above if is_only and above.bare else Lines([finding.fields["reason"]])
    return finding


def _go(finding: Finding, lines: Lines) -> Finding:
    """The reason is the test's last message: below this line, or above it with -v."""
    ends = ("--- ", "=== ", "FAIL", "ok ", "PASS")
    below = _span(lines, finding.index, 1, lambda line: line.startswith(ends))
    above = _span(lines, finding.index, -1, lambda line: line.startswith(ends))
    if any(line.startswith("panic: ") for line in below.bare):
        finding.reason = below
    elif said := [line for line in (*above.bare, *below.bare) if "_test.go:" in line[:120]]:
        finding.reason = Lines([said[-1].partition(": ")[2]])
    return finding


def _javascript(finding: Finding, lines: Lines) -> Finding | None:
    if finding.subject.startswith(("Console", "Validation ", "Deprecation ", "failing tests")):
        return None
    finding.message = finding.message.replace(" › ", " > ")
    finding.weak = finding.subject.startswith("Test suite failed")
    return _reason_until("● ", "FAIL ", "PASS ", "⎯", "✖ ", "✔ ", "ok ", "not ok ")(finding, lines)


def _numbered(finding: Finding, lines: Lines) -> Finding | None:
    """RSpec, Mocha, PHPUnit and ExUnit number their failures, but so does any list."""
    if not any(word in lines.text for word in (" failing\n", "\nFailures:", " failure")):
        return None
    below = next(lines.after(finding.index, 1), "")
    if below.endswith(":") and " failing\n" in lines.text:
        finding.extend(below.rstrip(":"))
    elif not below or below[0] in "✓✔" or below[0].isdigit():
        return None
    return _reason_until("2) ", "Finished in")(finding, lines)


def _failed(
    name: str,
    cues: tuple[str, ...],
    pattern: str,
    read: Callable[[Finding, Lines], Finding | None],
    *,
    weak: bool = False,
) -> Rule:
    return Rule(
        f"test.{name}",
        cues,
        pattern,
        rank=FAILED_TEST,
        kind="test failed",
        says="{subject}",
        meaning=m.TEST,
        proof="always",
        weak=weak,
        traced=True,
        read=read,
    )


_TIME = r"(?: [\[(]?[\d.]{1,12} ?m?s[\])]?)?$"

RULES = (
    _failed(
        "pytest",
        ("_ test", "_ Test", "_ ERROR "),
        r"_{1,200} (?:ERROR (?:at \w{1,9} of|collecting) )?(?P<subject>[^\s\[]{1,300}+)"
        r".* _{1,200}+$",
        _pytest_section,
    ),
    _failed(
        "pytest-summary",
        ("\nFAILED ", "\nERROR "),
        r"(?:FAILED|ERROR) (?P<file>\S{1,300}?\.py)(?:::(?P<subject>[\w:]{1,200})(?:\[.*?\])?)?"
        r"(?: - (?P<reason>.*))?$",
        _pytest_summary,
    ),
    _failed(
        "unittest",
        ("\nFAIL: ", "\nERROR: "),
        r"(?:FAIL|ERROR): (?P<subject>\w{1,200}) \([\w.]{1,300}\)",
        _reason_until("===", "Ran "),
    ),
    _failed("go", ("\n--- FAIL: ",), r"--- FAIL: (?P<subject>[^\s/]{1,200})", _go),
    _failed(
        "bun",
        ("\n(fail) ",),
        rf"\(fail\) (?P<subject>.+?){_TIME}",
        # Only what follows the last line of the code frame: tests that passed may have logged.
        _reason_until("(fail) ", "(pass) ", "^", step=-1),
    ),
    _failed(
        "bun-load",
        ("\n# Unhandled error between tests",),
        r"# (?P<subject>.+)",
        _reason_until("# Unhandled", "(pass) ", "(fail) "),
        weak=True,
    ),
    _failed(
        "javascript",
        ("\n● ", "\nFAIL  ", "\nnot ok ", "\n✖ "),
        r"(?:● (?=.* › |Test suite failed)|not ok \d{1,6} (?:- )?(?!.*# (?:TODO|SKIP))"
        r"|✖ (?=.*ms\)$)|FAIL  (?:\|?\S{1,40}\|? {1,2})??(?P<file>\S{1,300}\.\w{2,3}) (?:> )?)"
        rf"(?P<subject>.+?){_TIME}",
        _javascript,
    ),
    _failed(
        "rust",
        (" stdout ----\n",),
        r"---- (?P<subject>\S{1,300}) stdout ----",
        lambda found, lines: (
            _reason_until("---- ", "failures:")(found, lines) if "FAILED" in lines.text else None
        ),
    ),
    _failed(
        "junit",
        (" FAILED\n", "<<< FAILURE!", "<<< ERROR!", "\nFailed "),
        r"(?:\[ERROR\] )?(?P<subject>\S{1,200} > .{1,200}?(?= FAILED$)"
        r"|(?!Tests run)[\w.$]{1,300}+(?=\S{0,200}(?: --| ) Time elapsed.*<<<))"
        r"|Failed (?P<subject2>[\w.]{1,300}+).* \[[^\]]{1,12}s\]$",
        _reason_until("at ", "[ERROR] ", "Stack Trace"),
    ),
    _failed("numbered", ("\n1) ",), r"1\) (?P<subject>.{1,300}?):?[ ─]{0,200}+$", _numbered),
    Rule(
        "test.progress",
        (" FAILED", "\n✕ "),
        r"\S{1,300}\.py::(?P<subject>[\w:]{1,200}+).* FAILED"
        r"|test (?P<subject2>\S{1,300}) \.\.\. FAILED"
        rf"|\[  FAILED  \] (?P<subject3>\w{{1,200}}\.\w{{1,200}})|✕ (?P<subject4>.+?){_TIME}",
        rank=TALLY + 1,
        kind="test failed",
        says="{subject}",
        meaning=m.TEST,
        proof="always",
    ),
    Rule(
        "test.tally",
        (
            *(f"{digit} fail" for digit in range(10)),
            " tests failed",
            " test failed",
            "\nFAIL\t",
            "result: FAILED",
            "\nFAILED (",
            " Failures: ",
            "# fail ",
        ),
        r"[= ]{0,200}(?:(?:Tests?|Test Files|Test Suites):? {1,9})?(?:\d{1,6} \w{1,12}, ){0,4}"
        r"[1-9]\d{0,5} (?:tests? )?(?:fail|failed|failing|failures?)(?:$|,| in \d| \||:$| \(\d)"
        r"|FAIL\t\S{1,300}\t|test result: FAILED|FAILED \((?:failures|errors)=|# fail [1-9]"
        r"|(?:\[ERROR\] )?Tests(?: run)?: \d.* (?:Failures|Errors): [1-9]",
        rank=TALLY,
        kind="test failed",
        says="tests failed",
        meaning=m.TEST,
        proof="always",
    ),
    Rule(
        "test.fixture",
        ("fixture '",),
        r"(?:E +)?(?P<message>fixture '(?P<subject>\w{1,100})' not found)",
        kind="pytest",
        meaning=m.FIXTURE,
    ),
)
