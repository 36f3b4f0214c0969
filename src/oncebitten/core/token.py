"""A token for a fleet's server, and its role."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

Role = Literal["read", "write", "admin"]
#: Each may do all that the one before may.
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True, slots=True)
class Token:
    """All that is known of a token but its secret."""

    id: str
    role: Role
    #: The only agent as which it writes. None for a host that speaks for many.
    agent: str | None
    note: str
    created_at: float
    revoked_at: float | None = None

    def allows(self, role: Role) -> bool:
        return ROLES.index(self.role) >= ROLES.index(role)
