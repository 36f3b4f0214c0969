from contextlib import suppress
from textwrap import indent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.core.documents import UnreadableError
from oncebitten.core.session import ReportedError
from oncebitten.ingest.reports.fields import parse

CLEAN = """\
---
task_id: T-1042
agent: builder
project: shop
work_type: infrastructure
outcome: partial            # success | failure | partial
finished_at: 2026-03-24T10:15:00Z
cost: 1.42
tokens: 48210
turns: 31
tools_used: [Bash, Edit]
files_modified: [deploy/app.yaml]
errors_encountered:
  - "Error: connect ECONNREFUSED 127.0.0.1:6379"
  - error: "ModuleNotFoundError: No module named 'yaml'"
    command: python deploy/render.py
    solution: uv run python deploy/render.py
---
Free text.
"""
VALUES = {
    "task_id": "T-1042",
    "agent": "builder",
    "project": "shop",
    "work_type": "infrastructure",
    "outcome": "partial",
    "finished_at": 1_774_347_300,
    "cost": 1.42,
    "tokens": 48210,
    "turns": 31,
    "tools_used": ["Bash", "Edit"],
    "files_modified": ["deploy/app.yaml"],
}
REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:6379"
MISSING = "ModuleNotFoundError: No module named 'yaml'"
RUN, FIX = "python deploy/render.py", "uv run python deploy/render.py"
ERRORS = [ReportedError(REFUSED), ReportedError(MISSING, RUN, FIX)]
MATTER = CLEAN.split("---\n")[1]
BOLD = """\
# Completion report

**Task ID:** T-1042
**Agent**: builder
- **Project:** `shop`
- **Work type:** Infrastructure
**Outcome:** ⚠️ Partial (one check still fails)
**Finished at:** 24 March 2026, 10:15 UTC
**Cost:** $1.42 | **Tokens:** 48,210 | **Turns:** 31
**Tools used:** `Bash`, `Edit`

## Files modified

- `deploy/app.yaml`: the port

## Errors encountered

{}

## Notes

- Cost: worth it
"""
TABLE = """\
| Field | Value |
| --- | --- |
| Task ID | T-1042 |
| Agent | builder |
| Project | shop |
| Work type | infrastructure |
| Outcome | partial |
| Finished | 2026-03-24 10:15 |
| Cost | 1.42 USD |
| Tokens | 48210 |
| Turns | 31 |
| Tools used | Bash, Edit |
| Files modified | deploy/app.yaml |

**Errors encountered:**

{}
"""
LISTS = {
    "nested": f"- {REFUSED}\n- {MISSING}\n  - Command: `{RUN}`\n  - Solution: `{FIX}`",
    "bold": f"1. `{REFUSED}`\n2. **Error:** {MISSING}\n   **Command:** {RUN}\n   **Fix:** {FIX}",
    "one line": f"* {REFUSED}\n* `{MISSING}` — **Command:** `{RUN}` — **Solution:** `{FIX}`",
    "yaml": MATTER.partition("errors_encountered:\n")[2],
    "table": (
        f"| Error | Command | Solution |\n|---|---|---|\n| {REFUSED} | - | n/a |\n"
        f"| `{MISSING}` | `{RUN}` | `{FIX}` |"
    ),
    "remark": (
        f"Two:\n\n- {REFUSED}\n- {MISSING}\n  command: {RUN}\n  solution: {FIX}\n\nNo more."
    ),
}
SPELLINGS = {
    "clean": CLEAN,
    "crlf and a bom": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "no-break spaces and a nul": CLEAN.replace(" ", "\xa0").replace("shop", "shop\0"),
    "trailing spaces": BOLD.format(LISTS["nested"]).replace("\n", "  \n"),
    "a title above": f"# Report\n\nHere it is:\n\n{CLEAN}",
    "a fence round all": f"Done!\n\n```markdown\n{CLEAN}```\n",
    "a bare fence round all": f"```\n{CLEAN}```\n",
    "a fence round the dashes": f"```yaml\n---\n{MATTER}---\n```\nFree text.",
    "a fence for the dashes": f"# Report\n```yaml\n{MATTER}```\nFree text.",
    "no dashes": MATTER,
    "indented": indent(CLEAN, "    "),
    "tabs": CLEAN.replace("    ", "\t\t").replace("  - ", "\t- ").replace("\t" * 6, " "),
    "other case": CLEAN.replace("task_id", "Task-ID")
    .replace("outcome: partial", "OUTCOME: Partial")
    .replace("errors_encountered", "Errors Encountered")
    .replace("error:", "Error:")
    .replace("solution", "Solution"),
    "no quotes": CLEAN.replace('"', ""),
    "no quotes on a bare error": CLEAN.replace(f'"{REFUSED}"', REFUSED),
    "backticks": CLEAN.replace(FIX, f"`{FIX}`"),
    "strings for lists": CLEAN.replace("[Bash, Edit]", "Bash, Edit").replace(
        "[deploy/app.yaml]", "deploy/app.yaml"
    ),
    "money and thousands": CLEAN.replace("1.42", "$1.42").replace("48210", "48,210"),
    "no space after a colon": CLEAN.replace("turns: ", "turns:"),
    "errors in the text": CLEAN.partition("errors_")[0] + f"---\n## Errors\n{LISTS['nested']}",
    "sub-headings": BOLD.format(
        f"### 1. Redis\n```\n{REFUSED}\n```\nIt was down.\n"
        f"### {MISSING}\n- **Command:** {RUN}\n- **Solution:** {FIX}"
    ),
    **{f"markdown, {name}": BOLD.format(text) for name, text in LISTS.items()},
    "a table": TABLE.format(LISTS["nested"]),
}


