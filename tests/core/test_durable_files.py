"""macOS's F_FULLFSYNC is stood in for, since Linux has none."""

import errno
import fcntl
import os
from contextlib import closing

import pytest

from oncebitten.core.durable_files import write_durably
from oncebitten.store.database import Database
from oncebitten.store.sqlite_file import admission

FULL_SYNC = 51


@pytest.fixture
def as_on_macos(monkeypatch):
    """Gives a list that gets each kind of sync that is made."""

    def pretend(error_number=0):
        made = []

        def control(_descriptor, command):
            assert command == FULL_SYNC
            if error_number:
                raise OSError(error_number, os.strerror(error_number))
            made.append("full")

        monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL_SYNC, raising=False)
        monkeypatch.setattr(fcntl, "fcntl", control)
        monkeypatch.setattr(os, "fsync", lambda _: made.append("plain"))
        return made

    return pretend


@pytest.mark.parametrize(
    ("refusal", "kind"), [(0, "full"), (errno.ENOTSUP, "plain"), (errno.EINVAL, "plain")]
)
def test_a_file_and_its_folder_get_the_fullest_sync_there_is(as_on_macos, tmp_path, refusal, kind):
    made = as_on_macos(refusal)
    write_durably(str(tmp_path / "file"), b"new")
    assert made == [kind, kind]


def test_a_sync_that_failed_leaves_the_old_file(as_on_macos, tmp_path):
    (tmp_path / "file").write_text("old")
    as_on_macos(errno.EIO)
    with pytest.raises(OSError, match=os.strerror(errno.EIO)):
        write_durably(str(tmp_path / "file"), b"new")
    assert (tmp_path / "file").read_text() == "old"


@pytest.mark.parametrize("pragma", ["fullfsync", "checkpoint_fullfsync"])
def test_every_connection_to_the_store_syncs_fully(pragma):
    with closing(Database()) as database, database.write() as connection:
        assert connection.exec_driver_sql(f"PRAGMA {pragma}").scalar() == 1
    with closing(admission.connect(database.location, 1)) as plain:
        assert plain.execute(f"PRAGMA {pragma}").fetchone() == (1,)
