from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from oncebitten.core.pattern import Pattern
from oncebitten.lessons.publish.marked_files import BEGIN, END, with_block, without_block
from oncebitten.lessons.publish.pages import (
    LocalPaths,
    Pages,
    Selection,
    by_agent,
    may_advise,
    prose,
)
from oncebitten.redact import DEFAULT

PATHS = LocalPaths(["/srv/ci/shop"], "/data/al")
PAGES = Pages(PATHS, DEFAULT, "0123abcd")
PATTERN = Pattern(
    id="1",
    project="shop",
    fingerprint="sha256:" + "ab" * 32,
    symptom="No module named 'yaml'",
    solution="Put `uv run` in front.",
    category="runtime:import",
    tags=(),
    status="validated",
    confidence=0.84,
    occurrences=10,
    agents=("builder",),
    resolution_rate=1.0,
    priority=10.0,
    first_seen=1774347300.0,
    last_seen=1774433700.0,
    wasted_calls=9,
    weak=False,
    origin="observed",
    worked=9,
    tried=10,
)
PIECES = [
    *"`\n\r\t *_[]()<>!#\\&|~-=@\u2028a",
    *("```", "~~~", "**", "<b>", "&amp;", "[a](b)", "http://a.example", "    ", "1. ", BEGIN, END),
]


