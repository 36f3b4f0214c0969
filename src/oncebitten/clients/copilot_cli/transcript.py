"""Read Copilot CLI's `events.jsonl`. A sub-agent's records lie among its parent's.

`--output-format json` prints the same records, but no usage, and names the session only at its end.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set
from typing import Any

from msgspec import Raw, Struct, field

from oncebitten.clients.copilot_cli import tools
from oncebitten.clients.copilot_cli.events import CLIENT
from oncebitten.clients.records import Record, Source, decode, kind_names
from oncebitten.clients.session_builder import SessionBuilder, Time, build_sessions
from oncebitten.clients.tool_calls import drop_leading, first_text, record_exit
from oncebitten.core.session import Session, Tokens
from oncebitten.core.step import Step

_USED = kind_names(
    """
    assistant.message result session.context_changed session.model_change session.resume
    session.shutdown session.start session.usage_record system.notification
    tool.execution_complete tool.execution_start tool.user_requested user.message
    """
) - {""}
#: It has some 150 kinds of record, in families. Of these, only `tool` holds calls.
_FAMILIES = kind_names(
    """
    agent assistant auto_mode_switch capabilities command commands elicitation exit_plan_mode
    external_tool hook human_response mcp mcp_app model pending_messages permission
    abort prompt_cache_break sampling sandbox session session_limits_exhausted skill subagent
    system tool_search ui user_input workflow
    """
)
_PROGRESS = ("tool.execution_partial_result", "tool.execution_progress", "tool.shell_output")


class _Fields(Struct, gc=False, rename="camel"):
    pass


class _Context(_Fields):
    cwd: str = ""
    repository: str | None = None
    repository_host: str | None = None


class _Counts(_Fields):
    """The input includes what was read from the cache and written to it."""

    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    api_call_id: str = ""

    def tokens(self) -> Tokens:
        read, written = self.cache_read_tokens, self.cache_write_tokens
        return Tokens(max(self.input_tokens - read - written, 0), read, written, self.output_tokens)


class _Metrics(_Fields):
    usage: _Counts | None = None


class _Outcome(_Fields):
    """A result, an error, how a command ended, or what a notice is about."""

    content: str = ""
    message: str = ""
    code: str = ""
    shell_id: str = ""
    exit_code: int | None = None


class _Data(_Fields):
    session_id: str = ""
    context: _Context | None = None
    cwd: str = ""
    model: str | None = None
    selected_model: str | None = None
    new_model: str | None = None

    content: str = ""
    source: str | None = None
    message_id: str = ""
    api_call_id: str = ""

    tool_call_id: str = ""
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: Any = None
    success: bool = True
    result: _Outcome | None = None
    error: _Outcome | None = None
    shell_execution: _Outcome | None = None
    kind: _Outcome | None = None

    usage: _Counts | None = None
    model_metrics: dict[str, _Metrics] | None = None
    session_start_time: Time = None


class _Head(Record, rename="camel"):
    type: str = ""
    id: str = ""
    timestamp: Time = None
    agent_id: str | None = None
    session_id: str = ""
    #: Each kind gives the same names other types, so it is decoded once the kind is known.
    data: Raw = field(default_factory=Raw)

    def is_known(self) -> bool:
        return self.type in _USED

    def unknown_kinds(self) -> Iterable[str]:
        is_idle = self.type.partition(".")[0] in _FAMILIES or self.type in _PROGRESS
        return () if is_idle or self.is_known() else (self.type,)


class _Line(Struct, gc=False):
    head: _Head
    data: _Data
    #: Set on the line that opens a sub-agent's session.
    parent_id: str | None = None


def recognises(record_type: str, keys: Set[str]) -> bool:
    return "." in record_type and {"data", "id", "parentId", "timestamp"} <= keys


def read(source: Source) -> Iterator[Step | Session]:
    first_id = ""
    for item in build_sessions(lambda: _keyed_lines(source), _Builder, source.progress):
        if isinstance(item, Session):
            if item.parent_id == "":  # it began before its parent was named
                item.parent_id = first_id or None
            first_id = first_id or item.id
        yield item


class _Run(Struct):
    session_id: str = ""
    context: _Context | None = None
    agents: set[str] = field(default_factory=set)
    is_itemised: bool = False


def _keyed_lines(source: Source) -> Iterator[tuple[tuple[str, str], _Line]]:
    run = source.kept(_Run)
    for head in source.records(_Head):
        if not head.is_known():
            continue
        if not (data := decode(head.data or b"{}", _Data)):
            continue
        if head.type == "session.start":
            run.session_id, run.is_itemised = data.session_id, False
        agent = head.agent_id or data.parent_tool_call_id or ""
        if not agent:
            run.context = data.context or (_Context(data.cwd) if data.cwd else run.context)
        elif agent not in run.agents:
            run.agents.add(agent)
            opening = _Head("session.start", timestamp=head.timestamp)
            yield (run.session_id, agent), _Line(opening, _Data(agent, run.context), run.session_id)
        # Older versions give only the totals, in which the sub-agents are included.
        run.is_itemised = run.is_itemised or head.type == "session.usage_record"
        if run.is_itemised:
            data.model_metrics = None
        yield (run.session_id, agent), _Line(head, data)


class _Builder(SessionBuilder[_Line]):
    def __init__(self) -> None:
        super().__init__(CLIENT)
        #: The call that each shell is still running.
        self._running: dict[str, str] = {}
        #: Calls that the person made with `!`.
        self._typed: set[str] = set()

    def add(self, record: _Line) -> None:
        kind, data, session = record.head.type, record.data, self.session
        self.note_time(record.head.timestamp)
        self.note_cwd(data.context.cwd if data.context else data.cwd)
        session.model = data.model or data.new_model or data.selected_model or session.model
        if kind == "session.start":
            session.id, session.parent_id = data.session_id, record.parent_id
            if (place := data.context) and place.repository and place.repository_host:
                session.remote = f"https://{place.repository_host}/{place.repository}"
        elif kind == "result":
            session.id = session.id or record.head.session_id
        elif kind == "user.message":
            # Skills, instructions and reminders come as messages too, and name their source.
            if (data.source or "user").startswith(("user", "agent")):
                self.note_prompt(drop_leading(data.content))
        elif kind == "assistant.message":
            self.note_reply(data.api_call_id or data.message_id)
        elif kind == "tool.user_requested":
            self._typed.add(data.tool_call_id)
        elif kind == "tool.execution_start" and data.tool_call_id not in self._typed:
            step = tools.start_call(data.tool_name, data.arguments, self.cwd)
            self.open_call(step, data.tool_call_id, record.head.timestamp, session.turns)
        elif kind == "tool.execution_complete":
            self._finish_call(data)
        elif data.kind and (waiting := self.calls.get(self._running.get(data.kind.shell_id, ""))):
            # It has ended. Its output comes only if the agent asks for it, so the call stays open.
            record_exit(waiting, data.kind.exit_code)
        self._add_usage(record)

    def _add_usage(self, record: _Line) -> None:
        data, model = record.data, self.session.model
        if record.head.type == "session.usage_record" and (used := data.usage):
            self.session.model = used.model or model
            if used.api_call_id:  # it comes before its reply
                self.note_reply(used.api_call_id)
            self.note_usage(used.api_call_id or record.head.id, used.tokens())
        for name, metrics in (data.model_metrics or {}).items():
            if metrics.usage:
                self.session.model = name
                key = f"{data.session_start_time} {name}"
                self.note_usage(key, metrics.usage.tokens(), is_total=True)
                self.session.model = model or name

    def _finish_call(self, data: _Data) -> None:
        if not (step := self.calls.get(data.tool_call_id)):
            return
        result, shell = data.result.content if data.result else "", ""
        if not data.success:
            error = data.error or _Outcome()
            tools.fail_call(step, error.message or result, error.code)
        else:
            shell = tools.finish_call(step, result)
            if data.shell_execution and step.exit_code is None and not shell:
                record_exit(step, data.shell_execution.exit_code)
            if step.tool in tools.POLLS:
                self._pass_on(step)
        if shell and step.kind == "shell":
            self.calls.close(self._running.get(shell, ""))
            self._running[shell] = data.tool_call_id
            self.calls.reweigh(data.tool_call_id)
        else:
            self.calls.close(data.tool_call_id)

    def _pass_on(self, poll: Step) -> None:
        """What a poll has found belongs to the command that it asked after."""
        key = self._running.get(first_text(poll.input, "shellId"), "")
        if started := self.calls.get(key):
            earlier = "" if poll.output.startswith(started.output) else started.output
            started.output = "\n".join(filter(None, (earlier, poll.output)))
            self.calls.reweigh(key)
            if poll.exit_code is not None:
                record_exit(started, poll.exit_code)
                self.calls.close(key)
        poll.output, poll.status, poll.exit_code = "", "ok", None
