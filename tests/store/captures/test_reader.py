import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.core.capture import Capture
from oncebitten.core.documents import UnreadableError
from oncebitten.core.text import clean
from oncebitten.store.captures import editor as capture_editor
from oncebitten.store.captures import reader as capture_reader
from oncebitten.store.captures import writer as capture_writer

NAME = "learning-20260301-090000-abcdef.md"
TEXTS = st.lists(st.sampled_from(["---", "```", "\n", '"', "#", ": ", "\\"]) | st.text()).map(
    lambda pieces: clean("".join(pieces))
)
SAMPLE = Capture(
    id="ab" * 8, captured_at=1.7e9, command="mäke", full_chain="mäke", error="no\nrule"
)


def parse(*front, body=""):
    return capture_reader.parse("\n".join(["---", *front, "---", body]), NAME, 5.0)


@given(TEXTS.filter(str.strip), TEXTS, TEXTS)
def test_what_is_written_is_valid_yaml_and_is_read_back(command, error, correction):
    texts = {"command": command, "full_chain": command, "error": error, "correction": correction}
    written = Capture(id="0" * 16, captured_at=1.7e9 + 0.25, exit_code=0, **texts)
    text = capture_writer.render(written)
    assert vars(capture_reader.parse(text, NAME, 0)) == vars(written)
    assert yaml.safe_load(text.split("\n---\n")[0])["command"] == command


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *(
            (text, text)
            for text in ("use: bun", "`bun i` first", "see #12", "no", "007", '"a" or b')
        ),
        ("'it''s' # note", "it's"),
        ("|\n  one\n  two", "one\ntwo"),
        ("one\n  two", "one two"),
        ("null", ""),
    ],
)
def test_value_is_read_as_the_person_meant_it(typed, meant):
    assert parse("command: make", f"correction: {typed}").correction.strip() == meant


def test_missing_id_and_time_come_from_the_name():
    capture = parse("command: make", body="\nno rule\n")
    assert (capture.captured_at, capture.error, capture.full_chain) == (
        1772355600,
        "no rule",
        "make",
    )
    assert capture.id == parse("command: other").id


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("format: 2", "newer"),
        ("exit_code: one", "whole number"),
        ("captured_at: 01/02/2026", "not a time"),
        ("correction: [a, b]", "one value"),
        ('correction: "open', "not valid YAML"),
        ("corrected_by: robot", "person or agent"),
        ("notes: " + "[" * 50 + "]" * 50, "more than 20 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_fault_is_named_with_its_line(line, reason):
    with pytest.raises(UnreadableError, match=f"line 3: .*{reason}"):
        parse("command: make", line, "agent: me")


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_renamed_capture_is_known_by_its_format_line(tmp_path, ending):
    path = tmp_path / "make.md"
    path.write_bytes(capture_writer.render(SAMPLE).replace("\n", ending).encode())
    assert vars(capture_reader.read(str(path))) == vars(SAMPLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_edit_keeps_the_encoding_the_mode_and_the_persons_notes(tmp_path, encoding):
    text = capture_writer.render(SAMPLE) + "\n## Notes\ncorrection: ask Ann\n"
    text = text.replace('correction: ""', "correction: |\n  old\n\n  text\n# why\nticket: 7")
    path = tmp_path / NAME
    path.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    path.chmod(0o664)
    capture_editor.set_fields(str(path), {"correction": "new"})
    text = text.replace("correction: |\n  old\n\n  text\n", "").replace(
        "7\n---", '7\ncorrection: "new"\n---'
    )
    assert path.read_bytes() == text.replace("\n", "\r\n").encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o664
    assert vars(capture_reader.read(str(path))) == vars(SAMPLE) | {"correction": "new"}


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", " \u200b"])
def test_a_word_processors_spaces_are_spaces(space):
    front = (
        '---\nformat: 1\ncommand: "make all"\nexit_code: 2\ncorrection: run it twice # sure\n---'
    )
    text = f"{front}\n\n## Error Output\n\n```\nboom\n```\n"
    expected = vars(capture_reader.parse(text, "a.md", 0))
    assert vars(capture_reader.parse(text.replace(" ", space), "a.md", 0)) == expected
