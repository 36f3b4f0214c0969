"""Ask the optional LLM within its caps, and keep what went wrong as warnings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sqlalchemy import ColumnElement, Connection, func, select

from oncebitten.core.errors import OncebittenError
from oncebitten.core.failure import Failure
from oncebitten.core.pattern import HOUR_S
from oncebitten.llm.endpoint import (
    BadReply,
    Endpoint,
    Reply,
    Request,
    Unavailable,
    cost_of,
    endpoint_of,
)
from oncebitten.store import database, failures, projects
from oncebitten.store.captures.folders import Folders
from oncebitten.store.database import Database
from oncebitten.store.schema import llm_spend

SESSION_TIER, CYCLE_TIER = 2, 3
_CYCLE_S = 6 * HOUR_S

#: A model that costs nothing still takes time.
_MAX_CALLS = {SESSION_TIER: 10, CYCLE_TIER: 50}
_Answer = TypeVar("_Answer")


# What calls to the optional LLM cost, as rows.


@dataclass(frozen=True, slots=True)
class Account:
    """What one cap covers: a session for good, or all Tier 3 runs within six hours of `now`."""

    tier: int
    #: The session's id, or the run's.
    subject: str
    now: float


def total_spend(connection: Connection, account: Account) -> float:
    return (
        connection.scalar(select(func.sum(llm_spend.c.cost)).where(_covered(connection, account)))
        or 0.0
    )


def paid_topics(connection: Connection, account: Account) -> set[str]:
    """What has been asked about, or is being asked about now."""
    return set(connection.scalars(select(llm_spend.c.topic).where(_covered(connection, account))))


def reserve_spend(
    connection: Connection, account: Account, topic: str, model: str, cost: float
) -> str:
    """Record the most that a call may cost, and return the call's id."""
    call_id = os.urandom(8).hex()
    row = {"id": call_id, "topic": topic, "model": model, "cost": cost}
    place = {
        "tier": account.tier,
        "subject": account.subject,
        "created_at": _now(connection, account),
    }
    connection.execute(llm_spend.insert(), row | place)
    return call_id


def settle_spend(connection: Connection, call_id: str, cost: float) -> None:
    connection.execute(llm_spend.update().filter_by(id=call_id), {"cost": cost})


def release_spend(connection: Connection, call_id: str) -> None:
    """Cancel the reservation of a call that never reached a model."""
    connection.execute(llm_spend.delete().filter_by(id=call_id))


def _covered(connection: Connection, account: Account) -> ColumnElement[bool]:
    of_tier, at = llm_spend.c.tier == account.tier, llm_spend.c.created_at
    if account.tier == SESSION_TIER:
        return of_tier & (llm_spend.c.subject == account.subject)
    # Later ones too: of two runs at once, one read the clock first.
    now = _now(connection, account)
    return of_tier & (at > now - _CYCLE_S) & (at < now + _CYCLE_S)


def _now(connection: Connection, account: Account) -> float:
    """The time by the store's clock, so that a host with a wrong clock gets no extra budget."""
    return account.now + database.skew_s(connection)


