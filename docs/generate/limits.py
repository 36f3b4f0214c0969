"""The reference of limits, from the constants that set them."""

import inspect
from pkgutil import resolve_name
from typing import Any

from docs.generate._markdown import joined, table
from oncebitten.redact import Redactor

_OPENING = """
# Limits

`make docs` writes this page from the constants in the code.

## Sizes

What is refused or skipped is named, with the limit that it passed. One bad file, line or call never
stops the others from being read.
"""
_CLOSING = """
A transcript that is one JSON value is held in memory, at several times its size, and so are the
sessions of an export that is imported. `redact` takes a few seconds and 25 MiB for each MiB, so
give it only the part of a large log that you need.

## Encodings

| Input | May be in |
| --- | --- |
| Files and stdin | UTF-8 or UTF-16, with or without a byte order mark, with LF or CRLF |
| A config, term, capture or completion report | Also Windows-1252 |
| A client's settings | UTF-8 only, as the client needs |
| A transcript | Also compressed with Zstandard, and in no other way |

Any other byte becomes `�`. In a config value, a term, a correction or a report, you are asked to
save the file as UTF-8.

## Systems

| System | State |
| --- | --- |
| Linux | Tested on Debian 12, x86-64, with Python 3.11 and 3.13 |
| macOS | Never run. `tests/portability/test_macos.py` imitates what is known to differ |
| WSL | Never run |
| Windows | Not supported: the command says so, and stops |

On macOS, `dispatch` can't stop a command that has left its agent's process group. There, a Python
3.11 with Apple's SQLite can mend a database that was cut short only from its backup.

`learn` reads history from macOS and Windows on any system. It splits PowerShell's commands as bash
would, and knows PowerShell's messages only in English. Its tests for Windows use made-up sessions.
"""
_OUTPUT_CHARS = inspect.signature(Redactor.call).parameters["max_output_chars"].default


def _of(constant: str) -> Any:
    return resolve_name(f"oncebitten.{constant}")


