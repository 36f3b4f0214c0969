import codecs
from pathlib import Path

import pytest

from oncebitten.core.documents import UnreadableError
from oncebitten.staleness.manifests import kind_of, parse

#: As the package managers wrote them, less the checksums and addresses.
WRITTEN = Path(__file__).with_name("manifests")

REQUIREMENTS = """\
# the app
-r base.txt
-e .
PyYAML==6.0.1  # config
requests[socks] >=2.31, <3 ; python_version >= "3.8"
typing_extensions~=4.9
six==1.16.0 \\
    --hash=sha256:abc
numpy<2
tool @ https://example.invalid/tool-1.0.zip
"""
PYPROJECT = """\
[project]
dependencies = ["a>=1.2,<2", "unbound"]
optional-dependencies.x = ["b==2.*"]
[dependency-groups]
dev = ["c~=3.1", { include-group = "x" }]
[tool.poetry.dependencies]
python = "^3.11"
d = "^4.0"
own = { path = "../own" }
[tool.poetry.group.test.dependencies]
e = { version = "~5.1", extras = ["x"] }
"""
PACKAGE = """{"version": "9.0.0", "dependencies": {"@a/b": "^1.2.3", "c": ">=2 <3", "d": "18.x",
"e": "workspace:^1.0.0", "f": "latest", "g": "user/repo#v1.0"},
"devDependencies": {"h": "1.0.0-rc.1"}}"""
CARGO = """\
[dependencies]
serde_json = "1.0"
tokio = { version = "=1.35.1", features = ["full"] }
own = { path = "../own", version = "0.1" }
rand.workspace = true
[target.'cfg(unix)'.dev-dependencies]
nix = "0.27"
[workspace.dependencies]
rand = "0.8"
"""
CARGO_LOCK = """\
[[package]]
name = "own"
version = "0.1.0"

[[package]]
name = "rand"
version = "0.8.5"
source = "registry+https://github.com/rust-lang/crates.io-index"
"""
POETRY_LOCK = """\
[[package]]
name = "PyYAML"
version = "6.0.1"

[[package]]
name = "own"
version = "0.1.0"
[package.source]
type = "directory"
url = "../own"
"""
GO_MOD = """\
module example.com/app

go 1.22

require example.com/a/v2 v2.1.0
require (
\texample.com/b v0.3.0 // indirect
\t// example.com/old v1.0.0
\texample.com/forked v1.0.0
\texample.com/own v0.0.0
)
exclude (
\texample.com/b v0.2.0
)
replace example.com/forked => example.com/fork v1.0.5
replace example.com/own => ../own
"""
SAMPLES = [
    (
        "requirements-dev.txt",
        REQUIREMENTS,
        "pyyaml 6.0.1, requests 2.31, six 1.16.0, typing-extensions 4.9",
    ),
    ("pyproject.toml", PYPROJECT, "a 1.2, b 2, c 3.1, d 4.0, e 5.1"),
    ("package.json", PACKAGE, "@a/b 1.2.3, c 2, d 18, h 1.0.0-rc.1"),
    ("Cargo.toml", CARGO, "nix 0.27, rand 0.8, serde-json 1.0, tokio 1.35.1"),
    ("go.mod", GO_MOD, "example.com/a 2.1.0, example.com/b 0.3.0, example.com/forked 1.0.5"),
    ("Cargo.lock", CARGO_LOCK, "rand 0.8.5"),
    ("poetry.lock", POETRY_LOCK, "pyyaml 6.0.1"),
    ("uv.lock", (WRITTEN / "uv.txt").read_text(), "pyyaml 6.0.5, six 1.16.0"),
    ("Pipfile.lock", '{"_meta": {"a": 1}, "develop": {"six": {"version": "==1.0"}}}', "six 1.0"),
    ("package-lock.json", '{"dependencies": {"ms": {"version": "2.1.3"}}}', "ms 2.1.3"),
    ("pnpm-lock.yaml", "lockfileVersion: 5.4\ndependencies:\n  a: 1.10.0_b@2.0.0\n", "a 1.10.0"),
]


def listed(name, content):
    manifest = parse(name, content)
    pairs = ((one, *manifest.versions_of(one, "")) for one in sorted(manifest.versions))
    return ", ".join(map(" ".join, pairs))


@pytest.mark.parametrize(("name", "text", "versions"), SAMPLES, ids=[one[0] for one in SAMPLES])
def test_versions_however_the_file_is_saved(name, text, versions):
    windows = text.replace("\n", "\r\n")
    for content in (text.encode(), codecs.BOM_UTF8 + windows.encode(), windows.encode("utf-16")):
        assert listed(name, content) == versions


@pytest.mark.parametrize(
    ("sample", "name", "at_top", "in_web"),
    [
        ("npm", "package-lock.json", {"2.1.3"}, {"1.0.0"}),
        ("pnpm-8", "pnpm-lock.yaml", {"2.1.3"}, {"1.0.0"}),
        ("pnpm-9", "pnpm-lock.yaml", {"2.1.3"}, {"1.0.0"}),
        ("bun", "bun.lock", {"2.1.3"}, {"1.0.0"}),
        ("yarn-1", "yarn.lock", {"1.0.0", "2.1.3"}, {"1.0.0", "2.1.3"}),
        ("yarn-4", "yarn.lock", {"1.0.0", "2.1.3"}, {"1.0.0", "2.1.3"}),
    ],
)
def test_node_lock_files_of_one_workspace(sample, name, at_top, in_web):
    lock = parse(name, (WRITTEN / f"{sample}.txt").read_bytes())
    assert lock.versions_of("ms", "packages/website") == at_top
    assert lock.versions_of("ms", "packages/web/src") == in_web
    assert lock.versions_of("@types/ms", "packages/web") == {"0.7.34"}
    assert not {"web", "shop"} & lock.versions.keys()


@pytest.mark.parametrize(
    ("name", "text", "why"),
    [
        ("package.json", '{"dependencies": {', "line 1: its syntax"),
        ("Cargo.toml", "[dependencies]\nrand 0.8\n", "line 2: its syntax"),
        ("package.json", "[]", "laid out"),
        ("uv.lock", "package = [1]", "laid out"),
        ("pnpm-lock.yaml", "importers: [", "syntax"),
        ("yarn.lock", "other", "syntax"),
        ("requirements.txt", "<<<<<<< HEAD\na==1\n=======\na==2\n>>>>>>> b\n", "conflict"),
    ],
)
def test_a_broken_file_is_unreadable(name, text, why):
    with pytest.raises(UnreadableError, match=why):
        parse(name, text.encode())


def test_which_files_are_manifests():
    assert (
        kind_of("requirements/dev.txt") == kind_of("a/dev-requirements.txt") == ("python", "pins")
    )
    assert kind_of("docs/notes.txt") is None
