import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.core.documents import UnreadableError
from oncebitten.lessons.publish.marked_files import (
    BEGIN,
    END,
    MarkedFile,
    body_of,
    with_block,
    without_block,
)

BLOCK = f"{BEGIN}\n\nold\n\n{END}"
ENCODINGS = {
    "utf-8": b"",
    "utf-8 ": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "LEARNINGS.md"


def put(path, body="new"):
    return MarkedFile(str(path)).put(body)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("before", ["", "# Café \n"])
@pytest.mark.parametrize("after", ["", "\n", "\nno final newline"])
def test_only_the_block_changes(path, encoding, newline, before, after):
    def content(block):
        text = (before + block + after).replace("\n", newline)
        return ENCODINGS[encoding] + text.encode(encoding.strip())

    path.write_bytes(content(BLOCK))
    assert put(path, "né\nw") == "updated"
    assert path.read_bytes() == content(BLOCK.replace("old", "né\nw"))


@pytest.mark.parametrize("own", [b"mine", b"mine\r\n", b"caf\xe9\n\n\n", b"a\r\nb\nc"])
def test_block_is_appended_and_taken_out_without_a_trace(path, own):
    path.write_bytes(own)
    put(path)
    assert path.read_bytes().startswith(own)
    assert MarkedFile(str(path)).clear() == "updated"
    assert path.read_bytes() == own


@given(st.text("a \n\r\ufeff#"), st.text())
def test_any_body_stays_inside_its_block(own, body):
    body = " ".join(f"x{body} {END} {BEGIN}".split())
    written = with_block(own, body)
    assert body_of(written) is not None
    assert with_block(written, body) == written
    assert without_block(written) == own


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"a\n{BEGIN}\nmine\n", "line 2: the block that starts here"),
        (f"mine\n{END}\n", "line 2: a marker"),
        (f"{END}\nmine\n{BEGIN}\n", "line 1: a marker"),
        (f"{BLOCK}\nmine\n{BLOCK}\n", "line 7: a marker"),
        (f"{BEGIN}\nmine\n{BLOCK}\n", "line 3: a marker"),
        (BLOCK.replace("begin -->", "begin ->"), "line 1: a marker"),
        (f"{BLOCK} mine\n", "line 5: a marker"),
        (f"<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n{BLOCK}\n", "line 1: it has a merge"),
        ("a\0b\0", "not text"),
    ],
)
def test_file_in_which_ours_cannot_be_told_is_refused(path, text, cause):
    path.write_text(text)
    with pytest.raises(UnreadableError, match=cause):
        put(path)
    assert path.read_text() == text


def test_heading_and_a_mention_of_a_marker_are_no_damage(path):
    path.write_text(f"Title\n=======\nSee `{BEGIN}`.\n{BLOCK}\n")
    assert put(path) == "updated"


def test_utf_16_that_was_cut_short_is_refused(path):
    path.write_bytes("mine".encode("utf-16")[:-1])
    with pytest.raises(UnreadableError, match="UTF-16"):
        put(path)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_what_is_no_plain_file_is_refused(path, make):
    make(path)
    with pytest.raises(UnreadableError, match="not a plain file"):
        put(path)


def test_unchanged_file_is_not_rewritten(path):
    assert put(path) == "created"
    inode = path.stat().st_ino
    assert put(path) == "unchanged"
    assert path.stat().st_ino == inode


def test_link_and_mode_are_kept_even_when_the_block_was_all(path, tmp_path):
    target = tmp_path / "AGENTS.md"
    target.write_text("")
    target.chmod(0o664)
    path.symlink_to(target.name)
    put(path)
    assert "new" in target.read_text()
    assert MarkedFile(str(path)).clear() == "updated"
    assert (path.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (True, "", 0o664)


def test_file_that_held_only_the_block_is_deleted(path):
    put(path)
    assert MarkedFile(str(path)).clear() == "removed"
    assert not path.exists()


def test_read_only_file_is_left(path):
    path.write_text("mine")
    path.chmod(0o444)
    with pytest.raises(OSError, match="read-only"):
        put(path)
    assert path.read_text() == "mine"


def test_edit_made_meanwhile_is_not_lost_and_no_draft_stays(path):
    path.write_text("mine")
    file = MarkedFile(str(path))
    path.write_text("mine, edited")
    with pytest.raises(OSError, match="changed it just now"):
        file.put("new")
    assert (path.read_text(), os.listdir(path.parent)) == ("mine, edited", [path.name])