_ANY_RATIO_MIB = _of("clients.compressed:_ANY_RATIO_BYTES") >> 20
#: The input, its limit, the unit, and what happens beyond it.
_LIMITS = (
    (
        "A transcript's line, or a row of OpenCode's database",
        _of("clients.records:MAX_RECORD_BYTES"),
        "bytes",
        "Skipped and counted. The file may be of any size",
    ),
    (
        f"A compressed transcript that unpacks to over {_ANY_RATIO_MIB} MiB",
        _of("clients.compressed:_MAX_RATIO"),
        "times its size",
        "The rest is skipped",
    ),
    (
        "A transcript that is one JSON value",
        _of("clients.records:MAX_DOCUMENT_BYTES"),
        "bytes",
        "Skipped",
    ),
    (
        "Nesting of a call's argument",
        _of("clients.session_builder:_MAX_INPUT_DEPTH"),
        "deep",
        "The argument is dropped",
    ),
    (
        "Calls that wait behind one with no result",
        _of("clients.session_builder:MAX_WAITING_STEPS"),
        "calls",
        "That one counts as unknown",
    ),
    (
        "A command, in a transcript or given to be diagnosed",
        _of("core.step:MAX_COMMAND_CHARS"),
        "characters",
        "Skipped or refused",
    ),
    ("A hook event", _of("hook.main:_MAX_EVENT_BYTES"), "bytes", "Passed over"),
    (
        "Stdin, a line of `explain --jsonl`, or an MCP message",
        _of("cli.stdin:MAX_STDIN_BYTES"),
        "bytes",
        "Refused; a line or message is passed over",
    ),
    (
        "Output that `run` looks at",
        2 * _of("core.run_command:_KEPT_BYTES"),
        "bytes",
        "The middle is only passed through",
    ),
    ("Output stored for a failure", _OUTPUT_CHARS, "characters", "Its head and tail are kept"),
    ("A project's shared lessons", _of("config.lesson_files:MAX_FILES"), "files", "Not read"),
    ("A shared lesson", _of("config.lesson_files:MAX_FILE_BYTES"), "bytes", "Skipped"),
    (
        "Failures of one session that a host sends",
        _of("fleet.sync.push:MAX_FAILURES"),
        "failures",
        "Those with a fix or a correction go first",
    ),
    (
        "A capture file, ours or Terraphim's",
        _of("core.documents:MAX_DOCUMENT_BYTES"),
        "bytes",
        "Skipped",
    ),
    (
        "A capture's front matter",
        _of("store.front_matter:_MAX_PARTS"),
        "lines or values",
        "Skipped",
    ),
    (
        "Nesting of front matter",
        _of("store.front_matter:MAX_DEPTH"),
        "deep",
        "A capture is skipped; a report loses that field",
    ),
    ("A completion report", _of("ingest.reports.fields:MAX_REPORT_BYTES"), "bytes", "Not ingested"),
    (
        "Errors in a report",
        _of("ingest.reports.fields:MAX_ERRORS"),
        "errors",
        "The rest are left out",
    ),
    (
        "Tools, and files, of a session",
        _of("fixes.analysis:MAX_LISTED"),
        "names",
        "The rest are left out",
    ),
    (
        "A config or term file",
        _of("config.inputs:_MAX_FILE_BYTES"),
        "bytes",
        "A config stops capture; a term is skipped",
    ),
    ("Synonyms of a term", _of("config.term_files:_MAX_SYNONYMS"), "synonyms", "Skipped"),
    (
        "A dotted key in a config or manifest",
        _of("core.documents:_MAX_KEY_PARTS"),
        "parts",
        "As for too large a file",
    ),
    (
        "A client's settings",
        _of("clients.settings.protocol:MAX_SETTINGS_BYTES"),
        "bytes",
        "Refused, and left as it is",
    ),
    (
        "Values in JSON settings",
        _of("clients.settings.jsonc:_MAX_VALUES"),
        "values",
        "Refused, and left as it is",
    ),
    (
        "Nesting of JSON settings",
        _of("clients.settings.jsonc:_MAX_DEPTH"),
        "deep",
        "Refused, and left as it is",
    ),
    (
        "A record of an export",
        _of("store.export_format:MAX_RECORD_CHARS"),
        "characters",
        "The export may be refused. It may itself be of any size",
    ),
    (
        "A manifest or lock file",
        _of("staleness.checkout:MAX_FILE_BYTES"),
        "bytes",
        "Skipped by the sweep",
    ),
    (
        "Dependencies in one",
        _of("staleness.manifests:_MAX_ENTRIES"),
        "dependencies",
        "Skipped by the sweep",
    ),
    (
        "`LEARNINGS.md`, or a page of the wiki",
        _of("core.documents:MAX_DOCUMENT_BYTES"),
        "bytes",
        "Left as it is",
    ),
    (
        "Git's `config` and its other small files",
        _of("core.project:_MAX_GIT_FILE_BYTES"),
        "bytes",
        "The rest is not read",
    ),
    (
        "History that a sweep reads",
        _of("staleness.checkout:_MAX_COMMITS"),
        "commits",
        "Older ones are not read",
    ),
    ("A task for the executor", _of("fleet.task:MAX_TASK_BYTES"), "bytes", "Refused"),
    (
        "A request with reports or learnings",
        _of("fleet.server.limits:Limits")().max_body_bytes,
        "bytes",
        "Status 413. `serve --max-body-bytes` changes it",
    ),
    ("Reports in one request", _of("fleet.server.limits:MAX_REPORTS"), "reports", "Status 413"),
    ("Any other request", _of("fleet.server.limits:MAX_SMALL_BODY_BYTES"), "bytes", "Status 413"),
    ("A server's answer to a host", _of("fleet.sync.remote:_MAX_JSON_BYTES"), "bytes", "Refused"),
    ("A server's snapshot", _of("fleet.sync.pull:_MAX_BYTES"), "bytes", "Refused"),
)


def page() -> str:
    rows = ((name, _amount(limit, unit), beyond) for name, limit, unit, beyond in _LIMITS)
    return joined(_OPENING, table(("Input", "Limit", "Beyond it"), rows), _CLOSING)


def _amount(number: int, unit: str) -> str:
    if unit == "bytes":
        for name, size in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
            if number % size == 0:
                return f"{number // size} {name}"
    return f"{number:,} {unit}"