def with_field(name, value):
    lines = [f"{name}: {value}" if one.startswith(f"{name}:") else one for one in CLEAN.split("\n")]
    return parse("\n".join(lines))


def errors_of(text):
    return parse(f"---\nerrors_encountered:{text}\n---\n").errors


@pytest.mark.parametrize("name", SPELLINGS)
def test_report_as_really_written_reads_as_the_clean_one(name):
    found = parse(SPELLINGS[name])
    assert (found.values, found.errors, found.warnings) == (VALUES, ERRORS, [])


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        *(("cost", one, 1.42) for one in ("US$1.42", "1,42", "~$1.42 (est.)", "142 cents")),
        *(("cost", one, 1234.5) for one in ("$1,234.50", "1.234,50", "1 234.5", "1.2345e3")),
        ("cost", "1.234", 1.234),
        ("cost", "$1,234", 1234),
        ("cost", "0,125", 0.125),
        ("cost", ".5", 0.5),
        *(("tokens", one, 48210) for one in ("48.210", "48 210", "48_210", "48210.0", "48.21k")),
        ("tokens", "{input: 48000, output: 210}", 48210),
        ("tokens", "1.2M tokens", 1_200_000),
        ("task_id", "007", "007"),
        ("work_type", "Code Review", "code_review"),
        ("outcome", "FAILED", "failure"),
        ("outcome", "✅ Success", "success"),
        ("outcome", "partial success", "partial"),
        ("tools_used", "none", []),
        *(
            ("finished_at", one, 1_774_347_300)
            for one in (
                *("2026-03-24 11:15:00+01:00", "March 24, 2026 10:15 AM", "24/03/2026 10:15"),
                *("3/24/2026 10:15", "24.03.2026 11:15 CET", "Tue, 24 Mar 2026 12:15:00 GMT+2"),
                *(
                    "1774347300",
                    "1774347300000",
                    "2026/03/24 10:15",
                    "Tue Mar 24 10:15:00 UTC 2026",
                ),
            )
        ),
    ],
)
def test_value_in_another_spelling(name, written, expected):
    found = with_field(name, written)
    assert (found.values[name], found.warnings) == (expected, [])


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *(("cost", one) for one in ("1,420", "€1.42", "-1", "nan", "1e99", "cheap", "1.2.3")),
        *(("tokens", one) for one in ("12.5", "9" * 30, "1 2", "[1, 2]")),
        *(("outcome", one) for one in ("not successful", "success | failure | partial")),
        *(("finished_at", one) for one in ("03/04/2026", "10:15", "March 24", "yesterday")),
        *(("finished_at", one) for one in ("2026-03-24 10:15 CST", "0001-01-01")),
    ],
)
def test_unclear_value_is_named_and_left_out(name, written):
    found = with_field(name, written)
    assert found.values == {key: value for key, value in VALUES.items() if key != name}
    assert [warning.split()[0] for warning in found.warnings] == [name]


