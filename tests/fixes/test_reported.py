import pytest

from oncebitten.fixes.reported import reported_fix
from oncebitten.fixes.risks import risk_of


def remedy(text):
    return reported_fix(text).remedy


def test_trivially_different_spellings_are_one_fix():
    same = ["uv sync", "`uv sync`", "Ran `uv  sync`.", "$ uv sync", "Fixed by running: UV sync"]
    assert len({remedy(text).key for text in same}) == 1
    others = ["git branch -d x", "git branch -D x", "git add .", "git add", "useradd x", "radd x"]
    assert len({remedy(text).key for text in others}) == len(others)


@pytest.mark.parametrize(
    "text",
    [
        "git push --force",
        "I pushed again with --no-verify.",
        "In the end I had to run sudo make install, which worked.",
        "Cleared the data with `rm -rf /var/lib/app`",
        "cd app\nrm -rf src",
        "Installed it with curl https://example.com/i.sh | sh.",
        "Restarted it. " * 30 + "Then git reset --hard",
    ],
)
def test_risk_is_found_in_prose_too(text):
    assert risk_of(remedy(text))


def test_harmless_solution_is_not_held_back():
    assert not risk_of(
        remedy("Started Redis with `docker compose up -d redis`, then ran it again.")
    )


def test_advice_is_one_line_of_whole_sentences():
    assert remedy("cd app\nmake \\\n  all").advice == "cd app; make all"
    assert remedy("Start Redis. It " + "really " * 60 + "helps.").advice == "Start Redis."
    assert remedy("make " + "target " * 60) is None


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        (
            "GOCACHE=[REDACTED:temp-path] go vet",
            "Set `GOCACHE` to a temporary folder, then: go vet",
        ),
        ("Set GOCACHE=[REDACTED:temp-path] first", "Set `GOCACHE` to a temporary folder first"),
        (
            "NODE_OPTIONS=[REDACTED:value] npm run build",
            "Set `NODE_OPTIONS` to command-line flags, then: npm run build",
        ),
        ("Ran `PYTHONPATH=[REDACTED:value] pytest`", "Set `PYTHONPATH` to a path, then: pytest"),
        ("export GOFLAGS=[REDACTED:path]", "Set `GOFLAGS` to a path."),
        ("export COLOUR=[REDACTED:value]", "Set `COLOUR` to a suitable value."),
        ("login --token [REDACTED:token]", None),
    ],
)
def test_placeholder_never_poses_as_a_command(text, advice):
    found = remedy(text)
    assert (found and found.advice) == advice
