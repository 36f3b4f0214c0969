"""An admin makes, lists and revokes tokens."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field

from oncebitten.core.errors import InputError
from oncebitten.core.token import Role
from oncebitten.fleet.server import schemas
from oncebitten.fleet.server.access import GuardedRoute, answer, needs, problem
from oncebitten.fleet.server.faults import Refusal, log, malformed
from oncebitten.fleet.server.schemas import Body, Name
from oncebitten.fleet.server.service import service_of, token_of
from oncebitten.fleet.token_keepers import InDatabase

router = APIRouter(route_class=GuardedRoute, tags=["tokens"])


class WantedToken(Body):
    role: Role = Field("write", description="What it may do")
    agent: Name | None = Field(None, description="The only agent as which it may write")
    note: Name = Field("", description="What it is for")


@router.post("/api/tokens", response_model=schemas.NewToken, **needs("admin", has_body=True))
def create_token(body: WantedToken, request: Request) -> Response:
    """Make a token. Only this answer holds its secret."""
    try:
        made = _keeper(request).create(body.role, body.agent, body.note)
    except InputError as error:
        raise malformed(["body", "agent"], str(error).replace("\n", " ")) from None
    log.info("token %s (%s) was made by %s", made["id"], body.role, token_of(request).id)
    return answer(made, headers={"Cache-Control": "no-store"})


@router.get("/api/tokens", response_model=list[schemas.Token], **needs("admin"))
def list_tokens(request: Request) -> Response:
    """The stored tokens, oldest first, the revoked ones too."""
    return answer(_keeper(request).all_tokens())


@router.delete(
    "/api/tokens/{id}", response_model=schemas.Token, **needs("admin", also={404: problem(404)})
)
def revoke_token(
    token_id: Annotated[str, Path(alias="id", description="As `token list` shows it")],
    request: Request,
) -> Response:
    """Revoke a token. Once this is answered, no server accepts it."""
    revoked = _keeper(request).revoke(token_id)
    if revoked is None:
        raise Refusal(404, "No token has this id. `oncebitten token list` shows the ids.")
    log.info("token %s was revoked by %s", revoked["id"], token_of(request).id)
    return answer(revoked)


def _keeper(request: Request) -> InDatabase:
    service = service_of(request)
    return InDatabase(service.database, service.clock())
