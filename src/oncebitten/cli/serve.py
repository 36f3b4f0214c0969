"""`oncebitten serve`."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec

import click

from oncebitten.cli.options import Common, NumberInRange, common_options
from oncebitten.cli.shapes import print_json
from oncebitten.cli.store_access import open_store
from oncebitten.cli.terminal import show_warnings
from oncebitten.core.environment import how_to_add
from oncebitten.core.errors import InputError, OncebittenError
from oncebitten.fleet.server.limits import Limits
from oncebitten.fleet.tokens import has_admin

_DEFAULTS = Limits()
_MIN_SAFE_CHARS = 16


@click.command("serve", context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="The address to listen on.")
@click.option(
    "--port", default=8000, type=click.IntRange(0, 65535), metavar="N", help="0 takes any free one."
)
@click.option(
    "--rate-limit",
    default=_DEFAULTS.rate_limit,
    type=NumberInRange(click.FloatRange(0.001, 1e9)),
    metavar="N",
    envvar="ONCEBITTEN_RATE_LIMIT",
    show_envvar=True,
    help="Requests a second, for each token.",
)
@click.option(
    "--max-body-bytes",
    default=_DEFAULTS.max_body_bytes,
    type=click.IntRange(min=1024),
    metavar="N",
    envvar="ONCEBITTEN_MAX_BODY_BYTES",
    show_envvar=True,
    help="The largest request with reports.",
)
@click.option(
    "--workers",
    default=_DEFAULTS.workers,
    type=click.IntRange(1, 16),
    metavar="N",
    help="The most writes at once, each in a process of about 100 MB. No more than you have cores.",
)
@common_options
def serve_command(
    common: Common, host: str, port: int, rate_limit: float, max_body_bytes: int, workers: int
) -> None:
    """Run the fleet's server, on the database that ONCEBITTEN_DATABASE_URL names.

    That is PostgreSQL 15 or later; without it, the SQLite store of ONCEBITTEN_HOME. The server
    makes and migrates its tables, and runs `synthesize` and `sweep` when they are due. With
    ONCEBITTEN_REDIS_URL, its metrics also cover the streams.

    It needs an admin token: ONCEBITTEN_TOKEN, which is not stored, or one from `oncebitten token
    create --role admin`. It speaks plain HTTP, so put a proxy with TLS in front before you change
    --host. SIGTERM lets it finish the requests in hand.

    --project is for requests that name none. --debug logs each request. --json prints the URL.

    \b
    Example:
      export ONCEBITTEN_TOKEN=$(openssl rand -hex 32)
      oncebitten serve --port 8000
    """
    if not all(map(find_spec, ("fastapi", "uvicorn", "prometheus_client"))):
        raise OncebittenError("the server's packages are not installed.\n" + how_to_add("fleet"))
    database, secret = open_store(common), _first_secret()
    # `has_admin` runs even with a secret, because it connects to the database and migrates it.
    if not has_admin(database) and not secret:
        raise InputError(
            "the server won't start without an admin token.\nSet ONCEBITTEN_TOKEN to a long "
            "random text, or run `oncebitten token create --role admin`."
        )
    from oncebitten.fleet.server.app import listen, serve, url_of
    from oncebitten.fleet.server.service import Service

    with listen(host, port) as listener:
        limits = Limits(max_body_bytes, rate_limit, workers)
        service = Service(
            database, secret, limits, common.project, common.clock, is_live=not common.is_clock_set
        )
        if common.as_json:
            print_json({"url": url_of(listener)})
            sys.stdout.flush()
        serve(service, listener, is_debug=common.is_debug)


def _first_secret() -> str:
    secret = os.environ.get("ONCEBITTEN_TOKEN", "").strip()
    if not (secret.isascii() and secret.isprintable()):
        raise InputError(
            "ONCEBITTEN_TOKEN has a character that no HTTP header can carry.\n"
            "Set it to ASCII letters and digits, as `openssl rand -hex 32` gives."
        )
    if 0 < len(secret) < _MIN_SAFE_CHARS:
        show_warnings(
            [f"ONCEBITTEN_TOKEN has under {_MIN_SAFE_CHARS} characters; it may be guessed"]
        )
    return secret
