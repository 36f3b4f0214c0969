"""The reference of JSON, from what the commands print and from the MCP server's schemas."""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import click
from pydantic import TypeAdapter

from docs.generate import _tour, commands
from docs.generate._json_meanings import MEANINGS
from docs.generate._markdown import code, joined, table
from docs.generate._shapes import ITEM, VALUE, Shape
from oncebitten.browse.advice_effects import AdviceCounts
from oncebitten.browse.subjects import Totals
from oncebitten.cli.catalogue import COMMANDS
from oncebitten.core.failure import FixKind
from oncebitten.core.pattern import PatternStatus
from oncebitten.core.skipped import Skipped
from oncebitten.core.token import Role
from oncebitten.curation.forget import Forgotten
from oncebitten.curation.recover import Rebuilt
from oncebitten.curation.redact_stored import Redacted
from oncebitten.fleet.executor.shift import Tally
from oncebitten.fleet.monitor.finding import Finding
from oncebitten.fleet.monitor.readings import Stream
from oncebitten.fleet.monitor.spend import Spend
from oncebitten.fleet.sync.exchange import Exchanged
from oncebitten.ingest.transcripts.learn import Learned
from oncebitten.install.finding import Finding as DoctorsFinding
from oncebitten.lessons.publish.marked_files import Change
from oncebitten.mcp.server import build
from oncebitten.staleness.sweep import Checkout

_OPENING = """
# JSON

`make docs` writes this page from what each command prints on the example history, from the result
types, and from the MCP server's schemas.

With `--json` a command prints one value on stdout. Later versions may add fields, but never rename
or remove one. A field that has no value is `null`. Times are ISO 8601 in UTC, costs are dollars,
and a fingerprint is `sha256:` and 64 hex digits. In a path, `[]` is each item of a list, and `*`
each value of a map.
"""
_MCP = """
## MCP tools

`oncebitten mcp` serves these on stdin and stdout, and `install --mcp` registers it. The words below
are what the model is shown, each where it first comes.

Without `folder` and `project`, the project is that of `mcp --project`, else of the folder in which
the server started. A lesson is what the hook would say, so advice that waits for `approve` or
`trust` is never returned. No tool approves, trusts or deletes, and an agent's correction never
replaces a person's. A refusal or a fault comes back as a tool error.
"""
#: They print no JSON of their own.
_SILENT = ("hook", "mcp")

#: What the tour's examples leave null or empty, or can't show. By command and path.
_TYPES = {
    "learn": {"": Learned, "fleet": Exchanged},
    "sync": {"fleet": Exchanged},
    "install": {"learned": Learned, "clients[].backup": str, "clients[].next_steps": list[str]},
    "doctor": {
        "last_capture_at": str,
        "last_learned_at": str,
        "rebuilt": Rebuilt,
        "findings": list[DoctorsFinding],
    },
    "patterns": {"[].status": PatternStatus, "[].reason": str},
    "list": {"[].tried": list[str], "[].corrected_by": str, "[].fix_kind": FixKind},
    "show": {"learnings[].tried": list[str], "told": dict[str, AdviceCounts]},
    "stats": {"": Totals},
    "health": {"alerts": list[str]},
    "forget": {"": Forgotten},
    "suggest": {"[].cause": str},
    "import": {"skipped": list[Skipped]},
    "init": {"warnings": list[str]},
    "trust": {"files[].risk": str},
    "synthesize": {"files[].change": Change, "skipped": list[Skipped], "warnings": list[str]},
    "sweep": {"checkouts": list[Checkout], "skipped": list[Skipped]},
    "reindex": {"skipped": list[Skipped]},
    "redact --stored": {"": Redacted},
    "serve": {"url": str},
    "token list": {"[].role": Role},
    "enqueue": {"findings": list[Finding]},
    "dispatch": {"": Tally},
    "fleet check": {"findings": list[Finding], "spend": Spend, "streams": list[Stream]},
    "fleet gate": {"findings": list[Finding]},
}
#: The same, for lists of a shape that has no result type.
_LISTS = {
    "capture": {"also": "failure"},
    "run": {"also": "failure"},
    "synthesize": dict.fromkeys(("incidents", "newly_validated", "newly_stale"), "pattern"),
    "sweep": dict.fromkeys(("newly_stale", "revived"), "pattern"),
}
#: Each stands once, and is taken from this command and path. Any object with all its fields is one.
_SHARED = {
    "failure": ("list", "[]"),
    "pattern": ("patterns", "[]"),
    "pattern in full": ("show", ""),
    "advice counts": ("stats", "hints"),
    "effects": ("report", "effects"),
    "health figures": ("health", ""),
    "metric": ("health", "metrics.staleness_ratio"),
    "learned": ("install", "learned"),
    "exchange": ("sync", "fleet"),
    "change of settings": ("install", "clients[]"),
    "rule": ("rule list", "[]"),
    "token": ("token list", "[]"),
    "finding": ("fleet gate", "findings[]"),
}


