"""The configuration and the terms that hold in one project."""

from __future__ import annotations

from oncebitten.core.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Settings:
    """Only plain values, so that it can be cached for the hook."""

    def __init__(
        self,
        *,
        global_dir: str,
        project_dir: str = "",
        enabled: bool = True,
        ignore_pattern: str = "",
        custom_patterns: tuple[str, ...] = (),
        keep_env: tuple[str, ...] = (),
        keep_harmless_values: bool = True,
        terms: tuple[tuple[str, tuple[str, ...]], ...] = (),
        rules: tuple[dict[str, str], ...] = (),
        lessons: tuple[dict[str, Any], ...] = (),
        waiting: int = 0,
        approved_only: bool = False,
        warnings: tuple[str, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> None:
        #: The folders of captures. `project_dir` is empty where the project has none.
        self.global_dir = global_dir
        self.project_dir = project_dir
        self.enabled = enabled
        #: The globs of commands to ignore, as one regular expression.
        self.ignore_pattern = ignore_pattern
        self.custom_patterns = custom_patterns
        self.keep_env = keep_env
        self.keep_harmless_values = keep_harmless_values
        #: The user's own terms, each with its synonyms, the project's first.
        self.terms = terms
        #: The trusted files of `.oncebitten/lessons`, and how many others wait for `trust`.
        self.rules = rules
        self.lessons = lessons
        self.waiting = waiting
        #: Agents get only what a person approved, wrote or committed.
        self.approved_only = approved_only
        #: What was set aside and why, for a command to tell a person.
        self.warnings = warnings
        #: What the files give outside [learnings], by each key's whole name.
        self.options = options or {}

    def section(self, name: str) -> dict[str, Any]:
        """The keys that the files give in one section. Whoever reads it knows the defaults."""
        start = f"{name}."
        return {k.removeprefix(start): v for k, v in self.options.items() if k.startswith(start)}

    def ignores(self, command: str) -> bool:
        return bool(self.ignore_pattern and regex(self.ignore_pattern).match(command.strip()))