def markup(text):
    """Every token of the rendered text but plain words and code spans."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    kinds = [part.type for token in tokens for part in (token, *(token.children or ()))]
    return [kind for kind in kinds if kind not in ("text", "code_inline")]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_stored_text_adds_no_markup_and_cannot_end_the_block(text):
    def published(text):
        one = replace(PATTERN, symptom=text, solution=text, agents=(text,), tags=(text,))
        stale = replace(one, status="stale", reason=text)
        parts = (
            PAGES.page(one, text),
            PAGES.page(stale, text),
            PAGES.learnings(Selection([one]), text),
        )
        return with_block("", "\n\n".join(parts))

    assert markup(published(text or " ")) == markup(published("plain"))
    assert without_block(published(text or " ")) == ""


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Run `rm *.pyc` in my_app first.", "Run `rm *.pyc` in my_app first."),
        ("pytest tests/*_test.py > out", "`pytest tests/*_test.py > out`"),
        ("See `a` at https://a.example", "`` See `a` at https://a.example ``"),
        ("Read @secrets.env", "`Read @secrets.env`"),
        ("seen\U000e0041\u200b only", "seen only"),
    ],
)
def test_advice_can_be_copied_from_the_source(text, shown):
    assert prose(text) == shown


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("open '/srv/ci/shop/a/b.py'", "open './a/b.py'"),
        ("in /srv/ci/shop.", "in .."),
        ("at file:///srv/ci/shop/a.js:3", "at ./a.js:3"),
        ("/srv/ci/shop/.claude/worktrees/x/a.py", "./a.py"),
        ("/srv/ci/shop-two/a.py", "…/a.py"),
        ("/data/al/.cache/x, /home/bo/y and /Users/cy", "~/.cache/x, ~/y and ~"),
        (r"C:\Users\di\x.py D:\build\y.py", r"~\x.py …/y.py"),
        ("/tmp/pytest-3/case0/out.txt", "…/out.txt"),
        ("/usr/bin/python3: GET /api/users/7", "/usr/bin/python3: GET /api/users/7"),
        ("https://a.example/home/bo/x src/home/a/b", "https://a.example/home/bo/x src/home/a/b"),
    ],
)
def test_local_paths_are_hidden(text, hidden):
    assert PATHS.hidden(text) == hidden


ACCOUNT = "".join(map(str, range(1, 10))) + "012"


@pytest.mark.parametrize(
    ("before", "detail", "after"),
    [
        ("User: arn:aws:iam::", ACCOUNT, ":user/build is not authorized"),
        (f"arn:aws:sts::{ACCOUNT}:assumed-role/", "deployer/jo", " is denied"),
        ("no basic auth for ", ACCOUNT, ".dkr.ecr.eu-west-1.amazonaws.com"),
        ("The instance ID 'i-", "0a1b2c3d4e5f60718", "' does not exist"),
        ("The vpc ID 'vpc-", "1a2b3c4d", "' does not exist"),
        ("No hosted zone found with ID: ", "Z1D633PJN98FT9", ""),
        ("Permission denied on 'projects/", "acme-prod", "/secrets/db'"),
        ("denied for deploy@", "acme-prod", ".iam.gserviceaccount.com"),
        ("scope '/subscriptions/", "-".join(["ab12cd34", *["ab12"] * 3, "ab12" * 3]), "'"),
        ("in /resourceGroups/", "rg-payments", "/providers/Microsoft.Web"),
        ("No such customer: 'cus_", "NffrFeUfNV2Hib", "'"),
    ],
)
def test_no_account_or_resource_id_is_published(before, detail, after):
    text = before + detail + after
    one = replace(PATTERN, symptom=text, solution=f"Use `{text}`")
    stale = replace(one, status="stale", reason=text)
    for published in (
        PAGES.page(one, text),
        PAGES.page(stale, text),
        PAGES.learnings(Selection([one])),
    ):
        assert detail not in published
        assert before.split()[0][:7] in published


@pytest.mark.parametrize(
    "error",
    [
        "denied on projects/acme-prod for caller",
        "Permission denied on resource project acme-prod.",
        "Resource group 'acme' could not be found",
    ],
)
def test_no_resource_that_an_error_names_is_published(error):
    assert "acme" not in PAGES.page(replace(PATTERN, symptom=error), None)


def test_what_names_the_cause_and_what_the_fix_needs_are_published():
    symptom = "error TS2307: HTTP 403 from jo@example.com for 'left-pad'"
    advice = (
        "Run `NODE_OPTIONS=--max-old-space-size=4096 npm i react@17.0.2 projects/lib 4294967296`."
    )
    text = PAGES.learnings(Selection([replace(PATTERN, symptom=symptom, solution=advice)]))
    assert "error TS2307: HTTP 403 from <EMAIL> for 'left-pad'" in text
    assert advice in text


def test_advice_keeps_a_path_that_it_needs():
    advice = "Run `/srv/ci/shop/bin/gen /srv/tools/x.cfg` first."
    page = PAGES.page(replace(PATTERN, solution=advice), None)
    assert "Run `./bin/gen /srv/tools/x.cfg` first." in page


@pytest.mark.parametrize(
    ("changes", "is_advised"),
    [
        ({"status": "active", "confidence": 0.5}, True),
        ({"status": "active", "confidence": 0.4999}, False),
        ({"status": "candidate", "confidence": 0.5}, False),
        ({"status": "candidate", "confidence": 0.5, "origin": "person"}, True),
        ({"status": "stale", "origin": "person"}, False),
        ({"status": "invalid"}, False),
        ({"origin": "agent"}, False),
        ({"origin": "reported"}, True),
        ({"withheld": "it forces a push"}, False),
        ({"withheld": "it forces a push", "origin": "person"}, True),
        ({"solution": None}, False),
    ],
)
def test_only_advice_that_may_be_served_is_on_a_page(changes, is_advised):
    pattern = replace(PATTERN, **changes)
    page = PAGES.page(pattern, "A model's words.")
    assert [may_advise(pattern), "uv run" in page, "model's words" in page] == [is_advised] * 3


def test_whose_word_it_is_is_said():
    assert "worked in 9 of 10" in PAGES.learnings(Selection([PATTERN]))
    reported = PAGES.learnings(Selection([replace(PATTERN, origin="reported")]))
    assert "Reported fix: Put" in reported
    assert "worked" not in reported
    assert "**Summary, written by a model:** Brief." in PAGES.page(PATTERN, "Brief.")


def test_the_most_seen_are_kept_in_an_order_that_counts_do_not_change():
    def lesson(digit, times):
        return replace(PATTERN, fingerprint=f"sha256:{digit * 64}", occurrences=times)

    text = PAGES.learnings(Selection.of([lesson("3", 30), lesson("2", 5), lesson("1", 20)], 2))
    assert text.index("sha256:111") < text.index("sha256:333")
    assert "sha256:222" not in text
    assert "has 1 more" in text


def test_agent_gets_its_own_lessons_and_the_system_wide_ones():
    everyones = replace(PATTERN, agents=("a", "b", "c"), tags=("scope:system",))
    anothers = replace(PATTERN, agents=("a",))
    assert by_agent([PATTERN, everyones, anothers], 5)["builder"] == Selection([everyones, PATTERN])
    assert by_agent([PATTERN, everyones, everyones], 1)["builder"] == Selection([everyones], 2)
