"""Code mode, in which the model writes JavaScript and the script calls the real tools.

Where Codex keeps no record of those calls, they are worked out from the script and what it printed.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

from oncebitten.clients.codex import events
from oncebitten.clients.codex.javascript import PLACEHOLDER, UNKNOWN, Print, Trace, trace, unescaped
from oncebitten.clients.records import FailureTest, decode
from oncebitten.clients.session_builder import Time
from oncebitten.clients.tool_calls import content_text, first_text
from oncebitten.core.step import Step

POLL = "write_stdin"
#: Stands in a command for a part that the script computed.
_GAP = "…"
_HEADER = re.compile(
    r"Script (?:(?P<state>completed|failed|terminated)|running with cell ID (?P<cell>\S{1,64}))\n"
    r"(?:Wall time:? (?P<seconds>\d{1,9}(?:\.\d{1,9})?) seconds\n)?(?:Output:\n?)?"
)
_ERROR = "Script error:\n"
_TRUNCATED = re.compile(
    r"(?:Warning: truncated output [^\n]{0,80}\n)?Total output lines: \d{1,12}\n\n"
)
#: How the result of `exec_command` begins, and that of `shell_command`.
_RESULT_START = r'(?:\{\s{0,8}"chunk_id"|Exit code: -?\d{1,10}\nWall time)'
_RESULT = re.compile(_RESULT_START)
_MAX_LABEL_CHARS = 200
_NUMBER_FIELD = re.compile(r'"(exit_code|session_id)": ?(-?\d{1,10})')
_OUTPUT_FIELD = re.compile(r'"output": ?"')
_NUMBER = r"(-?\d{1,10}|undefined|null|)"
_MAX_TEMPLATE_CHARS = 4000
_THROWN_BY_SCRIPT = re.compile(r"\w{0,20}Error\b")
#: How long Codex waits for a process before it returns what there is, and the limits of that.
_YIELD_MS, _MIN_YIELD_MS, _MIN_POLL_MS, _MAX_YIELD_MS = 10_000, 250, 5000, 30_000
#: A script's time is rounded to a tenth of a second.
_ROUNDING_S = 0.1


@dataclass(slots=True)
class Script:
    """An `exec` call, with all that it and the `wait` calls after it have returned."""

    call_id: str
    source: str
    cwd: str
    time: Time
    turn: int
    #: One for each `text()`, unless Codex has joined them in order to truncate them.
    printed: list[str] = field(default_factory=list)
    #: "completed", "failed" or "terminated" once it has ended.
    state: str = ""
    error: str = ""
    seconds: float | None = None
    #: The kinds of step that Codex itself recorded while it ran.
    itemised: set[str] = field(default_factory=set)
    #: The processes that were recorded to end meanwhile; "" for a command that had none.
    ended: set[str] = field(default_factory=set)

    def take(self, output: object) -> str:
        """Add a result. If the script is still running, return the id by which it is awaited."""
        blocks = [content_text(one) for one in _text_blocks(output)] or [""]
        header = _HEADER.match(blocks[0])
        if not header:
            self.state, self.error = "failed", "\n".join(blocks)
            return ""
        rest = blocks[0][header.end() :]
        blocks[:1] = [rest] if rest else []
        self.state = header["state"] or ""
        self.seconds = float(header["seconds"]) if header["seconds"] else None
        if self.state == "failed" and blocks:
            before, _, self.error = blocks.pop().rpartition(_ERROR)
            blocks += [before] if before else []
        self.printed += blocks
        return header["cell"] or ""


def _text_blocks(output: object) -> list[object]:
    blocks = output if isinstance(output, list) else [output]
    return [one for one in blocks if not isinstance(one, dict) or "text" in one]


@dataclass(slots=True)
class ScriptedCall:
    """A tool call of a script, and what is known of its result."""

    step: Step
    #: The process that it left running.
    process_id: str = ""
    #: Its process is known to have ended, though perhaps not how.
    has_ended: bool = False
    #: The script printed some of its result, or threw because of it.
    is_seen: bool = False
    has_output: bool = False
    has_thrown: bool = False


def calls_of(script: Script) -> list[ScriptedCall]:
    """In order. The script itself is one if it threw, or called no tool."""
    traced = trace(script.source)
    calls = [_start(one.tool, one.argument, script.cwd) for one in traced.calls]
    first, last = _read_prints(traced, script, calls)
    _merge_own_polls(traced, calls)
    own = None
    if script.state == "failed":
        own = _blame(script, calls[first:last])
    elif not calls:
        # Its status stays unknown, or it would pass for the fix of an earlier script that threw.
        own = ScriptedCall(events.start_call("exec", {"input": script.source}, script.cwd))
    made = []
    for index, (call, traced_call) in enumerate(zip(calls, traced.calls, strict=True)):
        has_returned = script.state == "completed" or index < first
        is_sure = not traced_call.is_optional and (has_returned or not script.error)
        if call.is_seen or (is_sure and (has_returned or index < last)):
            if has_returned and not call.has_thrown:
                _note_return(call, script, is_guarded=traced_call.is_guarded)
            made.append(call)
    return [*made, own] if own else made


def leading_call(calls: list[ScriptedCall], has_failed: FailureTest | None) -> ScriptedCall | None:
    """The one that goes by the script's own id: the first that failed, or else the first."""
    if len(calls) < 2:
        return next(iter(calls), None)
    has_failed = has_failed or (lambda step: step.status == "error")
    failed = [call for call in calls if call.has_thrown] or (
        call for call in calls if has_failed(call.step)
    )
    return next(iter(failed), calls[0])


