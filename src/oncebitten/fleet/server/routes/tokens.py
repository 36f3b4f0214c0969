"""An admin makes, lists and revokes tokens."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from pydantic import Field

from oncebitten.errors import InputError
from oncebitten.fleet.server import answers
from oncebitten.fleet.server.door import answer
from oncebitten.fleet.server.faults import Refusal, log, malformed
from oncebitten.fleet.server.fields import Body, Name
from oncebitten.fleet.server.guarding import GuardedRoute, needs, problem
from oncebitten.fleet.server.service import service_of, token_of
from oncebitten.model.token import Role
from oncebitten.pipeline import shapes, tokens

router = APIRouter(route_class=GuardedRoute, tags=["tokens"])


class WantedToken(Body):
    role: Role = "write"
    agent: Name | None = Field(None, description="The only agent as which it may write")
    note: Name = Field("", description="What it is for")


@router.post(
    "/api/tokens", status_code=201, response_model=answers.NewToken, **needs("admin", has_body=True)
)
def create_token(body: WantedToken, request: Request) -> Response:
    """Make a token. Only this answer holds its secret."""
    service = service_of(request)
    try:
        token, secret = tokens.create(
            service.database, body.role, body.agent, body.note, service.clock()
        )
    except InputError as error:
        raise malformed(["body", "agent"], str(error).replace("\n", " ")) from None
    log.info("token %s (%s) was made by %s", token.id, token.role, token_of(request).id)
    return answer(shapes.of_token(token) | {"token": secret}, 201, {"Cache-Control": "no-store"})


@router.get("/api/tokens", response_model=list[answers.Token], **needs("admin"))
def list_tokens(request: Request) -> Response:
    """The stored tokens, oldest first, the revoked ones too."""
    return answer(list(map(shapes.of_token, tokens.list_tokens(service_of(request).database))))


@router.delete(
    "/api/tokens/{id}", response_model=answers.Token, **needs("admin", also={404: problem(404)})
)
def revoke_token(token_id: Annotated[str, Path(alias="id")], request: Request) -> Response:
    """Revoke a token. Once this is answered, no server accepts it."""
    service = service_of(request)
    token = tokens.revoke(service.database, token_id, service.clock())
    if token is None:
        raise Refusal(404, "No token has this id. `oncebitten token list` shows the ids.")
    log.info("token %s was revoked by %s", token.id, token_of(request).id)
    return answer(shapes.of_token(token))
