"""The hook's launcher, and the events that a client sends it."""

import json
import os
import subprocess
import time
from pathlib import Path

import yaml

from tests.support.command import TIMEOUT_S

NO_YAML = "Traceback (most recent call last):\nModuleNotFoundError: No module named 'yaml'"


class Hook:
    """The launcher, run as a client runs it."""

    def __init__(self, program, home):
        self.program = program
        self.store = home / ".oncebitten"
        self.project = home / "app"
        self.project.mkdir()
        self.environment = {"HOME": str(home), "ONCEBITTEN_HOME": str(self.store)}

    def start(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [self.program, *words], env=self.environment, cwd=self.project, **pipes | options
        )

    def __call__(self, event, *words, **options):
        """Its stdout and stderr. The status must be 0."""
        process = self.start(*(words or ["claude-code"]), **options)
        data = event if isinstance(event, bytes) else json.dumps(event).encode()
        stdout, stderr = process.communicate(data, timeout=TIMEOUT_S)
        assert process.returncode == 0
        return stdout.decode(), stderr.decode()

    def event(self, name, **fields):
        return {"hook_event_name": name, "session_id": "now", "cwd": str(self.project)} | fields

    def failure(self, command="python app.py", output=NO_YAML, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.event("PostToolUseFailure", **call, error=f"Exit code 1\n{output}", **fields)

    def success(self, command, output, **fields):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.event("PostToolUse", **call, tool_response={"stdout": output}, **fields)

    def prompt(self, text, **fields):
        return self.event("UserPromptSubmit", prompt=text, **fields)

    def hint(self, event, *words):
        """What reaches the model, be it a hint or a briefing."""
        stdout, stderr = self(event, *words)
        assert not stderr
        return json.loads(stdout)["hookSpecificOutput"]["additionalContext"] if stdout else None

    def captures(self):
        """The front matter of each capture file, with its text under "text"."""
        texts = [file.read_text() for file in sorted(self.store.glob("learnings/learning-*.md"))]
        return [yaml.safe_load(text.split("\n---\n")[0]) | {"text": text} for text in texts]

    def configure(self, text):
        self.store.mkdir(exist_ok=True)
        (self.store / "config.toml").write_text(text)

    def processes(self):
        """Those that any run of this hook started, and that are still alive."""
        if not os.path.isdir("/proc"):
            listed = subprocess.check_output(["ps", "axeww"], text=True, errors="replace")
            ours = (row for row in listed.splitlines() if f"_HOME={self.store} " in f"{row} ")
            return [row.split()[0] for row in ours]
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            try:
                if os.fsencode(f"ONCEBITTEN_HOME={self.store}\0") in environ.read_bytes():
                    found.append(environ.parent.name)
            except OSError:
                continue
        return found

    def wait_until_idle(self):
        deadline = time.monotonic() + TIMEOUT_S
        while self.processes() or list(self.store.glob("due/*")):
            assert time.monotonic() < deadline
            time.sleep(0.05)
