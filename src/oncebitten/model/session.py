"""What is known of a session as a whole."""

from __future__ import annotations

from dataclasses import dataclass

OUTCOMES = ("success", "failure", "partial")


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
    #: One of `OUTCOMES`, or empty where it is not known.
    outcome: str = ""
    tools_used: tuple[str, ...] = ()
    files_modified: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Skipped:
    """A file, or some lines of one, that could not be read."""

    path: str
    reason: str
