"""Capture files as a year of agents' work might leave them: many tools, names and lengths."""

from __future__ import annotations

import random
import time
from pathlib import Path

from oncebitten.core.capture import Capture
from oncebitten.core.project import Project
from oncebitten.store.captures import writer as capture_writer

#: In the output of about one capture in five thousand.
RARE_WORD = "quetzalcoatl"
_YEAR_S = 365 * 86400
_PER_SESSION = 8
_WORDS = """
    account address audit basket billing cache cart catalog checkout client config coupon customer
    delivery discount event export feed gateway handler image index invoice item ledger loader
    login mailer metric order parser payment price profile queue refund render report router
    schema search session shipping stock storage sync tax token upload user worker"""
#: Each command, and what it ends in. A and B are names, N is a number.
_FAILURES = (
    ("python -m {a}.{b}", "ModuleNotFoundError: No module named '{a}_{b}'"),
    ("python scripts/{a}.py --{b}", "KeyError: '{b}_id'"),
    ("python manage.py {a}", "FileNotFoundError: [Errno 2] No such file or directory: '{b}.csv'"),
    ("pytest tests/test_{a}.py -x", "FAILED tests/test_{a}.py::test_{b} - assert {n} == 0"),
    ("npm run build", "src/{a}.ts({n},7): error TS2304: Cannot find name '{b}'."),
    ("node {a}.js", "Error: Cannot find module './{b}'"),
    ("npm install @shop/{a}", "npm error code ERESOLVE\nnpm error unable to resolve {b}@{n}"),
    ("cargo build -p {a}", "error[E0425]: cannot find value `{b}` in this scope"),
    ("go test ./{a}/...", "./{a}/{b}.go:{n}:2: undefined: New{b}"),
    ("git push origin {a}-{b}", "error: failed to push some refs to 'example.com:shop/app.git'"),
    ("git commit -m 'Mend {a}'", "pre-commit: can't find hook {b}; 100% of checks skipped"),
    ("{a}ctl {b}", "bash: {a}ctl: command not found"),
    ("cat /srv/{a}/{b}.log", "cat: /srv/{a}/{b}.log: Permission denied"),
    ("curl -f localhost:{n}/{a}", "curl: (7) Failed to connect to localhost: Connection refused"),
    ("docker compose up {a}", "Error response from daemon: port is already allocated"),
    ("make {a}", "make: *** No rule to make target '{b}'.  Stop."),
    ("psql -f {a}.sql", 'ОШИБКА:  отношение "{b}" не существует'),
)
_NOISE = (
    '  File "/src/app/{a}/{b}.py", line {n}, in {b}_{a}',
    "    at {a}.{b} (/src/app/lib/{a}.js:{n}:12)",
    "   Compiling {a}-{b} v0.{n}.0",
    "[info] loading {a} {b} from the module cache ({n} ms)",
    "warning: {a}.{b} is deprecated and will not be found in a later release",
    "tests/test_{a}.py::test_{b} PASSED [{n}]",
)


def write_captures(folder: Path, project: Project, count: int, seed: int = 1) -> None:
    chance, now = random.Random(seed), time.time()
    words = _WORDS.split()
    weights = [1 / rank for rank in range(1, len(words) + 1)]

    def filled(*templates: str) -> list[str]:
        a, b = chance.choices(words, weights, k=2)
        return [one.format(a=a, b=b, n=chance.randrange(1, 900)) for one in templates]

    for number in range(count):
        command, error = filled(*chance.choice(_FAILURES))
        length = min(int(chance.expovariate(1 / 7)), 60)
        lines = [filled(chance.choice(_NOISE))[0] for _ in range(length)]
        lines += [f"[info] {RARE_WORD} is ready"] * (number % 5000 == 7)
        capture = Capture(
            id=chance.randbytes(8).hex(),
            captured_at=now - _YEAR_S * (count - number - 1) / count,
            command=command,
            full_chain=command,
            error="\n".join([*lines, error]),
            exit_code=1,
            project=project.key,
            project_name=project.name,
            project_root=project.root,
            working_dir=project.root,
            client="claude-code",
            session_id=f"session-{seed}-{number // _PER_SESSION}",
            call_id=f"call-{seed}-{number}",
            suggestion="Run `make setup` first." if number % 5 == 0 else "",
        )
        capture_writer.write(str(folder), capture)
