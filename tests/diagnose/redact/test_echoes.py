import base64
import urllib.parse

import pytest

from oncebitten.diagnose.redact import DEFAULT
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
    assert DEFAULT.call(f"login {secret}", f"bad token: {secret}")[0] == "login [REDACTED:token]"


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