def page() -> str:
    answers = _answers()
    shared = {name: answers[command].at(*_steps(path)) for name, (command, path) in _SHARED.items()}
    line = answers["explain --jsonl"].parts
    shared["diagnosis"] = Shape(parts={name: line[name] for name in line if name != "id"})
    for command, lists in _LISTS.items():
        for path, name in lists.items():
            answers[command].at(path, ITEM).add(shared[name])
    parts = [_OPENING, "## Commands"]
    for name in sorted(answers, key=lambda name: list(COMMANDS).index(name.split()[0])):
        parts += [f"### `{name}`", _section(name, answers[name], shared)]
    parts.append("## Shared shapes")
    for name, shape in shared.items():
        others = {other: one for other, one in shared.items() if other != name}
        parts += [f"### {name.capitalize()}", _section(name, shape, others)]
    return joined(*parts, _MCP, *_tools())


def _answers() -> dict[str, Shape]:
    found = defaultdict(Shape)
    for command, examples in _tour.answers().items():
        for example in examples:
            found[command].add_example(example)
    for command, types in _TYPES.items():
        for path, kind in types.items():
            found[command].at(*_steps(path)).add_schema(TypeAdapter(kind).json_schema())
    leaves = (one for one in commands.walk() if not isinstance(one.command, click.Group))
    if missing := {one.command_path.partition(" ")[2] for one in leaves} - {*found, *_SILENT}:
        raise LookupError(f"Run these in docs/generate/_tour.py: {sorted(missing)}")
    return found


def _steps(path: str) -> list[str]:
    return re.findall(r"\[\]|[^.\[]+", path)


def _section(name: str, shape: Shape, shared: dict[str, Shape]) -> str:
    meanings = dict(MEANINGS.get(name, {}))
    note, kind = meanings.pop("", ""), _kind(shape, shared)
    rows = _rows(shape.parts.get(ITEM, shape), shared)
    rows = [(path, kind, meanings.pop(path, "")) for path, kind, _ in rows]
    if meanings:
        raise LookupError(f"{name} has no such fields, or does not show them: {list(meanings)}")
    more = ", with the fields below" if rows and "](" in kind else ""
    said = "" if kind == "object" else f"Type: {kind}{more}."
    return joined(f"{said} {note}", _table("Field", rows))


def _table(head: str, rows: list[tuple[str, str, str]]) -> str:
    """Without a meaning, neighbours of one type share a row, and an object needs none."""
    rows = [row for row in rows if row[2] or row[1] not in ("object", "list of object")]
    runs = groupby(rows, lambda row: row if row[2] else (row[0].rpartition(".")[0], *row[1:]))
    merged = [(code(*(row[0] for row in run)), *key[1:]) for key, run in runs]
    return table((head, "Type", "Meaning"), merged) if rows else ""


def _base(shape: Shape, shared: dict[str, Shape]) -> str:
    """The largest shared shape whose fields it has."""
    fitting = [name for name, one in shared.items() if one.parts.keys() <= shape.parts.keys()]
    return max(fitting, key=lambda name: len(shared[name].parts), default="")


def _kind(shape: Shape, shared: dict[str, Shape]) -> str:
    for step, word in ((ITEM, "list"), (VALUE, "map")):
        if step in shape.parts:
            return f"{word} of {_kind(shape.parts[step], shared)}".removesuffix(" of any")
    if base := _base(shape, shared):
        return f"[{base}](#{base.replace(' ', '-')})"
    return "object" if shape.parts else ", ".join(shape.kinds) or "any"


def _rows(shape: Shape, shared: dict[str, Shape], path: str = "") -> Iterator[tuple[str, str, str]]:
    inherited = shared[base].parts if (base := _base(shape, shared)) else {}
    for name, part in shape.parts.items():
        if name not in inherited:
            inner = path + name if name == ITEM else f"{path}.{name}".lstrip(".")
            if name not in (ITEM, VALUE):
                yield inner, _kind(part, shared), part.meaning
            yield from _rows(part, shared, inner)


def _tools() -> Iterator[str]:
    """What an earlier tool has explained is not explained again."""
    told = set()

    def once(rows: Iterator[tuple[str, str, str]]) -> Iterator[tuple[str, str, str]]:
        for path, kind, meaning in rows:
            said = path.rpartition(".")[2], meaning
            yield path, kind, "" if said in told else meaning
            told.add(said)

    for tool in asyncio.run(build(None, time.time, print).list_tools()):
        taken, given, rows = Shape(), Shape(), []
        taken.add_schema(tool.input_schema)
        given.add_schema(tool.output_schema)
        for name, kind, meaning in _rows(taken, {}):
            schema = tool.input_schema["properties"][name]
            terms = [kind, "required"] if "default" not in schema else [kind]
            terms += [f"{key} {schema[key]}" for key in ("default", "maximum") if schema.get(key)]
            rows.append((name, ", ".join(terms), meaning))
        yield f"### `{tool.name}`"
        yield tool.description + " Read-only." * tool.annotations.read_only_hint
        yield _table("Argument", list(once(rows)))
        yield _table("Result", list(once(_rows(given, {}))))
