"""The page of formats: the product reads or writes each example, and no field is left out."""

import json
import re
import time
from typing import get_args

import pytest

from examples import history
from oncebitten.config import lesson_files
from oncebitten.ingest.reports import markdown
from oncebitten.store import export_format
from oncebitten.store.captures.writer import FIELDS
from tests.support.captures import hint
from tests.support.manual import blocks
from tests.support.shared import REPOSITORY

PAGE = REPOSITORY / "docs/reference/formats.md"
TERM, CAPTURE, REPORT, PUBLISHED = blocks(PAGE, "markdown")
_NO_TABLE = 'ERROR: relation "orders" does not exist'


def named_under(*headings):
    """The words that those sections quote or use as keys."""
    sections = re.split(r"(?m)^## (?!Error Output)", PAGE.read_text("utf-8"))
    text = "".join(one for one in sections if one.startswith(headings))
    return set(re.findall(r'[`"]\[?(\w+)\]?[`"]', text))


@pytest.fixture
def shop(oncebitten, home, monkeypatch):
    (project := home / "shop").mkdir()
    monkeypatch.chdir(project)
    oncebitten("init")
    return project


def test_the_lesson_and_the_rule_give_their_advice(shop, oncebitten):
    (shop / ".oncebitten/lessons").mkdir()
    for example in blocks(PAGE, "toml"):
        (shop / example.split()[1]).write_text(example)
    oncebitten("trust")
    assert "`make migrate`" in hint("make test", _NO_TABLE)
    assert hint("make lint", _NO_TABLE) == ""
    assert "uses pnpm" in hint("npm install", "npm error code E404")


def test_the_term_gives_its_advice_and_widens_a_search(shop, oncebitten):
    (shop / ".oncebitten/kg/bun install.md").write_text(TERM)
    assert "`bun install`" in hint("npm install", "npm error code E404")
    oncebitten("capture", "npm install", "--error", "npm error code E404", "--exit-code", 1)
    assert [one["command"] for one in oncebitten.json("query", "bun install")] == ["npm install"]


def test_the_capture_is_listed_and_its_correction_served(shop, oncebitten):
    (shop / ".oncebitten/learnings").mkdir(exist_ok=True)
    (shop / ".oncebitten/learnings/mine.md").write_text(CAPTURE)
    (listed,) = oncebitten.json("list")
    assert (listed["command"], listed["exit_code"]) == ("python render.py", 1)
    assert "Run it with uv run." in hint()


def test_the_report_is_ingested(shop, oncebitten):
    (outbox := shop / "builder/outbox").mkdir(parents=True)
    (outbox / "COMP-1.md").write_text(REPORT)
    assert oncebitten.json("sync", shop) == {"ingested": 1, "unchanged": 0, "warnings": []}
    assert [one["agents"] for one in oncebitten.json("patterns", "--all")] == [["builder"]] * 2
    assert "uv run python" in hint("python deploy/render.py")


def test_the_export_is_imported_and_written_again(oncebitten):
    (example,) = blocks(PAGE, "json")
    oncebitten("import", "-", stdin=example)
    at = json.loads(example.splitlines()[0])["exported_at"]
    assert oncebitten("export", "--all", "--as-of", at).stdout == example


def test_the_published_entry_is_what_is_written(shop, oncebitten, home):
    (folder := home / "history").mkdir()
    for session in history.sessions(time.time()):
        history.write(session, folder)
    oncebitten("learn", folder, "--project", "shop")
    oncebitten("synthesize")
    written = re.sub(r"store `\w+`", "store", (shop / "LEARNINGS.md").read_text()).splitlines()
    shown = re.sub(r"store `\w+`", "store", PUBLISHED).splitlines()
    assert [line for line in shown if line not in written] == []


def test_every_key_of_a_lesson_is_named():
    keys = lesson_files._LESSON_KEYS
    assert {*keys, *keys["match"], *keys["stop"], *lesson_files._RULE_KEYS} <= named_under("Shared")


def test_every_field_of_a_capture_and_of_a_report_is_named():
    assert set(FIELDS) <= named_under("Capture")
    assert {*markdown._SPELLINGS, *markdown._PARTS} - {"resolved"} <= named_under("Completion")


def test_every_field_of_an_export_is_named():
    kinds = (*get_args(export_format.Record), export_format.Header, export_format.MarkRow)
    kinds += (export_format.FixRecord, export_format.RemedyRecord)
    names = {
        name for kind in kinds for name in (kind.__struct_config__.tag, *kind.__struct_fields__)
    }
    assert names - {None} <= named_under("Export")
