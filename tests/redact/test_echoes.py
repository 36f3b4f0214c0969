import base64
import html
import json
import re
import shlex
import urllib.parse

import pytest

from oncebitten.redact import DEFAULT
from tests.support.fakes import Fakes, leaks


@pytest.mark.parametrize(
    "command",
    ["mysql -p{}", "login --password '{}'", "psql postgres://a:{}@db", "UNLOCK={} ./run"],
)
def test_value_that_the_command_gave_is_removed_from_the_output(command):
    secret = Fakes().word()
    _, output = DEFAULT.call(command.format(secret), f"tried {secret} twice")
    assert output.startswith("tried [REDACTED:")
    assert output.endswith("] twice")


@pytest.mark.parametrize(
    "encode",
    [
        lambda secret: urllib.parse.quote(secret, safe=""),
        lambda secret: base64.b64encode(secret.encode()).decode(),
        lambda secret: secret[:12] + "...",
        lambda secret: "****" + secret[-12:],
        lambda secret: secret[:14] + "\n" + secret[14:],
    ],
)
def test_echo_is_found_encoded_cut_or_wrapped(encode):
    fakes = Fakes()
    secret = f"{fakes.hex(14)}/&{fakes.hex(14)}"
    _, output = DEFAULT.call(f"login --password '{secret}'", f"tried {encode(secret)}")
    assert not leaks(encode(secret), output)


def test_secret_that_the_output_names_is_removed_from_the_command():
    secret = Fakes().hex()
    assert DEFAULT.call(f"join {secret}", f"bad token: {secret}")[0] == "join [REDACTED:token]"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("CI=1 make", "exit status 1"),
        ("GOCACHE=/tmp/go-cache go build", "open /tmp/go-cache: permission denied"),
        ("NODE_ENV=integration npm start", "no config for integration"),
        ("ENTRY=server.config.js run", "cannot find server.config.js"),
        ("PGPASSWORD=postgres psql", 'password authentication failed for user "postgres"'),
        ("login --password conn", "connection refused"),
    ],
)
def test_harmless_value_is_not_hunted(command, output):
    assert DEFAULT.call(command, output)[1] == output


@pytest.mark.parametrize(
    "encode",
    [
        urllib.parse.quote,
        urllib.parse.quote_plus,
        html.escape,
        lambda secret: json.dumps(secret)[1:-1],
        lambda secret: secret.encode().hex(),
        lambda secret: base64.b64encode(f"{secret}\n".encode()).decode(),
        *(
            lambda secret, user=user: base64.b64encode(f"{user}:{secret}".encode()).decode()
            for user in ("a", "an", "ann")
        ),
        lambda secret: f"{secret[:3]}\n    {secret[3:]}",
    ],
)
def test_short_password_is_found_encoded_or_wrapped(encode):
    secret = Fakes().chars(4, "abcdefg") + " é/&x"
    _, output = DEFAULT.call(f"run --password '{secret}'", f"tried {encode(secret)} twice")
    assert re.fullmatch(r"tried \[REDACTED:[a-z-]+\] twice", output)


def test_secret_that_was_given_in_base64_is_found_decoded():
    secret = Fakes().word()
    header = base64.b64encode(f"ann:{secret}".encode()).decode()
    assert secret not in DEFAULT.call(f"curl -H 'Authorization: Basic {header}'", secret)[1]


def test_every_one_of_many_secrets_is_hunted():
    fakes = Fakes()
    secrets = [fakes.password() for _ in range(600)]
    text = "".join(f"password: {secret}\n" for secret in secrets) + ", ".join(secrets)
    safe = DEFAULT.text(text)
    assert not any(secret in safe for secret in secrets)


@pytest.mark.parametrize("secret", ["admin", "x7", "4821"])
def test_short_or_stock_password_goes_only_where_a_password_stands(secret):
    output = "password {0} refused for user {0}; tried ann:{0}"
    _, safe = DEFAULT.call(f"run --password {secret}", output.format(secret))
    assert safe == (
        f"password [REDACTED:password] refused for user {secret}; tried ann:[REDACTED:password]"
    )


def test_echo_of_a_password_with_an_apostrophe_is_found():
    secret = f"{Fakes().word()}'s"
    assert secret not in DEFAULT.call(f"run --password {shlex.quote(secret)}", secret)[1]
