"""People who each have a home and a clone of one repository."""

import os
import time
from contextlib import contextmanager

import pytest

from tests.support import stories
from tests.support.command import Command
from tests.support.git import git, repository
from tests.support.hook import Hook
from tests.support.transcripts import ClaudeCode

LESSONS = ".oncebitten/lessons"
PYTEST = "pytest -q", "bash: pytest: command not found"
RENDER = stories.FAILING, stories.ERROR


class Person:
    def __init__(self, name, remote, hook_program):
        self.home = remote.parent / "home" / name
        self.home.mkdir(parents=True)
        self.hook, self.root = Hook(hook_program, self.home), self.home / "shop"
        git(self.home, "clone", remote, self.root)
        self.hook.project, self.lessons = self.root, self.root / LESSONS
        self.folder, self._sessions = self.root, 0

    @contextmanager
    def at_work(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("HOME", str(self.home))
            patch.chdir(self.folder)
            yield Command()

    def __call__(self, *words, **options):
        with self.at_work() as run:
            return run(*words, **options)

    def json(self, *words):
        with self.at_work() as run:
            return run.json(*words)

    def git(self, *words):
        git(self.folder, *words)

    def commit(self):
        self.git("add", "--all")
        self.git("commit", "--message=Share")

    def push(self):
        self.commit()
        self.git("push", "origin", "HEAD")

    def learn(self, failure, *fixes, times=1, days_ago=1):
        """Sessions in which a command failed, and these then worked."""
        for _ in range(times):
            name = f"session-of-{self.home.name}-{self._sessions}"
            self._sessions += 1
            at = time.time() - days_ago * 86400 + self._sessions * 4000
            session = ClaudeCode(name, cwd=str(self.root), at=at).bash(*failure, 1)
            for fix in fixes:
                session.bash(fix, "done")
            stories.write_history(self.home / "history", session)
        self("learn", self.home / "history")

    def share(self, *ids):
        """Each file's change, by its name."""
        found = self.json("share", *ids, "--yes")["files"]
        return {os.path.basename(one["path"]): one["change"] for one in found}

    def files(self):
        return {path.name: path.read_text() for path in (self.folder / LESSONS).glob("*")}

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def hint(self, command, output):
        return self.json("explain", command, "--error", output)["hint"] or ""

    def briefing(self, task="Draw a logo"):
        return self.hook.hint(self.hook.prompt(task, **self._new_session())) or ""

    def stop(self, command):
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        return self.hook(self.hook.event("PreToolUse", **call, **self._new_session()))[0]

    def _new_session(self):
        return {"session_id": os.urandom(8).hex(), "cwd": str(self.folder)}


def team_of(folder, hook_program, *names):
    remote = folder / "shop.git"
    git(folder, "clone", "--bare", repository(folder / "start"), remote)
    return [Person(name, remote, hook_program) for name in names]
