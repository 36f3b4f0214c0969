import shutil

import pytest

from oncebitten.ingest.imports import exports, paths
from tests.support import lived_in
from tests.support.captures import capture
from tests.support.lived_in import TODAY, contents
from tests.support.transcripts import START


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_export_read_in_the_smallest_pieces_gives_the_same_store(
    oncebitten, home, tmp_path, monkeypatch, encoding
):
    lived_in.write_captures(2)
    for moment in (1, 2):  # one command twice, where the client gives no call an id
        capture(client="gemini-cli", session_id="one", at=START + moment)
    oncebitten("learn", lived_in.write_history(tmp_path / "history"), *TODAY)
    lived_in.have_a_say(oncebitten)
    export, before = oncebitten("export", "--all", *TODAY).stdout, contents(oncebitten)
    shutil.rmtree(home / ".oncebitten")
    monkeypatch.setattr(paths, "_CHUNK_BYTES", 33)
    monkeypatch.setattr(exports, "_BATCH", 1)
    oncebitten("import", "-", *TODAY, stdin=export.encode(encoding))
    assert contents(oncebitten) == before
