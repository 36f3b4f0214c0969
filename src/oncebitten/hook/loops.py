"""Tell an agent, once, that it is repeating a failing command with nothing changed. Light.

A file for each session lists its failures since the last change that the hook saw. Edits don't
reach the hook, so before it speaks it looks for them in the transcript and among the files.
"""

from __future__ import annotations

from oncebitten.hook import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oncebitten.config.origin import Origin
    from oncebitten.core.capture import Capture
    from oncebitten.core.step import Event, Step
    from oncebitten.diagnose.loops import Try

#: With the result's hash, enough to tell a session's commands apart. Too little to test a guess
#: at a password against.
_COMMAND_HASH_CHARS = 4
#: About a tenth of a second's work.
_MAX_FILES = 20_000
_GENERATED = (".git", ".oncebitten", ".venv", "build", "dist", "node_modules", "target", "venv")
_CACHES = ("cache", "__pycache__")


def note_other(event: Event) -> None:
    """For any event but a captured failure. A prompt or a change starts the count again."""
    if step := event.step:
        from oncebitten.diagnose.loops import is_change

        has_run = step.status != "cancelled" and (step.kind == "shell" or step.status == "ok")
        if not has_run or step.was_stopped or not is_change(step):
            return
    marks.remove(marks.TRIES, event.session_id)


def note_failure(event: Event, step: Step, capture: Capture, origin: Origin, now: float) -> str:
    """What to tell the model, if this failure makes a loop of which it has not been told."""
    from oncebitten.core.digest import short_id
    from oncebitten.diagnose import loops
    from oncebitten.store.session_records import add_once

    if not event.session_id or origin.settings.approved_only:
        return ""
    command = short_id(event.session_id, step.command.strip())[:_COMMAND_HASH_CHARS]
    result = short_id(capture.working_dir, str(step.exit_code), loops.essence(capture.error))
    this = loops.Try(command, result, now, step.call_id, loops.is_change(step, has_failed=True))
    tries = _add(event.session_id, this)
    run = loops.latest_run(tries)[-loops.TIMES :]
    if len(run) < loops.TIMES or loops.is_poll(step, capture.error):
        return ""
    failed = {one.call_id for one in tries if one.call_id}
    if _has_changed(event, step, run, failed):
        return ""
    if not add_once(origin.home, event.session_id, f"loop {command} {capture.fingerprint}", {}):
        return ""
    return (
        f"oncebitten: this command has now failed {loops.TIMES} times with the same output, and no "
        "change was seen in between. Running it again as it is will likely give the same result."
    )


def _add(session_id: str, this: Try) -> list[Try]:
    """Append it, and return the tries up to it. Damaged lines are skipped."""
    from oncebitten.core import json_text
    from oncebitten.core.text import MAX_NAME_CHARS
    from oncebitten.diagnose.loops import Try

    call_id = json_text.dumps(this.call_id[:MAX_NAME_CHARS])
    fields = f"{this.command} {this.result} {this.at} {this.is_change:d} {call_id}"
    earlier = marks.add(marks.TRIES, session_id, fields)
    tries = []
    for line in earlier.split("\n"):
        try:
            command, result, at, is_change, call_id = line.split(" ", 4)
            tries.append(
                Try(command, result, float(at), str(json_text.loads(call_id)), is_change == "1")
            )
        except ValueError:
            continue
    return [*tries, this]


def _has_changed(event: Event, step: Step, run: list[Try], failed: set[str]) -> bool:
    """Whether anything did since the run's first try, or there is no telling."""
    from oncebitten.diagnose.loops import is_change

    calls, is_whole = _calls_during(event, step, run)
    others = (one for one in calls if one.command != step.command and one.call_id not in failed)
    if any(map(is_change, others)):
        return True
    # A person or another agent may have edited too. What the command itself writes is newer than
    # the last try but one, and can be passed over if the agent's own edits are all known.
    is_edited = _is_file_changed(step.cwd, run[0].at, run[-2].at if is_whole else float("inf"))
    return not is_whole if is_edited is None else is_edited


def _calls_during(event: Event, step: Step, run: list[Try]) -> tuple[list[Step], bool]:
    """Those that the client has recorded from the first try on, and whether that is all of them."""
    calls = event.recent_calls() if event.recent_calls else []
    ids = [one.call_id for one in calls]
    if run[0].call_id and run[0].call_id in ids:
        return calls[ids.index(run[0].call_id) :], step.call_id in ids
    same = [at for at, one in enumerate(calls) if one.command == step.command][-len(run) :]
    # A record that lags has fewer of these tries, and so reaches back to what came before them.
    during = [one for one in calls[same[0] :] if (one.at or run[0].at) >= run[0].at] if same else []
    return during, len(same) == len(run) and not step.call_id


def _is_file_changed(cwd: str, since: float, until: float) -> bool | None:
    """Whether a file of the checkout was last changed in that time. None if there are too many."""
    import os

    top = cwd = os.path.abspath(cwd)
    while top != os.path.dirname(top) and not os.path.exists(os.path.join(top, ".git")):
        top = os.path.dirname(top)
    folders, count = [top if top != os.path.dirname(top) else cwd], 0
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    if (count := count + 1) > _MAX_FILES:
                        return None
                    if not entry.is_dir(follow_symlinks=False):
                        if since < entry.stat(follow_symlinks=False).st_ctime < until:
                            return True
                    elif entry.name not in _GENERATED and not entry.name.endswith(_CACHES):
                        folders.append(entry.path)
        except OSError:
            continue
    return False
