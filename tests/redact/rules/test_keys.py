import json

import pytest

from oncebitten.redact import DEFAULT
from tests.redact.samples import AFTER, BEFORE
from tests.support.fakes import Fakes, armour, leaks

LAYOUTS = {
    "plain": "\n".join,
    "escaped": "\\n".join,
    "escaped twice": "\\\\n".join,
    "escaped with CR": "\\r\\n".join,
    "indented": lambda lines: "\n".join(f"    {line}" for line in lines),
    "numbered": lambda lines: "\n".join(f"{n:6}→{line}" for n, line in enumerate(lines)),
    "grepped": lambda lines: "\n".join(f"keys/id:{n}:{line}" for n, line in enumerate(lines)),
    "in a diff": lambda lines: "\n".join(f"+{line}" for line in lines),
    "in a log": lambda lines: "\n".join(f"web-1 | 12:00:01 {line}" for line in lines),
    "in source": lambda lines: "\n".join(f'  "{line}\\n" +' for line in lines),
    "on one line": " ".join,
}
CUTS = {"whole": slice(None), "no end": slice(-1), "no start": slice(3, None), "body": slice(1, -1)}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("cut", CUTS)
def test_no_line_of_a_key_is_left(layout, cut):
    for seed in range(20):
        body = Fakes(seed).key_lines(390 + seed)
        lines = [armour("BEGIN"), *body, armour("END")][CUTS[cut]]
        redacted = DEFAULT.text(BEFORE + LAYOUTS[layout](lines) + AFTER)
        assert not any(leaks(line, redacted) for line in body if len(line) >= 8), redacted
        assert redacted.startswith(BEFORE)
        assert redacted.endswith(AFTER)


def test_service_account_keeps_its_other_fields():
    account = {"private_key": Fakes().private_key() + "\n", "client_email": "ci@example.com"}
    assert json.loads(DEFAULT.text(json.dumps(account))) == account | {
        "private_key": "[REDACTED:private-key]"
    }


def test_encrypted_key_that_was_cut_short_is_removed_past_its_fields():
    lines = [armour("BEGIN"), "Proc-Type: 4,ENCRYPTED", "", Fakes().key_lines()[0], "Killed"]
    assert DEFAULT.text("\n".join(lines)) == "[REDACTED:private-key]\nKilled"


def test_message_about_the_format_is_kept():
    message = f"expected {armour('BEGIN')} and {armour('END')}\nfound neither"
    assert DEFAULT.text(message) == message


def test_list_of_hashes_is_kept():
    fakes = Fakes()
    hashes = "\n".join(fakes.hex(64) for _ in range(5))
    assert DEFAULT.text(hashes) == hashes
