"""A session, its completion report, and the thresholds that it is held to."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from oncebitten.core.settings import Settings

# What is known of a session as a whole.


class Tokens(NamedTuple):
    fresh: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


class Usage(NamedTuple):
    """What one reply of the model used."""

    tokens: Tokens
    model: str = ""
    at: float | None = None
    turn: int = 0
    #: How many prompts a person had typed before it.
    prompt: int = 0
    #: Those of the cache writes that are kept for an hour, which cost more.
    long_writes: int = 0
    cost_usd: float | None = None
    #: It sums many replies, so it does not show how long any one request was.
    is_total: bool = False


@dataclass(slots=True)
class Session:
    """One run of one agent. A sub-agent's run is a session of its own, with a `parent_id`."""

    client: str
    id: str
    parent_id: str | None = None
    cwd: str = ""
    #: The git remote as the client recorded it, credentials and all.
    remote: str = ""
    #: The first thing that a person asked for.
    task: str = ""
    model: str = ""
    #: Unix seconds of the first and the last record.
    started_at: float | None = None
    ended_at: float | None = None
    #: Model replies.
    turns: int = 0
    #: Input that was neither read from the provider's cache nor written to it.
    input_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    #: Output, reasoning included.
    output_tokens: int | None = None
    cost_usd: float | None = None
    hit_turn_limit: bool = False
    #: All four kinds together, or the one number that a report gives.
    tokens: int | None = None
    #: The cost is the tokens at list prices: neither the client nor a report gave one.
    is_cost_estimated: bool = False
    task_id: str = ""
    work_type: str = ""
    #: "success", "failure" or "partial", or empty where it is not known.
    outcome: str = ""
    tools_used: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()
    #: The turns that it took over from a session that it resumed, which has paid for them.
    copied_turns: int = 0
    #: As its transcript has it. Not stored.
    usage: tuple[Usage, ...] = field(default=(), compare=False, repr=False)

    def count(self, usage: tuple[Usage, ...]) -> None:
        """Make this all that the session used."""
        total = Tokens(*map(sum, zip(*(one.tokens for one in usage), strict=True)))
        self.input_tokens, self.cache_read_tokens = total.fresh, total.cache_read
        self.cache_write_tokens, self.output_tokens = total.cache_write, total.output
        self.usage, self.tokens = usage, sum(total)


#: The fields that may hold a secret. A new one of text joins them by itself, and so is redacted.
SESSION_TEXTS = tuple(
    one.name
    for one in fields(Session)
    if one.type in ("str", "str | None")
    and one.name not in ("client", "id", "parent_id", "remote", "outcome")
)


# A completion report: what an agent, or its executor, says of a session that has ended.


@dataclass(frozen=True, slots=True)
class Report:
    """As it was written. Not redacted."""

    #: Of its file, as in "COMP-1042.md".
    name: str
    #: Whose outbox it is from. The content may name another.
    agent: str
    content: str
    #: Stands in for `finished_at`.
    modified_at: float | None = None
    #: Where it is kept. What comes from there again is a new version of it.
    path: str = ""
    #: Text that changes whenever its file may have.
    stamp: str = ""


class ReportedError(NamedTuple):
    error: str
    command: str = ""
    solution: str = ""


@dataclass(slots=True)
class Completion:
    """What a report says. Not redacted."""

    #: By the name that each has in a report. Those that it does not give are left out.
    values: dict[str, Any] = field(default_factory=dict)
    errors: list[ReportedError] = field(default_factory=list)
    #: They never quote the report.
    warnings: list[str] = field(default_factory=list)

    def text(self, name: str) -> str:
        return str(self.values.get(name, ""))


class Notice(NamedTuple):
    """A warning about one report."""

    path: str
    message: str


# The numbers that [thresholds] in a config file may change.


@dataclass(frozen=True, slots=True)
class Thresholds:
    #: Dollars. More than this is `cost:burn`.
    session_cost: float = 5.0
    agent_hourly_cost: float = 10.0
    #: The same call this many times without progress is `loop:infinite`.
    repeated_calls: int = 10
    #: A pattern that nothing has matched for longer than this is stale.
    unmatched_days: int = 60
    #: Dollars in any 24 hours, over the whole fleet. Above it only critical work runs.
    daily_cost: float = 100.0
    #: Entries. A stream that is longer was added to without its MAXLEN.
    agent_stream_length: int = 100
    system_stream_length: int = 1000
    #: Entries that a consumer group has not yet been given.
    consumer_lag: int = 50
    max_replicas: int = 5
    #: Triggers this close together may make a loop.
    loop_window_minutes: int = 30
    #: A chain of triggers this deep is too deep.
    hook_depth: int = 2

    @staticmethod
    def of(settings: Settings) -> Thresholds:
        return Thresholds(**settings.section("thresholds"))
