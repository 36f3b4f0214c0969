"""Follow a page as its reader would, and hold the output that it shows against the real one.

The page's `console` blocks are run in order in one bash, which starts in `~/shop` of the home of
examples/practice.py. `sh` blocks are for what can't be run here, and are not.

- A command starts with `$ `. It goes on after a `\\`, and to the end of a here-document.
- It must exit with 0, unless it ends in a comment such as `# exits 3`. Its stdin is empty.
- The lines below it are its stdout and stderr. `…` stands for any text, and alone on a line for
  any lines. Spacing, dates, ages and ids that no command names may differ.
- With UPDATE_GUIDES=1, which `make docs` sets, output that differs is rewritten. Around a lone
  `…`, as many lines stay as were there.
"""

import contextlib
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from examples import practice

SHOWN_HOME = "/home/me"
_TIMEOUT_S = 300
_CONSOLE = re.compile(r"(?ms)^```console\n(.*?)^```$")
_STEP = re.compile(
    r"(?m)^\$ (?P<command>(?:.*\\\n)*(?:.*<<'(?P<end>\w+)'.*\n(?:.*\n)*?(?P=end)|.*))\n"
    r"(?P<shown>(?:(?!\$ ).*\n)*)"
)
_ENDED = re.compile(r"\n\x1e(\d+)\n")
_PASSING = re.compile(
    r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::[\d.]+Z?)?)?|\d{8}T\d{6}Z|\d+ (?:minute|hour|day)s? ago"
    r"|oncebitten \S+, Python .*?, \w+"
)
_ID = re.compile(r"\b[0-9a-f]{6,}\b")


def follow(page: Path, home: Path, stand_ins: Mapping[str, str] | None = None) -> None:
    """`stand_ins` maps what the page says, such as a port, to what is used in its place."""
    stand_ins = {SHOWN_HOME: str(home.resolve()), **(stand_ins or {})}
    text = page.read_text("utf-8")
    steps = [
        step for block in _CONSOLE.finditer(text) for step in _STEP.finditer(text, *block.span(1))
    ]
    assert steps, f"{page.name} has no commands"
    commands = [step["command"] for step in steps]
    results = _run([_swap(one, stand_ins) for one in commands], home.resolve())
    as_shown = {real: shown for shown, real in stand_ins.items()}

    faults = []
    for step, (output, status) in reversed(list(zip(steps, results, strict=True))):
        output = _swap(output, as_shown)
        expected = re.search(r"# exits (\d+)$", step["command"])
        if status != int(expected[1] if expected else 0):
            faults.append(f"$ {step['command']}\nexited with {status}:\n{output}")
        elif matches(step["shown"], output, typed=" ".join(commands)):
            continue
        elif os.environ.get("UPDATE_GUIDES"):
            renewed = _cut_like(step["shown"], output)
            text = text[: step.start("shown")] + renewed + text[step.end("shown") :]
            page.write_text(text, "utf-8")
        else:
            faults.append(f"$ {step['command']}\nshows:\n{step['shown']}\nbut printed:\n{output}")
    assert not faults, f"{page.name}: `make docs` renews output.\n\n" + "\n".join(faults[::-1])


def matches(shown: str, output: str, typed: str = "") -> bool:
    def steady(text: str) -> str:
        text = _PASSING.sub("THEN", " ".join(text.split()))
        return _ID.sub(lambda found: found[0] if found[0] in typed else "ID", text)

    pattern = ".*".join(re.escape(part.strip()) for part in steady(shown).split("…"))
    return bool(re.fullmatch(pattern, steady(output)))


def _cut_like(shown: str, output: str) -> str:
    lines, before = [line.rstrip() for line in output.strip("\n").splitlines()], shown.splitlines()
    if before.count("…") == 1 and len(lines) > len(before):
        head = before.index("…")
        lines[head : len(lines) - (len(before) - head - 1)] = ["…"]
    return "".join(f"{line}\n" for line in lines)


def _swap(text: str, pairs: Mapping[str, str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(pairs, key=len, reverse=True)))
    return re.sub(longest_first, lambda found: pairs[found[0]], text)


def _run(commands: list[str], home: Path) -> list[tuple[str, int]]:
    """Each one's output and status. What they leave running is ended."""
    shop, script, log = practice.fill(home), home / ".guide.sh", home / ".guide.log"
    script.write_text("".join(f"{one}\nprintf '\\n\\036%d\\n' $?\n" for one in commands), "utf-8")
    with log.open("ab") as output:
        shell = subprocess.Popen(
            ["bash", script],
            cwd=shop,
            env=practice.environment(home),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        shell.wait(_TIMEOUT_S)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
        shell.wait()
    parts = _ENDED.split(log.read_text("utf-8"))
    assert len(parts) == 2 * len(commands) + 1, f"The shell ended early:\n{parts[-1]}"
    return list(zip(parts[:-1:2], map(int, parts[1::2]), strict=True))
