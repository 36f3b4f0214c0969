import os

import pytest

from oncebitten.core import durable_files
from oncebitten.core.files import draft_for, write_whole


@pytest.mark.parametrize("name", ["snapshot", "published/shop/wiki/patterns/page.md"])
def test_only_an_old_draft_is_removed(tmp_path, name):
    path = tmp_path / name
    old, new = draft_for(str(path)), draft_for(str(path))
    for one in (str(path), old, new):
        write_whole(one, b"text")
    for one in (path, old):
        os.utime(one, (0, 0))
    durable_files.drop_abandoned_drafts(str(tmp_path))
    assert [os.path.exists(one) for one in (path, old, new)] == [True, False, True]
