"""A project with config and term files, and the home that goes with it."""

from pathlib import Path

from oncebitten import config
from oncebitten.core.settings import Settings
from oncebitten.curation import init
from tests.support.git import git, repository

CONFIG = ".oncebitten/config.toml"
TERM = ".oncebitten/kg/bun install.md"
SYNONYMS = "synonyms:: npm install\n"
BUN = ("bun install", ("npm install",))


class Checkout:
    def __init__(self, root: Path, user_home: Path) -> None:
        self.root, self.home = root, user_home / ".oncebitten"
        root.mkdir(parents=True, exist_ok=True)

    def write(self, name: str | Path, content: str | bytes) -> Path:
        """A relative name is in the project."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def configure_globally(self, content: str | bytes) -> Path:
        return self.write(self.home / "config.toml", content)

    def commit(self) -> None:
        repository(self.root)

    def track(self, name: str) -> None:
        git(self.root, "add", "--force", name)

    def init(self) -> None:
        init.initialise(str(self.root))

    def trust(self) -> None:
        init.trust_only(str(self.root), init.trustable_files(str(self.root)))

    def load(self) -> Settings:
        return config.load(str(self.root), str(self.home))