def settle(step: Step, has_failed: FailureTest | None, *, has_output: bool) -> None:
    """Judge an ended command, whose exit code was not printed, by its output, as for `| tail`."""
    if step.status == "unknown" and has_output and has_failed and not has_failed(step):
        step.status = "ok"
    # What can't be quoted in full must not be advised.
    if step.status == "ok" and step.input.get("is_partial"):
        step.status = "unknown"


def _start(tool: str, argument: Any, cwd: str) -> ScriptedCall:
    given = argument if isinstance(argument, dict) else {"input": argument}
    arguments = {name: _without_placeholders(value) for name, value in given.items() if name}
    if arguments.get("workdir") != given.get("workdir"):
        del arguments["workdir"]
    step = events.start_call(tool, arguments, cwd)
    if step.kind == "shell" and (
        not step.command
        or any(arguments.get(name) != given.get(name) for name in ("cmd", "command"))
    ):
        step.command = "" if step.command == _GAP else step.command
        step.input["is_partial"] = True
    return ScriptedCall(step)


def _merge_own_polls(traced: Trace, calls: list[ScriptedCall]) -> None:
    """Add to a command what the same script then fetched with `write_stdin(r.session_id)`."""
    commands: dict[str, ScriptedCall] = {}
    for number, (call, made) in enumerate(zip(calls, traced.calls, strict=True)):
        given = made.argument if made.tool == POLL and isinstance(made.argument, dict) else {}
        source = PLACEHOLDER.fullmatch(first_text(given, "session_id"))
        command = commands[str(number)] = commands.get(source[1], call) if source else call
        if command is not call and call.is_seen and command.step.exit_code is None:
            output = command.step.output + call.step.output
            events.finish_process(command.step, output, call.step.exit_code)
            command.is_seen, command.has_output = True, command.has_output or call.has_output
            command.has_ended = call.has_ended
            command.process_id = "" if call.has_ended else call.process_id or command.process_id


def _without_placeholders(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_placeholders(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_without_placeholders, value))
    return PLACEHOLDER.sub(_GAP, value) if isinstance(value, str) else value


def _note_return(call: ScriptedCall, script: Script, *, is_guarded: bool) -> None:
    """What follows from the script having gone on after the call."""
    step = call.step
    if step.tool not in ("exec_command", POLL):
        # Any other tool throws when it fails.
        call.has_ended = True
        if step.status == "unknown" and not is_guarded:
            step.status = "ok"
    elif not (call.has_ended or call.process_id) and script.seconds is not None:
        wanted = step.input.get("yield_time_ms")
        least = _MIN_POLL_MS if step.tool == POLL and not step.input.get("chars") else _MIN_YIELD_MS
        default = _YIELD_MS if step.tool != POLL else least
        waited_ms = min(max(wanted if isinstance(wanted, int) else default, least), _MAX_YIELD_MS)
        call.has_ended = script.seconds + _ROUNDING_S < waited_ms / 1000


