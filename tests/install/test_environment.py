import json
import sys
from importlib import metadata

import pytest

from oncebitten.install.environment import how_to_keep, is_temporary

GIT = {"vcs": "git", "commit_id": "0" * 40}


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (None, "oncebitten"),
        ({"url": "file:///my%20src", "dir_info": {}}, "'/my src'"),
        ({"url": "https://me:word@example.org/o.whl?key=word"}, "https://example.org/o.whl"),
        ({"url": "ssh://git@example.org/o", "vcs_info": GIT}, "git+ssh://git@example.org/o"),
        ({"url": "file:///o", "vcs_info": GIT | {"requested_revision": "v2"}}, "git+file:///o@v2"),
    ],
)
def test_the_advice_names_where_this_copy_came_from(tmp_path, monkeypatch, origin, source):
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    assert f"`uv tool install {source}`" in how_to_keep()


def test_the_mark_on_an_environment_itself_makes_it_no_cache(tmp_path, monkeypatch):
    (tmp_path / "env").mkdir()
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "env"))
    for name in ("CACHEDIR.TAG", "pyvenv.cfg"):
        (tmp_path / "env" / name).touch()
    assert not is_temporary()
    (tmp_path / "CACHEDIR.TAG").touch()
    assert is_temporary()
