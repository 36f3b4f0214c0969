"""What is read gives one result, however an editor or a shell has saved it."""

import json
import unicodedata
from pathlib import Path

import pytest

from oncebitten.config.document import read_config
from oncebitten.config.inputs import Inputs
from oncebitten.core.documents import UnreadableError
from oncebitten.staleness import manifests
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures import terraphim
from tests.support import stories
from tests.support.captures import capture, edit, terraphim_file
from tests.support.fakes import Fakes, leaks
from tests.support.reports import SOLVED, report
from tests.support.transcripts import GeminiCli, Reading

ERROR = "ModuleNotFoundError: No module named 'café'"
YARN_LOCK = Path(__file__).parents[1] / "staleness" / "manifests" / "yarn-1.txt"
FORMS = {
    "notepad": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "powershell": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "unmarked-utf-16": lambda text: text.encode("utf-16-le"),
    "blank-lines-at-the-end": lambda text: f"{text}\n \t\n\n".encode(),
}


@pytest.fixture(params=FORMS)
def saved(request):
    return FORMS[request.param]


def test_files(oncebitten, tmp_path, saved):
    session = GeminiCli().header().prompt("Mend it").shell("python app.py", ERROR, 1)
    document = json.dumps(session.document(), indent="\t", ensure_ascii=False)
    (tmp_path / "session.json").write_text(document)
    (tmp_path / "config.toml").write_text('[learnings.ignore] # ours\ncommands = ["café*"]\n')
    (tmp_path / "yarn.lock").write_text(YARN_LOCK.read_text().replace("\n", " \n"))
    readers = {
        tmp_path / "session.json": lambda path: vars(Reading(path).step),
        tmp_path / "config.toml": lambda path: read_config(str(path), Inputs()),
        tmp_path / "yarn.lock": lambda path: manifests.parse(path.name, path.read_bytes()).versions,
        capture(output=ERROR): lambda path: vars(capture_reader.read(str(path))),
        terraphim_file(tmp_path, "make", ERROR): lambda path: vars(terraphim.read(str(path))),
    }
    for path, read in readers.items():
        plain = read(path)
        path.write_bytes(saved(path.read_text()))
        assert plain
        assert read(path) == plain


def test_stdin(oncebitten, saved):
    row = json.dumps({"command": "python app.py", "output": ERROR}, ensure_ascii=False)
    rows = oncebitten.jsonl("explain", stdin=saved(f"{row}\n{row}\n"))
    one = oncebitten("explain", "python app.py", "--error", "-", "--json", stdin=saved(ERROR))
    assert [found["headline"] for found in (*rows, json.loads(one.stdout))] == [ERROR] * 3
    token = Fakes("piped").github_token()
    redacted = oncebitten("redact", stdin=saved(f"signed in with {token}\n")).stdout
    assert redacted.startswith("signed in with [REDACTED")
    assert not leaks(token, redacted.replace("\0", ""))


def test_a_hook_event(hook, saved):
    event = json.dumps(hook.failure(output=ERROR), indent=2, ensure_ascii=False)
    assert hook(saved(event)) == ("", "")
    assert ERROR in hook.captures()[0]["text"]


def test_a_report_and_an_export(oncebitten, home, monkeypatch, saved):
    (home / "COMP-1.md").write_bytes(saved(report(SOLVED, agent="builder")))
    assert oncebitten.json("sync", home)["warnings"] == []
    records = map(json.loads, oncebitten("export", "--project", "app").stdout.splitlines())
    pretty = json.dumps(list(records), indent=4)
    monkeypatch.setenv("ONCEBITTEN_HOME", str(home / "other"))
    oncebitten("import", "-", stdin=saved(pretty))
    (failure,) = oncebitten.json("list", "--all")
    assert stories.FIX in failure["correction"]


def test_a_name_with_its_accents_apart_is_the_same_name(oncebitten, home):
    for form in ("NFC", "NFD"):
        name = unicodedata.normalize(form, "café")
        (home / f"COMP-{form}.md").write_text(
            report(SOLVED, task_id=form, project=name, agent=name)
        )
    oncebitten("sync", home)
    (pattern,) = oncebitten.json("patterns", "--project", name)
    assert (pattern["occurrences"], pattern["agents"]) == (2, ["café"])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("word", ["é", "café", "€5", "Größe", "“x” – it’s", "São João", "£", "ÉTÉ"])
def test_a_short_term_page(tmp_path, word, encoding):
    (path := tmp_path / "term.md").write_bytes(f"synonyms:: {word}\n".encode(encoding))
    assert Inputs().text(str(path)) == f"synonyms:: {word}\n"


def test_a_report_in_windows_1252(oncebitten, home):
    (home / "COMP-1.md").write_bytes(
        report(SOLVED, agent="NAME").replace("NAME", "André").encode("cp1252")
    )
    assert oncebitten.json("sync", home)["warnings"] == []
    assert oncebitten.json("patterns", "--all")[0]["agents"] == ["André"]


@pytest.mark.parametrize(
    ("correction", "encoding"),
    [("Prüfe €5.", "cp1252"), ("a → б 🎉", "cp1252"), ("Nimm „groß“.", "utf-8")],
)
def test_a_capture_in_windows_1252_is_read_and_rewritten(correction, encoding):
    path = capture(output=ERROR)
    edit(path, 'correction: ""', "correction: cd café")
    path.write_bytes(path.read_text().encode("cp1252"))
    assert capture_reader.read(str(path)).correction == "cd café"
    capture_editor.set_fields(str(path), {"correction": correction})
    assert capture_reader.read(str(path)).correction == correction
    assert ERROR.encode(encoding) in path.read_bytes()


def test_a_stray_byte_in_utf_8_is_told_of_and_spoils_nothing_else(oncebitten, home):
    path = capture(output=ERROR)
    plain = path.read_bytes()
    path.write_bytes(plain.replace(b'correction: ""', b"correction: cd caf\xe9"))
    with pytest.raises(UnreadableError, match="save it as UTF-8"):
        capture_reader.read(str(path))
    path.write_bytes(plain + b"\n\xe9\n")
    assert capture_reader.read(str(path)).error == ERROR
    (home / "COMP-1.md").write_bytes(
        report(SOLVED, agent="NAME").replace("NAME", "André").encode() + b"\xe9"
    )
    assert "save it as UTF-8" in oncebitten("sync", home).stderr
