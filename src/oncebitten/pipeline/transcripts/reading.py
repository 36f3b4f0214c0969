"""Find transcripts, and turn each into analysed sessions."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from oncebitten import config
from oncebitten.clients import transcripts
from oncebitten.diagnose.redact import DEFAULT, Redactor
from oncebitten.errors import InputError
from oncebitten.learn.actions import Action
from oncebitten.learn.analysis import Analysis, analyse
from oncebitten.learn.repeats import MarkedAction
from oncebitten.model.project import Project
from oncebitten.model.session import Skipped
from oncebitten.model.step import Step
from oncebitten.model.thresholds import Thresholds
from oncebitten.pipeline.identifying import project_at
from oncebitten.store.home import home_folder
from oncebitten.text.clean import clean


@dataclass(frozen=True, slots=True)
class ReadSession:
    path: str
    project: Project
    analysis: Analysis


def history_folders() -> list[Path]:
    """Where the clients keep their history, whether or not it is there."""
    by_client = transcripts.history_folders(Path.home(), os.environ)
    return [folder for folders in by_client.values() for folder in folders]


def find_files(paths: Sequence[Path]) -> list[Path]:
    """The candidate files under the paths, or in the clients' own folders if none is given."""
    for path in paths:
        if not os.path.exists(path):
            raise InputError(
                f"{path} does not exist.\n"
                "Nothing was read. Give a transcript or a folder of them, or give no path to "
                "have each client's history found."
            )
    roots = paths or [folder for folder in history_folders() if os.path.exists(folder)]
    return list(transcripts.find([Path(os.path.abspath(root)) for root in roots]))


def age_key(file: Path) -> tuple[float, int]:
    """By first call, then by size: a resumed session repeats the calls of a shorter one."""
    return transcripts.first_call_at(file) or 0, size_of(file)


def size_of(file: Path) -> int:
    try:
        return file.stat().st_size
    except OSError:
        return 0


def read_sessions(
    file: Path, now: float, only_session: str = "", target_root: str = ""
) -> Iterator[ReadSession | Skipped]:
    """The sessions of a file, each under its own project's configuration.

    `only_session` spares reading the rest of a database that holds many. `target_root` is
    the project to which a person has assigned them, whose redaction patterns hold too.
    """
    actions: list[Action] = []
    rules: _Rules | None = None
    for item in transcripts.read(file, only_session, with_contents=True):
        if isinstance(item, Skipped):
            yield Skipped(clean(item.path), item.reason)
            continue
        rules = rules or _Rules(item.cwd, target_root)
        if isinstance(item, Step):
            actions += rules.action_of(item)
            continue
        if rules.refusal:
            yield Skipped(clean(str(file)), rules.refusal)
        else:
            thresholds = Thresholds.of(rules.settings)
            analysis = analyse(item, actions, rules.redactor, _modified_at(file, now), thresholds)
            project = project_at(analysis.session.cwd, item.remote)
            yield ReadSession(rules.redactor.text(str(file)), project, analysis)
        actions, rules = [], None


class _Rules:
    """The configuration of the project in which a session began."""

    def __init__(self, cwd: str, target_root: str) -> None:
        self.refusal, self.redactor = "", DEFAULT
        try:
            root = project_at(cwd).root
            self.settings = config.load_at(cwd, root, home_folder(), also=target_root)
        except InputError as error:
            self.refusal = str(error).partition("\n")[0]
            return
        if not self.settings.enabled:
            self.refusal = "capture is turned off in its project"
        else:
            self.redactor = Redactor.of(self.settings)

    def action_of(self, step: Step) -> list[Action]:
        if self.refusal:
            return []
        action = MarkedAction(step, self.redactor)
        action.ignore_if(self.settings.ignores)
        return [action]


def _modified_at(file: Path, now: float) -> float:
    try:
        return min(now, file.stat().st_mtime)
    except OSError:
        return now
