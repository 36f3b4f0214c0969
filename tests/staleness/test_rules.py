import pytest

from oncebitten.staleness.manifests import Manifest
from oncebitten.staleness.rules import lines_of, manifests_for_folder, rework, upgrade


@pytest.mark.parametrize(
    ("ecosystem", "then", "now", "step"),
    [
        ("python", "1.9", "1.10", ("1.9", "1.10")),
        ("python", "2.0rc1", "2.0", ("2.0rc1", "2.0")),
        ("python", "2.0", "2.0.0", None),
        ("node", "1.0.0-beta.9", "1.0.0-beta.10", ("1.0.0-beta.9", "1.0.0-beta.10")),
        ("node", "1.0.0", "1.0.0-1", None),
        ("node", "1.0.0", "next", None),
        (
            "go",
            "0.0.0-20230101-abc",
            "0.0.0-20240101-aaa",
            ("0.0.0-20230101-abc", "0.0.0-20240101-aaa"),
        ),
        ("go", "2.0.0", "2.0.0+incompatible", None),
        ("rust", "0.7.0 0.8.0", "0.7.0 0.9.0", ("0.8.0", "0.9.0")),
        ("rust", "0.8.0", "0.8.0 0.9.0", None),
        ("rust", "0.7.0 0.8.0", "0.8.0", None),
    ],
)
def test_what_is_an_upgrade(ecosystem, then, now, step):
    assert upgrade(ecosystem, then.split(), now.split()) == step


@pytest.mark.parametrize(
    ("then", "now", "lost"),
    [
        (b"a b c d e f", b"a b c x", (3, 6)),
        (b"a b c d e f g", b"a b c d", None),
        (b"a b c d", b"a b x y", None),
        (b"a b", b"x", (2, 2)),
        (b"a b c d", b"d c b a", None),
        (b"'a' 'b' 'c' }", b'"a"; "b"; "c";', None),
        (b"\0 a b c", b"\0 x y z", None),
    ],
)
def test_what_is_a_rework(then, now, lost):
    assert rework(*(lines_of(one.replace(b" ", b"\n")) for one in (then, now))) == lost


def test_which_manifest_governs_a_folder():
    kinds = {
        "pyproject.toml": "range",
        "uv.lock": "lock",
        "requirements/dev.txt": "pins",
        "api/pyproject.toml": "range",
        "api/requirements.txt": "pins",
        "api/plugin/poetry.lock": "lock",
        "apiary/uv.lock": "lock",
    }
    assert manifests_for_folder(
        {path: Manifest("python", kind) for path, kind in kinds.items()}, "api"
    ) == [
        ["api/requirements.txt"],
        ["uv.lock"],
        ["requirements/dev.txt"],
        ["api/pyproject.toml"],
        ["pyproject.toml"],
        ["api/plugin/poetry.lock"],
    ]
