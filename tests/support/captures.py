"""Captures as the hook makes them, and the hints that it then gives."""

import os
from pathlib import Path

from oncebitten import config
from oncebitten.browse.explain import explain
from oncebitten.config.origin import Origin
from oncebitten.core.files import home_folder
from oncebitten.core.project import identify
from oncebitten.core.step import Step
from oncebitten.ingest.captures.live import capture_failure, find_hint
from tests.support.stories import ERROR, FAILING, NOW


def _origin(cwd: object, client: str = "", session_id: str = "") -> Origin:
    project, home = identify(str(cwd or os.getcwd())), home_folder()
    return Origin(project, config.load(project.root, home), home, client, session_id)


def capture_step(step: Step, client: str = "", session_id: str = "", at: float = NOW) -> list[Path]:
    found = capture_failure(step, _origin(step.cwd, client, session_id), at)
    return [Path(captured.path) for captured in found]


def capture(
    command: str = FAILING,
    output: str = ERROR,
    *,
    cwd: object = "",
    client: str = "",
    session_id: str = "",
    call_id: str = "",
    at: float = NOW,
) -> Path:
    step = Step(command=command, output=output, status="error", exit_code=1, call_id=call_id)
    step.cwd = str(cwd or os.getcwd())
    (path,) = capture_step(step, client, session_id, at)
    return path


def hint(command: str = FAILING, output: str = ERROR, cwd: object = "") -> str:
    """From the snapshot alone. Empty if there is none."""
    origin = _origin(cwd)
    step = Step(command=command, output=output, status="error", exit_code=1)
    found = find_hint(explain(step, origin), origin, "", NOW)
    return found.text if found else ""


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def files_holding(folder: Path, text: str) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def terraphim_file(
    folder: Path, command: str, output: str = ERROR, *, chain: str = "", correction: str = ""
) -> Path:
    name = f"{len(list(folder.glob('*.md'))):032x}-1771165822000"
    front = [f"id: {name}", f"command: {command}", "exit_code: 127", "source: Project"]
    front += ["captured_at: 2026-02-15T14:30:22.123456789+00:00", "working_dir: /src/theirs"]
    body = ["## Command", f"`{command}`"]
    if chain:
        front.append(f"failing_subcommand: {command}")
        body += ["### Full Chain", f"`{chain}`"]
    body += ["## Error Output", f"```\n{output}\n```"]
    if correction:
        front.append(f"correction: {correction}")
        body += ["## Suggested Correction", f"`{correction}`"]
    head = "\n".join(["---", *front, "tags:", "  - learning", "  - exit-127", "---"])
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"learning-{name}.md"
    path.write_text("\n\n".join([head, *body, ""]))
    return path
