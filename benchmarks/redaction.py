"""Show that redaction takes time in proportion to the length of its input, however hostile.

    python benchmarks/redaction.py

Each text is redacted at one length and at four times that length. A ratio near 4 is linear, and
one near 16 is quadratic. The last line does the same for capped output, where it should be 1.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from oncebitten.diagnose.redact import DEFAULT

SHORT_CHARS = 20_000
GROWTH = 4
KEY_HEADER = "-----BEGIN " + "PRIVATE KEY-----"

#: What comes first, and what is repeated after it.
HOSTILE = [
    ("", "an ordinary line of a log\n"),
    *(("", char) for char in "aA1 \n\"'\\=:-/(@"),
    ('password="', "a"),
    ("password=", "\\"),
    ("password: ", "a "),
    ("https://a:", "@"),
    ("Cookie: ", "a=b; "),
    ("A=", "'a'"),
    (KEY_HEADER, "\nA"),
    *(("", unit) for unit in ('password="', "password='\n", "token=", "key=", "token: a ")),
    *(("", unit) for unit in ("token(", "<token>", "password=a(", "token is ", "--token ")),
    *(("", unit) for unit in ("A=$(", "A=${", "A=1 ", "a=1;", "A=$B", "A=(", "cookie=")),
    *(("", unit) for unit in ("token=/", "token=$a", "token:http://")),
    *(("", unit) for unit in ("://a:", "mysql -p ", "curl -u '", "echo a|--with-token ")),
    *(
        ("", unit)
        for unit in ("sk-", "eyJ", "Bearer ", "[REDACTED:", KEY_HEADER, "aZ3+" * 16 + " ")
    ),
]


def seconds(work: Callable[[str], object], text: str) -> float:
    """The least processor time of two runs."""
    times = []
    for _ in range(2):
        start = time.process_time()
        work(text)
        times.append(time.process_time() - start)
    return min(times)


def report(label: str, work: Callable[[str], object], short: str, long: str) -> None:
    short_seconds, long_seconds = seconds(work, short), seconds(work, long)
    print(f"{label:58}{short_seconds * 1000:9.1f} ms{long_seconds / short_seconds:7.1f}×")


def main() -> None:
    for start, unit in HOSTILE:
        body = unit * (SHORT_CHARS // len(unit))
        for work in (DEFAULT.text, DEFAULT.command):
            label = f"{work.__name__:8}{start[:16]!r} + {unit[:20]!r}…"
            report(label, work, start + body, start + body * GROWTH)
    log = "an ordinary line of a log\n" * 4000
    report(
        "call    0.1 MB of output, then 100 MB", lambda out: DEFAULT.call("", out), log, log * 1000
    )


if __name__ == "__main__":
    main()