def _blame(script: Script, suspects: list[ScriptedCall]) -> ScriptedCall | None:
    """Give the error to the call that threw. If none did, return the script as a failed call."""
    error = script.error
    unseen = [call for call in suspects if not call.is_seen]
    guilty = [call for call in unseen if error.startswith(call.step.tool)]
    if not guilty and (_RESULT.match(error) or not _THROWN_BY_SCRIPT.match(error)):
        guilty = [call for call in unseen if call.step.kind == "shell"] or unseen[:1] * (
            len(unseen) == 1
        )
    own = None
    if not guilty:
        tool = next(
            (name for name in ("apply_patch", "exec_command") if error.startswith(name)), "exec"
        )
        source = script.source.replace("\\n", "\n") if tool == "apply_patch" else script.source
        own = ScriptedCall(events.start_call(tool, {"input": source}, script.cwd))
    call = own or guilty[0]
    # Where any of several may have thrown, diagnosis finds the failing part as it does in a chain.
    if call.step.kind == "shell" and len(guilty) > 1:
        call.step.command = "\n".join(one.step.command for one in guilty)
    elif len(guilty) > 1:
        call.step.paths = tuple(dict.fromkeys(path for one in guilty for path in one.step.paths))
    call.is_seen = call.has_output = call.has_thrown = call.has_ended = True
    events.finish_call(call.step, error)
    if call.step.status != "cancelled":
        call.step.status = "error"
    return own


# Match what a script printed with the templates of its `text()` calls.

#: A call's number, a field of its result or "" for the whole, and the value.
_Finding = tuple[int, str, Any]


def _read_prints(traced: Trace, script: Script, calls: list[ScriptedCall]) -> tuple[int, int]:
    """Give the calls their results, and return the range of those that may have been under way."""
    blocks, prints = list(script.printed), traced.prints
    was_joined = False
    for index, block in enumerate(blocks):
        if notice := _TRUNCATED.match(block):
            blocks[index], was_joined = block[notice.end() :], True
    needed = sum(not one.is_optional for one in prints)
    if was_joined and len(blocks) < needed:
        blocks, prints, needed = ["\n".join(blocks)], [_joined(prints)], 1
    unread: list[str] = []
    at, first, last = 0, 0, len(calls)
    for one in prints:
        needed -= not one.is_optional
        if one.is_optional and len(blocks) - at <= needed:
            continue
        if at == len(blocks):
            last = one.calls_before
            break
        findings = _match(one.value, blocks[at])
        if findings is None and one.is_optional:
            continue
        for number, name, value in findings or ():
            if number < len(calls):
                _note(calls[number], name, value)
        unread += [] if findings else [blocks[at]]
        at, first = at + 1, one.calls_before
    _read_in_order([*unread, *blocks[at:]], calls)
    return first, last


def _joined(prints: list[Print]) -> Print:
    values = [one.value for one in prints if not one.is_optional]
    text = "\n".join(value if isinstance(value, str) else UNKNOWN for value in values)
    return Print(text, False, prints[-1].calls_before)


def _read_in_order(blocks: list[str], calls: list[ScriptedCall]) -> None:
    """Results that no template explains go to the commands that have none, if there are as many."""
    results = [block for block in blocks if _RESULT.search(block, 0, _MAX_LABEL_CHARS)]
    waiting = [
        one
        for one in calls
        if not one.is_seen and (one.step.kind == "shell" or one.step.tool == POLL)
    ]
    if len(results) == len(waiting):
        for call, result in zip(waiting, results, strict=True):
            _note(call, "", result)


