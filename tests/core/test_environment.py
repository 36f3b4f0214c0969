import json
import sys
from importlib import metadata

import pytest

from oncebitten.core import environment
from oncebitten.core.environment import how_to_add, how_to_keep, is_temporary

GIT = {"vcs": "git", "commit_id": "0" * 40}


@pytest.mark.parametrize(
    ("origin", "source"),
    [
        (None, "PATH_TO_CLONE"),
        ({"url": "file:///deleted/since", "dir_info": {}}, "PATH_TO_CLONE"),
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


@pytest.mark.parametrize(
    ("record", "modules", "command"),
    [
        ("pipx_metadata.json", [], "pipx install --force '{}[mcp]'"),
        ("uv-receipt.toml", ["fastapi"], "uv tool install --force '{}[fleet,mcp]'"),
        ("pyvenv.cfg", ["pip", "fastapi"], "/env/python -m pip install '{}[mcp]'"),
        ("pyvenv.cfg", [], "uv pip install -p /env/python '{}[mcp]'"),
    ],
)
def test_an_extra_is_added_as_this_copy_was_installed(
    tmp_path, monkeypatch, record, modules, command
):
    clone = tmp_path / "my src"
    clone.mkdir()
    (tmp_path / record).touch()
    (tmp_path / "direct_url.json").write_text(json.dumps({"url": clone.as_uri(), "dir_info": {}}))
    monkeypatch.setattr(metadata, "distribution", lambda _: metadata.PathDistribution(tmp_path))
    monkeypatch.setattr(environment, "find_spec", modules.__contains__)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/env/python")
    assert f"`{command.format(clone)}`" in how_to_add("mcp")
    (tmp_path / "direct_url.json").write_text('{"url": "https://example.org/o.whl"}')
    assert "mcp] @ https://example.org/o.whl'`" in how_to_add("mcp")