class BudgetedModel:
    """For one run. An endpoint that fails is not called again in it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._endpoints: dict[int, Endpoint] = {}
        self._failed: set[Endpoint] = set()
        self._exhausted: set[tuple[Endpoint, Account]] = set()
        self._warnings: dict[str, None] = {}
        self.folders = Folders()
        #: The roots of the projects that have an LLM, by project id.
        self.roots: dict[int, str] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings)

    def configure(self, connection: Connection, project_ids: Iterable[int]) -> None:
        known = projects.all_projects(connection)
        for project_id in set(project_ids):
            root = known[project_id].root
            try:
                settings = self.folders.settings(root)
                endpoint = settings.enabled and endpoint_of(settings.section("llm"), os.environ)
                # A joined project's failures go nowhere that its own settings would not send them.
                for other in projects.joined_with(connection, project_id)[1:]:
                    theirs = self.folders.settings(other.root)
                    if not theirs.enabled or theirs.section("llm") != settings.section("llm"):
                        endpoint = None
            except OncebittenError:
                continue  # Whoever read the project's sessions has told of the file's mistake.
            except Unavailable as fault:
                self._warn(f"The LLM is not used: {fault}")
                continue
            if endpoint:
                self._endpoints[project_id], self.roots[project_id] = endpoint, root

    def is_open(self, project_id: int, account: Account) -> bool:
        """False once the endpoint has failed or a cap is met: what is less pressing must wait."""
        endpoint = self._endpoints[project_id]
        return endpoint not in self._failed and (endpoint, account) not in self._exhausted

    def may_ask(self, project_id: int, account: Account, topic: str, request: Request) -> bool:
        """Whether `ask` would make a call now, which saves building a request in vain."""
        with self._database.read() as connection:
            return self._allowance(connection, project_id, account, topic, request) is not None

    def ask(
        self,
        project_id: int,
        account: Account,
        topic: str,
        request: Request,
        read: Callable[[str], _Answer],
    ) -> _Answer | None:
        """Ask the model. None if the topic was asked before, a cap is met, or the answer is bad."""
        # First without the lock, under which the price table would be slow to load.
        if not self.may_ask(project_id, account, topic, request):
            return None
        endpoint = self._endpoints[project_id]
        # The most that it can cost is on record before the call, for other processes to see.
        with self._database.write() as connection:
            most = self._allowance(connection, project_id, account, topic, request)
            if most is None:
                return None
            call_id = reserve_spend(connection, account, topic, endpoint.model, most)
        try:
            reply = self._call(endpoint, request, call_id, account.now)
            if reply.flaw:
                raise BadReply(reply.flaw)
            return read(reply.text)
        except Unavailable as fault:
            self._give_up(endpoint, fault)
        except BadReply as fault:
            self._warn(f"An answer of {endpoint.model} is not used: {fault}.")
        return None

    def _allowance(
        self,
        connection: Connection,
        project_id: int,
        account: Account,
        topic: str,
        request: Request,
    ) -> float | None:
        """The most that the call can cost, if it is to be made."""
        endpoint = self._endpoints[project_id]
        if not self.is_open(project_id, account):
            return None
        asked = paid_topics(connection, account)
        if topic in asked:
            return None
        if len(asked) >= _MAX_CALLS[account.tier]:
            self._exhausted.add((endpoint, account))
            return None
        try:
            most = cost_of(endpoint, request.most_tokens, endpoint.max_output_tokens, account.now)
        except Unavailable as fault:
            self._give_up(endpoint, fault)
            return None
        if account.tier == SESSION_TIER:
            cap, key, left_out = endpoint.session_cap, "session_cap", "errors are not analysed"
        else:
            cap, key, left_out = endpoint.cycle_cap, "cycle_cap", "patterns are not summarised"
        # Rounded, so that a sum that meets the cap on paper does not pass it.
        if round(total_spend(connection, account) + most, 9) > cap:
            self._warn(f"Some {left_out} by the LLM: that could pass llm.{key} (${cap:g}).")
            self._exhausted.add((endpoint, account))
            return None
        return most

    def _call(self, endpoint: Endpoint, request: Request, call_id: str, now: float) -> Reply:
        """Call, and record the true cost. If that is not known, the reserved maximum stays."""
        from oncebitten.llm.timed_call import call

        try:
            reply = call(endpoint, request)
        except Unavailable as fault:
            if not fault.may_be_billed:
                with self._database.write() as connection:
                    release_spend(connection, call_id)
            raise
        if reply.usage:
            cost = cost_of(endpoint, *reply.usage, now)
            with self._database.write() as connection:
                settle_spend(connection, call_id, cost)
        return reply

    def _give_up(self, endpoint: Endpoint, fault: Unavailable) -> None:
        self._failed.add(endpoint)
        self._warn(f"The LLM is not used: {fault}")

    def _warn(self, message: str) -> None:
        self._warnings[message] = None


def failures_stand(connection: Connection, shown: Sequence[Failure]) -> bool:
    """Whether the failures are unchanged.

    If one was forgotten or redacted during a call, storing the answer would bring it back.
    """
    stored = failures.with_ids(connection, (failure.id for failure in shown))
    texts = {key: (one.failure.full_chain, one.failure.output) for key, one in stored.items()}
    return all(texts.get(one.id) == (one.full_chain, one.output) for one in shown)
