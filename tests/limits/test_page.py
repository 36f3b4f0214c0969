"""docs/limits.md gives the numbers that the code has."""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name

from oncebitten.redact import Redactor

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
ROW = re.compile(r"^\| (.+?) \| ([\d,]+) (\S+).*? \|", re.MULTILINE)
UNITS = {"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}


def value(name):
    return resolve_name(f"oncebitten.{name}")


def in_code():
    """By the words with which each row starts."""
    names = {
        "A transcript's line": "clients.records:MAX_RECORD_BYTES",
        "A transcript compressed": "clients.compressed:_MAX_RATIO",
        "A transcript that": "clients.records:MAX_DOCUMENT_BYTES",
        "Nesting of a call": "clients.session_builder:_MAX_INPUT_DEPTH",
        "Calls that wait": "clients.session_builder:MAX_WAITING_STEPS",
        "A command": "core.step:MAX_COMMAND_CHARS",
        "A hook event": "hook.main:_MAX_EVENT_BYTES",
        "Stdin": "cli.stdin:MAX_STDIN_BYTES",
        "A capture file": "core.documents:MAX_DOCUMENT_BYTES",
        "A capture's front": "store.front_matter:_MAX_PARTS",
        "Nesting of front": "store.front_matter:MAX_DEPTH",
        "A completion report": "ingest.reports.fields:MAX_REPORT_BYTES",
        "Errors in": "ingest.reports.fields:MAX_ERRORS",
        "Tools": "fixes.analysis:MAX_LISTED",
        "A config": "config.inputs:_MAX_FILE_BYTES",
        "Synonyms": "config.term_files:_MAX_SYNONYMS",
        "A dotted key": "core.documents:_MAX_KEY_PARTS",
        "A client's": "clients.settings.protocol:MAX_SETTINGS_BYTES",
        "Values in": "clients.settings.jsonc:_MAX_VALUES",
        "Nesting of JSON": "clients.settings.jsonc:_MAX_DEPTH",
        "A record of an export": "store.export_format:MAX_RECORD_CHARS",
        "A manifest": "staleness.checkout:MAX_FILE_BYTES",
        "Dependencies": "staleness.manifests:_MAX_ENTRIES",
        "`LEARNINGS.md`": "core.documents:MAX_DOCUMENT_BYTES",
        "Git's": "core.project:_MAX_GIT_FILE_BYTES",
        "History": "staleness.checkout:_MAX_COMMITS",
        "A task": "fleet.task:MAX_TASK_BYTES",
        "Reports in": "fleet.server.limits:MAX_REPORTS",
        "Any other request": "fleet.server.limits:MAX_SMALL_BODY_BYTES",
        "A server's answer": "fleet.sync.remote:_MAX_JSON_BYTES",
        "A server's snapshot": "fleet.sync.pull:_MAX_BYTES",
    }
    return {row: value(name) for row, name in names.items()} | {
        "Output that": 2 * value("core.run_command:_KEPT_BYTES"),
        "Output stored": inspect.signature(Redactor.call).parameters["max_output_chars"].default,
        "A request": value("fleet.server.limits:Limits")().max_body_bytes,
    }


def test_each_row_has_the_number_that_the_code_has():
    rows = {
        name: int(number.replace(",", "")) * UNITS.get(unit, 1)
        for name, number, unit in ROW.findall(PAGE.read_text("utf-8"))
    }
    limits = in_code()
    named = {start: name for start in limits for name in rows if name.startswith(start)}
    assert {start: rows[name] for start, name in named.items()} == limits
    assert set(named.values()) == set(rows)
