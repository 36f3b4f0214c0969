import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oncebitten.core import shell
from oncebitten.redact import DEFAULT, Redactor, holds_placeholder
from tests.support.fakes import Fakes

FAKES = Fakes()
PIECES = [
    *"\"'`\\ \n\t=:;,&|(){}<>[]$#@/-",
    *("A=", "a=", "DB_PASSWORD=", "password", "token", "key", " --password ", "mysql -p", "$("),
    *("curl -u a:", "https://a:", "Bearer ", "Cookie: ", "echo ", "export ", "<<E\n", "\nE\n"),
    *("[REDACTED:token]", "[REDACTED:", "\x1b[1m", "İ", "\ud83c", "1", "word", " is "),
    *(FAKES.github_token(), FAKES.password(), FAKES.hex(), FAKES.private_key(60)),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=40)
quick = settings(derandomize=True, deadline=None, max_examples=300)


def shape(command):
    return [
        [len(leaf.assignments + leaf.words) for leaf in part.leaves()]
        for part in shell.split(command)
    ]


@quick
@given(TEXTS)
def test_redacting_twice_changes_nothing(text):
    for redact in (DEFAULT.text, DEFAULT.command):
        once = redact(text)
        assert redact(once) == once


@quick
@given(TEXTS, TEXTS, st.integers(100, 400))
def test_redacting_a_call_twice_changes_nothing(command, output, max_chars):
    once = DEFAULT.call(command, output, max_chars)
    assert DEFAULT.call(*once, max_chars) == once


@pytest.mark.parametrize(
    "command",
    [
        "TOKEN=abcdefgh;make&&ls",
        "login --password=abcdefgh|tee log",
        """A="x 'y" B='z "w' make""",
        """sh -c "login --password \\"red fox\\" && ls" && pwd""",
        "curl -H 'Authorization: Bearer abc123def' -d '{\"password\": \"a b\"}' x",
        "echo 'password: \"abcdefgh' && ls",
        f"cat > id <<EOF\n{FAKES.private_key()[:200]}\nEOF\nssh -i id host",
    ],
)
def test_command_splits_as_it_did(command):
    redacted = DEFAULT.command(command)
    assert holds_placeholder(redacted)
    assert shape(redacted) == shape(command)


def test_token_split_by_colour_codes_is_found():
    token = FAKES.github_token()
    output = f"{token[:4]}\x1b[1;31m{token[4:12]}\x1b[0m{token[12:]}"
    assert DEFAULT.call("grep x", output) == ("grep x", "[REDACTED:github-token]")


def test_custom_pattern_removes_its_whole_match():
    assert (
        Redactor([r"acme-\d+"]).text("ticket acme-42 failed") == "ticket [REDACTED:custom] failed"
    )


@pytest.mark.parametrize("pattern", ["[A-Z]{8}", "token", "x*", " .{3}", "(?s).{5}$"])
def test_custom_pattern_leaves_placeholders_whole(pattern):
    assert Redactor([pattern]).text("a [REDACTED:token]").endswith("[REDACTED:token]")


def test_only_a_whole_placeholder_counts_as_one():
    assert holds_placeholder("A=[REDACTED:temp-path] make")
    assert not holds_placeholder("grep '[REDACTED:' log [REDACTED]")


def test_secret_dressed_as_a_placeholder_is_removed():
    token = FAKES.github_token()
    assert token not in DEFAULT.text(f"[REDACTED:{token}]")


def test_ordinary_failure_needs_no_heavy_import():
    output = (
        "Traceback (most recent call last):\n"
        '  File "/home/ann/shop/src/checkout_service.py", line 3, in <module>\n'
        "ModuleNotFoundError: No module named 'yaml'\n"
        "KeyError: 'path'; 3 passed, 1 failed; see https://example.com/docs/errors\n"
    )
    script = (
        f"import sys; sys.path[:] = {sys.path!r}; before = set(sys.modules)\n"
        "from oncebitten.redact import DEFAULT\n"
        f"DEFAULT.call('python -m pytest -x 2>&1 | tail', {output!r})\n"
        "print(*(name for name in set(sys.modules) - before if 'oncebitten' not in name))"
    )
    imported = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert set(imported.split()) <= {"__future__"}
