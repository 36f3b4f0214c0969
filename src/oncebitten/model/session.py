"""What is known of a session as a whole."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

#: The `tool` of a failure that a report lists, and of one that stands for a whole session.
REPORT_TOOL = "report"
FINDING_TOOL = "session"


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


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file, or some lines of one, that could not be read."""

    path: str
    reason: str
