"""Measure redaction: its time on hostile text, and what it removes beside detect-secrets.

    python benchmarks/redaction.py          # ratios, as hostile_text.py explains them
    python benchmarks/redaction.py ROWS     # beside detect-secrets

ROWS has a JSON object on each line: `command`, `output`, the `secrets` in them, and the texts to
`keep`. A secret is removed when no run of 8 of its characters is left. detect-secrets only
reports, so it is credited with removing every copy of what it reports.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hostile_text import RUNS, repeated, report, seconds

from oncebitten.redact import DEFAULT

#: A file's name, and a secret that was reported in it.
Found = list[tuple[str, str]]

LEAKING_RUN = 8
KEY_HEADER = "-----BEGIN " + "PRIVATE KEY-----"

HOSTILE = [
    *RUNS,
    ('password="', "a"),
    ("password=", "\\"),
    ("password: ", "a "),
    ("https://a:", "@"),
    ("Cookie: ", "a=b; "),
    ("A=", "'a'"),
    (KEY_HEADER, "\nA"),
    *repeated('password="', "password='\n", "token=", "key=", "token: a "),
    *repeated("token(", "<token>", "password=a(", "token is ", "--token "),
    *repeated("A=$(", "A=${", "A=1 ", "a=1;", "A=$B", "A=(", "cookie="),
    *repeated("token=/", "token=$a", "token:http://"),
    *repeated("://a:", "mysql -p ", "curl -u '", "echo a|--with-token "),
    *repeated("echo a1 | gh secret set A; ", "echo a№ > f; gh secret set A < f\n", "v=a; "),
    *repeated("echo $v | sudo -S a; ", "ssh a 'echo b | chpasswd' ", "cat <<E | chpasswd\n"),
    *(("vault kv put a ", unit) for unit in ("a№=bcdefgh№ ", "-a ", "'", '"\\"', "$(")),
    *(("gh secret set A <<E\n", unit) for unit in ("a№=b№\n", '{"', "\\", "$(", "`", "'a' ")),
    *(("echo a ", f"{unit}§| chpasswd") for unit in ("| cat ", "$b ")),
    *repeated(
        "acme secret set a ", "secret-", "set a ", "password: Abcdefg№\n", "token=a№Zq8xK2pLw9\n"
    ),
    *repeated("密码", "密码：", "密码是a ", "пароль a ", "Passwort: „", "\\u5bc6", "senha_", "키 "),
    *repeated("password=abcd Ab№cdef ", "password=a&&", "token: aZ3kQ9xW2mP7vB4nR8tY№\naZ3k\n"),
    *repeated("sk-", "eyJ", "Bearer ", "[REDACTED:", KEY_HEADER, "aZ3+" * 16 + " "),
]


def time_hostile_text() -> bool:
    linear = [report(work.__name__, work, HOSTILE) for work in (DEFAULT.text, DEFAULT.command)]
    log = "an ordinary line of a log\n" * 4000
    short, long = (seconds(lambda out: DEFAULT.call("", out), log * n) for n in (1, 1000))
    print(f"call: 100 MB of output over 0.1 MB, {long / short:.1f}×")
    return all(linear)


def detect_secrets(folder: Path) -> Found:
    """It gives a line and a hash, so the secret is the piece of that line with that hash."""
    command = ["detect-secrets", "scan", "--all-files", "--no-verify"]
    found = []
    for name, hits in json.loads(subprocess.check_output(command, cwd=folder))["results"].items():
        lines = (folder / name).read_text(encoding="utf-8").split("\n")
        for hit in hits:
            line = lines[hit["line_number"] - 1]
            pieces = (line[start:end] for end in range(len(line) + 1) for start in range(end))
            hashed = (
                p for p in pieces if hashlib.sha1(p.encode()).hexdigest() == hit["hashed_secret"]
            )
            found.append((name, next(hashed, line)))
    return found


def score(name: str, rows: list[dict[str, Any]], texts: list[str]) -> None:
    removed, kept = [], []
    for row, text in zip(rows, texts, strict=True):
        for secret in row["secrets"]:
            starts = range(max(len(secret) - LEAKING_RUN, 0) + 1)
            removed.append(not any(secret[at : at + LEAKING_RUN] in text for at in starts))
        kept += [wanted in text for wanted in row["keep"]]
    print(f"{name:28}removed {sum(removed)} of {len(removed)}, kept {sum(kept)} of {len(kept)}")


def compare(path: Path) -> None:
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    score("oncebitten", rows, ["\n".join(DEFAULT.call(r["command"], r["output"])) for r in rows])
    files = {f"{n}.txt": f"{row['command']}\n{row['output']}" for n, row in enumerate(rows)}
    if not shutil.which("detect-secrets"):
        sys.exit("detect-secrets is not on PATH. Install it to compare with it.")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        found = detect_secrets(Path(folder))
    for file, secret in sorted(found, key=lambda hit: -len(hit[1])):
        files[file] = files[file].replace(secret, "[REDACTED]")
    score("detect-secrets", rows, list(files.values()))


if __name__ == "__main__":
    if sys.argv[1:]:
        compare(Path(sys.argv[1]))
    else:
        sys.exit(not time_hostile_text())
