"""Manage tokens where they are kept: through the server if one is named, else in the database."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, Protocol

from oncebitten.browse import json_shapes
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.core.token import Role, Token
from oncebitten.fleet import tokens
from oncebitten.fleet.sync.remote import CHECK_URL, RefusedError, Remote
from oncebitten.store.database import Database

#: A token, as `json_shapes.of_token` gives it.
Shown = dict[str, Any]
_PATH = "/api/tokens"


class Keeper(Protocol):
    #: Safe to print.
    location: str

    def create(self, role: Role, agent: str | None, note: str) -> Shown: ...

    def all_tokens(self) -> list[Shown]: ...

    def revoke(self, token_id: str) -> Shown | None: ...


def keeper(open_database: Callable[[], Database], now: float) -> Keeper:
    remote = Remote.from_environment()
    return _OnServer(remote) if remote else InDatabase(open_database(), now)


class InDatabase:
    def __init__(self, database: Database, now: float) -> None:
        self._database, self._now, self.location = database, now, database.location

    def create(self, role: Role, agent: str | None, note: str) -> Shown:
        token, secret = tokens.create(self._database, role, agent, note, self._now)
        self._database.flush()
        return json_shapes.of_token(token) | {"token": secret}

    def all_tokens(self) -> list[Shown]:
        return list(map(json_shapes.of_token, tokens.list_tokens(self._database)))

    def revoke(self, token_id: str) -> Shown | None:
        token = tokens.revoke(self._database, token_id, self._now)
        self._database.flush()
        return json_shapes.of_token(token) if token else None


class _OnServer:
    def __init__(self, remote: Remote) -> None:
        self._remote, self.location = remote, remote.url

    def create(self, role: Role, agent: str | None, note: str) -> Shown:
        tokens.check(role, agent)
        wanted = json.dumps({"role": role, "agent": agent, "note": note})
        return self._token(self._remote.post_json(_PATH, wanted.encode()), "token")

    def all_tokens(self) -> list[Shown]:
        found = self._remote.get_json(_PATH)
        if not isinstance(found, list):
            raise self._no_server()
        return list(map(self._token, found))

    def revoke(self, token_id: str) -> Shown | None:
        if not tokens.is_id(token_id):
            return None
        try:
            return self._token(self._remote.delete_json(f"{_PATH}/{token_id}"))
        except RefusedError as error:
            if error.status == 404:
                return None
            raise

    def _token(self, answer: object, *also: str) -> Shown:
        if isinstance(answer, dict) and answer.keys() >= {*Token.__dataclass_fields__, *also}:
            return answer
        raise self._no_server()

    def _no_server(self) -> OncebittenError:
        return OncebittenError(f"the answer of {self.location} is not about tokens.\n{CHECK_URL}")


def revoke(keeper: Keeper, given: str) -> Shown:
    """Revoke a token, given its id or the whole token."""
    if found := keeper.revoke(tokens.id_in(given)):
        return found
    # What was given may be a secret.
    raise InputError(
        "no token has that id.\nNothing was revoked. `oncebitten token list` shows all."
    )
