import random
import uuid

import pytest

from oncebitten.diagnose.normalise import normalise
from oncebitten.diagnose.problems import find_problem


@pytest.mark.parametrize(
    ("message", "template"),
    [
        ("\x1b[31mbroke\x1b[0m   twice", "broke twice"),
        ("read /home/claude/shop/cart.py:12:4", "read <PATH>"),
        (r"read 'C:\Users\dev\My Shop\cart.py'", "read '<PATH>'"),
        ("in sess-20260301-101500-a1b2c3", "in <SESSION>"),
        ("job 3f2b8c1e-9d4a-4e7b-8a55-0c6d1f2e3a4b", "job <UUID>"),
        ("at 2026-03-01T10:15:00.123+02:00", "at <TIMESTAMP>"),
        ("after 1,204 rows and 7 tries", "after <N> rows and <N> tries"),
        ("object 9f2c41d07be3", "object <HASH>"),
        ("waited 1m30.5s for 12.5 MiB", "waited <DURATION> for <SIZE>"),
        ("GET https://example.com/a?b=1.", "GET <URL>"),
        ("dial 10.0.3.4:6379", "dial <HOST>:<PORT>"),
        ("dial cache:6381", "dial cache:<PORT>"),
        (
            "listen 0.0.0.0:80: permission denied",
            "listen <HOST>:<PRIVILEGED_PORT>: permission denied",
        ),
        ("listen 0.0.0.0:80: in use", "listen <HOST>:<PORT>: in use"),
        ("sent [REDACTED:token] or [REDACTED:password]", "sent <SECRET> or <SECRET>"),
        ("request id: Zq-ab-xy", "request id: <ID>"),
        ("skipped a.py, b.py, c.py", "skipped <PATH>"),
    ],
)
def test_noise_is_masked(message, template):
    assert normalise(message) == template


@pytest.mark.parametrize(
    "message",
    [
        "HTTP 401",
        "503 Service Unavailable",
        "exit status 137",
        "[Errno 13]",
        "TS2322 int64 sha256 log4j2 base64url",
        "TestV1ToV2Migration",
        "i/o timeout",
        "@shop/money",
    ],
)
def test_what_names_the_cause_is_kept(message):
    assert normalise(message) == message


def test_a_missing_file_keeps_its_name_but_not_the_place_where_it_was_sought():
    assert normalise("no /a/b/app.toml in /c/d", "name") == "no app.toml in <PATH>"


def test_a_module_keeps_its_whole_name_unless_it_is_on_disk():
    assert normalise("no next/link", "module") == "no next/link"
    assert normalise("no ../next/link", "module") == "no link"


OUTPUTS = [
    'Traceback (most recent call last):\n  File "{dir}/cart.py", line {line}, in total\n'
    "FileNotFoundError: [Errno 2] No such file or directory: '{dir}/rates.csv'",
    "{dir}/cart.ts({line},4): error TS2322: Type 'string' is not assignable to type 'number'.",
    "{time} ERROR job {id} lost its lease on {dir}/queue.db at {time}",
    "fatal: unable to read {hash}",
    "Error: Cannot find module 'zod' from '{dir}/cart.js'",
    "frob: cannot seal {dir}/out.bin after {line} ms (commit {hash}, port {line})",
    "{dir}/run.sh: line {line}: REGION: unbound variable",
]


@pytest.mark.parametrize("output", OUTPUTS)
def test_folders_times_ids_and_line_numbers_never_change_a_fingerprint(output):
    chance = random.Random(1)

    def variant():
        names = ("home", "Users", "dev", "shop-v2", "my_app", "a.b", "errors", "timeout", "x9")
        return output.format(
            dir="/" + "/".join(chance.choices(names, k=chance.randint(1, 5))),
            line=chance.randint(1, 60_000),
            time=f"2026-0{chance.randint(1, 9)}-11T10:{chance.randint(10, 59)}:07Z",
            id=uuid.UUID(int=chance.getrandbits(128), version=4),
            hash=f"{chance.getrandbits(160):040x}"[: chance.choice((8, 12, 40))],
        )

    assert len({find_problem(variant()).fingerprint for _ in range(200)}) == 1


@pytest.mark.parametrize("folder", ["about", "[id]", "[[...rest]]", "(shop)"])
def test_the_folder_of_a_route_is_part_of_its_path(folder):
    assert normalise(f"render failed in /src/app/{folder}/page.tsx") == "render failed in <PATH>"


def test_a_zone_is_part_of_its_time():
    assert normalise("at 2026-01-01T10:10:10UTC failed") == "at <TIMESTAMP> failed"
