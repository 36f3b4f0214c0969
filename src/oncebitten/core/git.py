"""Ask git about a checkout, without running any program that the repository names."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable

from oncebitten.core.documents import UnreadableError

#: A repository's own config can name programs for git to run.
_NEUTRAL = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "protocol.allow=never")
#: With no protocol allowed, whatever the config says, a partial clone fetches nothing.
_ENVIRONMENT = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}

_TIMEOUT_S = 3


class Git:
    """Runs in one folder. Every method raises UnreadableError if git fails."""

    def __init__(self, folder: str, timeout_s: int = 60) -> None:
        self._folder, self._timeout_s = folder, timeout_s

    def run(self, *words: str, given: str = "", statuses: tuple[int, ...] = (0,)) -> bytes:
        options = [word for setting in _NEUTRAL for word in ("-c", setting)]
        environment = {name: v for name, v in os.environ.items() if not name.startswith("GIT_")}
        try:
            done = subprocess.run(
                ["git", "-C", self._folder, *options, *words],
                input=given.encode(errors="surrogateescape"),
                capture_output=True,
                timeout=self._timeout_s,
                env=environment | _ENVIRONMENT,
            )
        except subprocess.TimeoutExpired:
            raise UnreadableError(f"git gave no answer in {self._timeout_s} seconds") from None
        except OSError as error:
            raise UnreadableError(f"git can't be run ({error.strerror})") from None
        if done.returncode not in statuses:
            raise UnreadableError(f"`git {words[0]}` fails there; `git status` may say why")
        return done.stdout

    def names(self, *words: str, given: str = "", statuses: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*words, given=given, statuses=statuses)).split("\0")[:-1]

    def ignored_among(self, paths: Iterable[str]) -> set[str]:
        """As a file or as a folder. The paths need not exist."""
        # check-ignore takes no literal pathspecs, but "./" leaves a colon no meaning.
        asked = "".join(f"./{path}\0./{path}/\0" for path in paths)
        words = ("check-ignore", "--no-index", "--stdin", "-z")
        found = self.names(*words, given=asked, statuses=(0, 1)) if asked else []
        return {path[2:].rstrip("/") for path in found}


# Ask git which files it tracks.


def tracked_among(root: str, names: Iterable[str]) -> set[str] | None:
    """Those of the relative paths that are tracked; None if git does not say.

    What lies under a tracked link or in a submodule counts as tracked. Letter case is ignored,
    since a file system may ignore it.
    """
    parts_of = {name: name.casefold().split("/") for name in names}
    tops = sorted({f":(icase,literal){name.partition('/')[0]}" for name in parts_of})
    try:
        listing = Git(root, _TIMEOUT_S).names("ls-files", "-z", "--", *tops)
    except UnreadableError:
        return None
    entries = set(map(str.casefold, listing))
    return {
        name
        for name, parts in parts_of.items()
        if any("/".join(parts[: depth + 1]) in entries for depth in range(len(parts)))
    }
