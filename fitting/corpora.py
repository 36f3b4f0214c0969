"""The labelled data that the models are fitted on: histories, and made-up stories."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oncebitten.clients import transcripts
from oncebitten.core.session import Session
from oncebitten.core.step import Step
from oncebitten.diagnose.verdict import has_failed
from oncebitten.fixes.actions import Action
from oncebitten.fixes.learned_noise import take_out_noise
from oncebitten.ingest.transcripts.reader import find_files
from oncebitten.redact import DEFAULT

Row = dict[str, Any]
_STORY_ROOT = "/home/dev/shop"
_STORY_FOLDS = 3


@dataclass
class Run:
    """One session, as it was read."""

    file: str
    session: Session
    actions: list[Action]


@dataclass
class History:
    """Sessions that share one memory, oldest first."""

    name: str
    corpus: str
    #: It is left out of the fitting together with the others of its group.
    group: str
    runs: list[Run]
    is_made_up: bool = False
    #: By file's name and call id.
    labels: dict[tuple[str, str], Row] = field(default_factory=dict)
    verdicts: dict[tuple[str, str], Row] = field(default_factory=dict)
    #: What states the right fix, by call id, for the failures that a later one repeats too.
    accepts: dict[str, list[str]] = field(default_factory=dict)


def states_fix(text: str, accept: list[str]) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for pattern in accept)


def histories(labels: Path, sessions: Path, verdicts: Path, sealed: list[str]) -> Iterator[History]:
    rows, judged = rows_in(labels / "repeats.jsonl"), rows_in(verdicts)
    for folder in sorted(one for one in sessions.iterdir() if one.name not in sealed):
        runs = [run for file in find_files([folder]) for run in _runs(file)]
        runs.sort(key=lambda run: (_first_call_at(run), len(run.actions)))
        history = History(folder.name, labels.name, folder.name, runs)
        for found, table in ((rows, history.labels), (judged, history.verdicts)):
            for row in found:
                if row["file"].startswith(f"{folder.name}/"):
                    table[Path(row["file"]).name, row["call_id"]] = row
        for row in history.labels.values():
            earlier = [one["call_id"] for one in row.get("earlier", ()) if "call_id" in one]
            for call_id in (row["call_id"], *earlier) if row.get("accept") else ():
                history.accepts[call_id] = row["accept"]
        yield history


def stories(corpus: str, given: list[Row]) -> Iterator[History]:
    for number, story in enumerate(given):
        sessions = [*story["earlier"], [story["now"]]]
        runs = [_story_run(day, calls) for day, calls in enumerate(sessions)]
        history = History(
            story["name"], corpus, f"{corpus} {number % _STORY_FOLDS}", runs, is_made_up=True
        )
        last, accept = runs[-1], story.get("accept", [])
        label = {"serve": story["expect"] == "hint", "accept": accept, "lesson": story["name"]}
        history.labels[last.file, last.actions[0].step.call_id] = label
        for run in runs[:1] if len(runs) == 2 and accept else ():
            history.accepts[run.actions[0].step.call_id] = accept
        yield history


def rows_in(file: Path) -> list[Row]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").split("\n") if line]


def _runs(file: Path) -> Iterator[Run]:
    actions = []
    for item in transcripts.read(file, "", with_contents=True, has_failed=has_failed):
        if isinstance(item, Step):
            actions.append(Action(item, DEFAULT))
        elif isinstance(item, Session):
            take_out_noise(actions, DEFAULT)
            yield Run(file.name, item, actions)
            actions = []


def _first_call_at(run: Run) -> float:
    return (run.actions[0].step.at if run.actions else None) or run.session.started_at or 0


def _story_run(day: int, calls: list[Row]) -> Run:
    actions = [
        Action(
            Step(
                call_id=f"{day}.{number}",
                at=86400.0 * (day + 1) + number,
                command=call["command"],
                output=call["output"],
                status="error" if call["exit_code"] else "ok",
                exit_code=call["exit_code"],
                cwd=_STORY_ROOT,
            ),
            DEFAULT,
        )
        for number, call in enumerate(calls)
    ]
    return Run(str(day), Session("claude-code", str(day), cwd=_STORY_ROOT), actions)
