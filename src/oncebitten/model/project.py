"""The body of code that a lesson belongs to."""

from __future__ import annotations


class Project:
    def __init__(self, key: str, name: str, root: str = "") -> None:
        #: "remote:host/owner/name", else "git:" and git's common directory, else "folder:" and a
        #: path. A project known only by a name that a person gave is "name:" and that name.
        self.key = key
        #: An alias, which two projects may share.
        self.name = name
        #: A checkout of it, if one is known.
        self.root = root

    @staticmethod
    def named(name: str) -> Project:
        return Project(f"name:{name}", name)

    def __repr__(self) -> str:
        return f"Project({self.key!r}, {self.name!r})"
