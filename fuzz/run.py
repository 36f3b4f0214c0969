"""Fuzz one function of targets.py. What follows its name goes to libFuzzer.

    uv run --with atheris python fuzz/run.py diagnosis -max_total_time=120

Each run starts from a few samples, in a temporary folder. An input that fails is written to
the working directory as crash-*; give that file in place of the options to run it again.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

import atheris

OUTPUTS = Path(__file__).parent.parent / "tests/diagnose/snapshots/outputs.txt"
COMMANDS = (
    "cd web && TOKEN=abcdefgh npm test 2>&1 | tail -5; echo done",
    "set -e; for f in $(ls); do (sudo cat \"$f\" || true) <<'E'; done",
    "curl -u ann:hunter22 -H 'Authorization: Bearer abcdefgh' https://a:b@host/?key=`k` &",
    "if [[ -f a ]]; then gh api a/b/c --password ${X:-$'y'}; fi; case a in a) f() { :; };; esac",
)
FRONT_MATTER = (
    "format: 1\nid: a\ncommand: make\nexit_code: 2\nfailed_at: 1\nmasked: no\ntags: [a, {b: c}]\n"
    'captured_at: 2026-01-02T03:04:05+01:00\ncorrection: |\n  a\nfull_chain: "a\\u00e9"\n---\n'
    "## Error Output\n```\nerror: a\n```\n"
)


def seeds(target: str) -> list[str]:
    if target == "capture":
        return [FRONT_MATTER]
    if target != "diagnosis":
        return list(COMMANDS)
    sections = OUTPUTS.read_text(encoding="utf-8").split("\n@@ ")[1:]
    outputs = (section.partition("\n")[2] for section in sections)
    return [f"{COMMANDS[n % len(COMMANDS)]}\n{output[:300]}" for n, output in enumerate(outputs)]


def main() -> None:
    _, name, *options = sys.argv
    with atheris.instrument_imports(include=["oncebitten", "targets"]):
        import targets

        # The rules are imported on first use, which must be here for them to be instrumented.
        for seed in seeds(name):
            getattr(targets, name)(seed)
    target = getattr(targets, name)
    if all(option.startswith("-") for option in options):
        corpus = tempfile.mkdtemp(prefix="oncebitten-fuzz-")
        for number, seed in enumerate(seeds(name)):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        options.append(corpus)
    atheris.Setup(
        [sys.argv[0], "-timeout=5", "-max_len=400", *options],
        lambda data: target(data.decode(errors="surrogateescape")),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
