"""A repository whose sessions make lessons, and the files that they are published in."""

import json
import os

from oncebitten.browse.json_shapes import iso
from oncebitten.core.pattern import DAY_S
from tests.support import stories
from tests.support.command import Command
from tests.support.git import repository
from tests.support.projects import Checkout
from tests.support.transcripts import START

WIKI = "wiki/docs/learnings/patterns"
AGENTS = "wiki/docs/learnings/agents"


def as_of(day):
    return "--as-of", iso(START + day * DAY_S)


class Site(Checkout):
    def __init__(self, root, user_home, remote="https://example.com/team/shop.git"):
        super().__init__(repository(root, remote), user_home)
        self.run, self._sessions = Command(), 0

    def learn(self, times, story=stories.fixed, agent="builder", day=0, apart=0.05):
        """Sessions that are by default 72 minutes apart, so that they make no incident."""
        numbers = range(self._sessions, self._sessions + times)
        sessions = [story(round(day + n * apart, 4), str(self.root)) for n in numbers]
        self._sessions += times
        folder = stories.write_history(self.root.parent / f"history-{self.root.name}", *sessions)
        os.environ["ONCEBITTEN_AGENT"] = agent
        try:
            self.run("learn", folder, *as_of(day + 1))
        finally:
            del os.environ["ONCEBITTEN_AGENT"]
        return self

    def validate(self):
        """0.4 * 10/10 + 0.2 * 1 + 0.2 * 1/5 + 0.2 * 10/10 = 0.84, on day 1."""
        return self.learn(10)

    def cycle(self, *words, day=1):
        return json.loads(self.run("synthesize", *words, "--json", *as_of(day)).stdout)

    def pattern(self):
        (pattern,) = self.run.json("patterns", "--project", self.root, *as_of(1))
        return pattern

    def page(self):
        return self.root / WIKI / f"{self.pattern()['fingerprint'][7:19]}.md"

    def files(self):
        """Each Markdown file's content, by its path from the root."""
        found = (path for path in self.root.rglob("*.md") if ".oncebitten" not in path.parts)
        return {str(path.relative_to(self.root)): path.read_bytes() for path in found}
