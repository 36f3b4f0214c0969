"""A checkout that changes from day to day, and the lessons that are learned in it."""

import shutil
from datetime import UTC, datetime

from oncebitten.core.pattern import DAY_S
from tests.support import stories
from tests.support.git import git
from tests.support.transcripts import START


def iso(day):
    return datetime.fromtimestamp(START + day * DAY_S, UTC).isoformat()


def lines(count, word="line", start=0):
    return "".join(f"{word}_{number} = {number}\n" for number in range(start, start + count))


class Evolving:
    """Days count from `START`."""

    def __init__(self, folder, oncebitten, monkeypatch):
        self.root, self._history = folder / "app", folder / "history"
        self._oncebitten, self._monkeypatch = oncebitten, monkeypatch
        self.write({"README.md": "An app.\n"})

    def write(self, files):
        """None deletes."""
        for name, text in files.items():
            path = self.root / name
            if text is None:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text)

    def git(self, day, *words):
        for role in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{role}_DATE", iso(day))
        git(self.root, *words)

    def commit(self, day, files):
        if not (self.root / ".git").exists():
            git(self.root, "init", "--initial-branch=main")
        self.write(files)
        self.git(day, "add", "--all")
        self.git(day, "commit", "--allow-empty", "--message=Change")

    def learn(self, day, failing, error, fix=None, cwd=None):
        session = stories.session(day, str(cwd or self.root)).bash(failing, error, 1)
        stories.write_history(self._history, session.bash(fix, "done") if fix else session)
        self._oncebitten("learn", self._history, "--as-of", iso(day + 0.01))

    def sweep(self, day, *more):
        return self._oncebitten.json("sweep", "--as-of", iso(day), *more)

    def pattern(self):
        (found,) = self._oncebitten.json("patterns", "--all")
        return found

    def reason(self, day):
        """Why the one pattern is stale after a sweep, if it is."""
        self.sweep(day)
        return self.pattern()["reason"]
