import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncebitten.fixes.gist import gist_of, is_retry

UP = "docker compose up -d redis"


def keys(texts, command=""):
    return {gist_of(text, command).key for text in texts}


@pytest.mark.parametrize(
    "texts",
    [
        [
            f"Started redis with {UP}",
            f"Ran {UP} first",
            UP,
            f"Brought redis up ({UP})",
            f"Run `{UP}` before the tests",
            f"Redis was not running. Started it with {UP}, then re-ran npm test.",
            f"{UP} && npm test",
        ],
        ["Started redis", "starting redis", "Brought the Redis server up", "Launch redis first."],
        ["Increased the timeout", "Raise the timeout before running the suite"],
        ["flask db upgrade", "Ran `flask db upgrade` first"],
        ["./scripts/up.sh", "Ran ./scripts/up.sh first."],
    ],
)
def test_one_fix_in_other_words_has_one_key(texts):
    assert len(keys(texts, "npm test")) == 1


@pytest.mark.parametrize(
    "texts",
    [
        [UP, "docker compose up -d postgres", "docker compose restart redis"],
        ["npm install", "npm install --legacy-peer-deps", "Ran npm install in web"],
        ["Started redis", "Stopped redis", "Started postgres", "Do not start redis"],
        ["Pinned requests to 2.28", "Pinned requests to 2.31"],
        ["Replaced yaml with toml", "Replaced toml with yaml"],
        ["Seeded the cart, then ran `npm test`", "Mocked the clock, then ran `npm test`"],
        ["Added zod and ran npm ci", "Added vite and ran npm ci", "npm ci"],
        ["npx prisma generate", "npx playwright install"],
    ],
)
def test_other_fixes_have_other_keys(texts):
    assert len(keys(texts, "npm test")) == len(texts)


@pytest.mark.parametrize(
    ("failed", "fixed", "added"),
    [
        ("python {}", "uv run python {}", ("uv", "run")),
        ("pytest {}", "Ran `pytest --timeout 600 {}`", ("--timeout", "600")),
        ("python {}", "python3 {}", ()),
        ("", "uv run python {}", ("uv", "run")),
    ],
)
def test_a_changed_command_is_keyed_by_the_change(failed, fixed, added):
    files = ("a.py", "deploy/check.py")
    (gist,) = {gist_of(fixed.format(f), failed.format(f), is_missing=True) for f in files}
    assert gist.added == added


def test_another_script_is_no_change_of_the_command():
    assert len(keys(["uv run python seed.py", "uv run python migrate.py"], "python a.py")) == 2
    assert len(keys(["uv run python seed.py", "uv run python migrate.py"])) == 2


@pytest.mark.parametrize(
    "text",
    [
        "Retried",
        "Re-ran it and it passed.",
        "Flaky; passed on the second attempt",
        "Waited a bit and tried again",
        "Went away on its own",
        "Re-ran `npm test`",
        "npm test",
    ],
)
def test_running_it_again_is_a_retry(text):
    assert is_retry(text, "npm test")


@pytest.mark.parametrize(
    "text",
    [
        "Added a retry",
        "Retried with --no-cache",
        "Waited 60 seconds and retried",
        "Started redis and retried",
        "npm ci, then npm test again",
        "wait",
    ],
)
def test_doing_more_is_not(text):
    assert not is_retry(text, "npm test")


TEXTS = st.lists(st.sampled_from(["uv", "run", "python", "./", "''", "and", *"`(),.;-a"]))


@given(advice=TEXTS.map(" ".join) | st.text(), command=TEXTS.map(" ".join))
def test_any_text_has_a_gist(advice, command):
    assert gist_of(advice, command, is_missing=True).key.startswith("reported")
    assert is_retry(advice, command) in (True, False)
