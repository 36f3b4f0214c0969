"""Run every check, and make the result safe to paste."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from oncebitten import config
from oncebitten.core import durable_files
from oncebitten.core.errors import OncebittenError
from oncebitten.core.files import home_folder
from oncebitten.core.project import identify
from oncebitten.core.settings import Settings
from oncebitten.core.text import clean
from oncebitten.curation.recover import Rebuilt
from oncebitten.install import store_checks
from oncebitten.install.client_checks import check_clients
from oncebitten.install.finding import Finding
from oncebitten.install.store_checks import check_database, check_fleet
from oncebitten.install.targets import places_here
from oncebitten.redact import Redactor


@dataclass(frozen=True, slots=True)
class Report:
    findings: list[Finding]
    last_capture_at: float | None
    last_learned_at: float | None
    rebuilt: Rebuilt | None

    @property
    def faults(self) -> int:
        return sum(finding.status == "fault" for finding in self.findings)


def examine(now: float) -> Report:
    home = home_folder()
    settings, config_findings = _check_config(home)
    capture_folders = [folder for folder in (settings.global_dir, settings.project_dir) if folder]
    folders = list(map(store_checks.check_folder, dict.fromkeys([home, *capture_folders])))
    database = check_database(home, now)
    learner, last_learned_at = store_checks.check_learner(home)
    if database.is_usable:
        durable_files.drop_abandoned_drafts(home, capture_folders)
    findings = [
        *check_clients(places_here(), home),
        *config_findings,
        *([finding for finding in folders if finding.status != "ok"] or folders[:1]),
        store_checks.check_snapshot(home, now, can_rebuild=database.is_usable),
        *database.findings,
        learner,
        *store_checks.check_backlog(home, now),
        *check_fleet(home, now, can_read=database.is_usable),
    ]
    redactor = Redactor(settings.custom_patterns)
    return Report(
        [
            replace(one, message=_safe(one.message, redactor), advice=_safe(one.advice, redactor))
            for one in findings
        ],
        store_checks.last_capture_at(capture_folders),
        last_learned_at,
        database.rebuilt
        and replace(database.rebuilt, old_file=_safe(database.rebuilt.old_file, redactor)),
    )


def _check_config(home: str) -> tuple[Settings, list[Finding]]:
    try:
        settings = config.load(identify(os.getcwd()).root, home)
    except OncebittenError as error:
        defaults = Settings(global_dir=os.path.join(home, "learnings"))
        return defaults, [Finding.of_error("config", error)]
    findings = [Finding("config", "warning", warning) for warning in settings.warnings]
    if not settings.enabled:
        advice = "Remove `enabled` from [learnings] in config.toml to turn it on."
        findings.append(Finding("config", "warning", "Capture is turned off here.", advice))
    return settings, findings or [Finding("config", "ok", "It has no mistake.")]


def _safe(text: str, redactor: Redactor) -> str:
    """Redact secrets, and the home folder, which holds the user's name."""
    user_home = re.compile(rf"(?<![\w/]){re.escape(str(Path.home()))}(?![\w-])")
    text = text.replace(f" '{Path.home()}/", " ~/'")  # a shell expands no ~ inside quotes
    return redactor.text(clean(user_home.sub("~", text)))