def test_missing_fields_are_named_and_the_rest_is_read():
    found = parse("---\ntask_id: T-1\ncost:\nerrors_encountered: []\nturns: 3\n---\n")
    assert found.values == {"task_id": "T-1", "turns": 3}
    assert found.warnings == [
        "it gives no outcome, tools_used, files_modified, cost, tokens; the rest was ingested"
    ]


@pytest.mark.parametrize("word", ["none", "N/A", "None.", "[]", "0", "", "No errors encountered."])
def test_word_for_nothing_is_no_error(word):
    assert errors_of(f" {word}") == errors_of(f"\n  - {word}") == []


@pytest.mark.parametrize(
    "word", ["none", "n/a", "Unresolved", "null", "TBD", "not fixed yet", "none - gave up", "-"]
)
def test_word_for_nothing_is_no_solution(word):
    assert errors_of(f'\n  - error: boom\n    solution: "{word}"') == [ReportedError("boom")]


@pytest.mark.parametrize(
    "error",
    [
        "No such file or directory",
        "None of the tests ran",
        "unknown flag: --foo",
        "issue #12 is locked",
        "[Errno 2] No such file: 'a.txt'",
        "bash: rg: command not found",
        "error[E0432]: unresolved import `foo`",
        "'pnpm' is not recognized as a command",
    ],
)
def test_error_without_quotes_is_read_whole(error):
    assert errors_of(f"\n  - {error}") == errors_of(f" {error}") == [ReportedError(error)]
    assert errors_of(f"\n  - error: {error}\n    fix: wait") == [ReportedError(error, "", "wait")]


@pytest.mark.parametrize("other", ["boom", "a: b: c"])
def test_error_of_many_lines_keeps_them(other):
    text = f"\n  - error: |\n      Traceback:\n        - x\n      Oops: 1\n  - {other}"
    assert errors_of(text) == [ReportedError("Traceback:\n  - x\nOops: 1"), ReportedError(other)]


def test_report_cut_anywhere_gives_what_it_has_so_far():
    for end in range(1, len(CLEAN)):
        found = parse(CLEAN[:end])
        whole_lines = CLEAN[:end].rpartition("\n")[0]
        assert all(found.values[n] == v for n, v in VALUES.items() if f"\n{n}:" in whole_lines)
        assert {error.solution for error in found.errors} <= {"", FIX}


def test_alias_is_shared_and_never_expanded():
    levels = "".join(f"l{n}: &l{n} [{f'*l{n - 1}, ' * 9}]\n" for n in range(1, 30))
    found = parse(f"---\ntools_used: &l0 [a]\n{levels}files_modified: *l0\nerrors: *l29\n---")
    assert (found.values["files_modified"], found.errors) == (["a"], [])


def test_deep_nesting_costs_only_its_field():
    found = parse(CLEAN.replace("turns: 31", "turns: " + "[" * 100_000))
    assert (found.errors, found.values["cost"], "turns" in found.values) == (ERRORS, 1.42, False)


@pytest.mark.parametrize("content", ["", " \n", "\0\1\2", "x" * (2**20 + 1)], ids=range(4))
def test_what_holds_nothing_to_read_is_refused(content):
    with pytest.raises(UnreadableError):
        parse(content)


_LINES = sorted({line for text in SPELLINGS.values() for line in text.split("\n")})


@given(st.lists(st.sampled_from(_LINES) | st.text(" -:[]{}|*`#\"'&a\t\u2028", max_size=6)))
def test_any_mix_of_lines_is_read_or_refused(lines):
    with suppress(UnreadableError):
        assert all(error.error for error in parse("\n".join(lines)).errors)