def _match(template: Any, printed: Any) -> list[_Finding] | None:
    """None if the template can't have given what was printed."""
    if isinstance(template, str):
        if whole := PLACEHOLDER.fullmatch(template):
            return [(int(whole[1]), whole[2], printed)] if whole[1] else []
        return _match_text(template, printed) if isinstance(printed, str) else None
    if not isinstance(template, list | dict):
        return []
    value = _json(printed) if isinstance(printed, str) else printed
    if isinstance(template, list) and isinstance(value, list):
        pairs = list(zip(template, value, strict=False))
    elif isinstance(template, dict) and isinstance(value, dict):
        pairs = [(part, value.get(name) if name else value) for name, part in template.items()]
    else:
        return None
    return [finding for pair in pairs for finding in _match(*pair) or ()]


def _json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _match_text(template: str, printed: str) -> list[_Finding] | None:
    """Each text of unknown length runs up to the first place where what follows it fits."""
    if len(template) > _MAX_TEMPLATE_CHARS:
        return None
    findings: list[_Finding] = []
    numbers: list[re.Match[str]] = []
    before: re.Match[str] | None = None
    pattern, is_blank, at, read = "", True, 0, 0
    for hole in (*PLACEHOLDER.finditer(template), None):
        literal = template[read : hole.start() if hole else None]
        pattern, is_blank = pattern + re.escape(literal), is_blank and not literal.strip()
        read = hole.end() if hole else read
        if hole and hole[2] in ("exit_code", "session_id"):
            pattern += _NUMBER
            numbers.append(hole)
            continue
        if not hole:
            pattern += r"\Z"
        elif is_blank and before and before[1]:
            if hole[1] and not hole[2]:
                pattern += f"(?={_RESULT_START})"
            elif before[2] or before[1] != hole[1]:
                return None  # nothing shows where one output ends
        expression = re.compile(pattern)
        found = expression.search(printed, at) if before else expression.match(printed)
        if not found:
            return None
        if before and before[1]:
            findings.append((int(before[1]), before[2], printed[at : found.start()]))
        findings += [(int(one[1]), one[2], found[n]) for n, one in enumerate(numbers, 1) if one[1]]
        before, numbers, pattern, is_blank, at = hole, [], "", True, found.end()
    return findings


def _note(call: ScriptedCall, name: str, value: Any) -> None:
    """Take one field of a call's result, or with no name the whole of it."""
    step, call.is_seen = call.step, True
    if name == "output":
        if isinstance(value, str):
            notice = _TRUNCATED.match(value)
            call.has_output = True
            events.finish_process(step, value[notice.end() if notice else 0 :], step.exit_code)
    elif name == "exit_code":
        events.finish_process(step, step.output, value)
        call.has_ended = step.exit_code is not None
    elif name == "session_id":
        call.process_id = str(value) if str(value).isdecimal() else ""
    elif step.kind == "shell" or step.tool == POLL:
        _note_process(call, value)
    else:
        fields = _json(value) if isinstance(value, str) and '"isError"' in value else value
        if isinstance(fields, dict) and fields.get("isError") is True:
            step.status, step.output = "error", content_text(fields.get("content"))
        elif isinstance(value, str) and step.kind == "edit" and "failed" in value[:80]:
            step.status, step.output = "error", value


def _note_process(call: ScriptedCall, result: Any) -> None:
    if isinstance(result, str):
        start = _RESULT.search(result, 0, _MAX_LABEL_CHARS)
        if result.startswith('"') and isinstance(text := _json(result), str):
            _note_process(call, text)
            return
        if start and start[0].startswith("Exit"):
            events.finish_call(call.step, result[start.start() :])
            call.has_output = call.has_ended = True
            return
        text = result[start.start() :] if start else result
        fields = decode(text, dict[str, Any]) if text.startswith("{") else None
        result = fields or (_damaged_fields(text) if start else {"output": text})
    if isinstance(result, dict):
        for name in ("output", "exit_code", "session_id"):
            if name in result:
                _note(call, name, result[name])


def _damaged_fields(text: str) -> dict[str, Any]:
    """Of JSON that was truncated in the middle of an escape."""
    output = _OUTPUT_FIELD.search(text)
    fields: dict[str, Any] = dict(_NUMBER_FIELD.findall(text, 0, output.start() if output else 500))
    if output:
        fields["output"] = unescaped(text[output.end() :].rstrip("}\n ").removesuffix('"'))
    return fields
