import pytest

from oncebitten.redact import DEFAULT
from tests.redact.samples import fill, redacted
from tests.support.fakes import Fakes, leaks


@pytest.mark.parametrize(
    "sample",
    [
        "DB_PASSWORD=«word» «word» «word»",
        ".env:3:DB_PASSWORD=«word» «word» # the old one",
        "password = «word» «word»!",
        "  password: «word» and «word» «word»",
        "password: «word» && «word»",
        "refused with password=«word»&&«word» twice",
        "refused with password=«word»||«word» twice",
        "refused (password: «password» «password»)",
        "DB_PASSWORD=correct «word» «word»",
        "app password: «word» «word» «word»",
        "login failed password=«word» «word» user=ann",
        "Server=db;Password=«word» «word»;Encrypt=true",
    ],
)
def test_rest_of_a_password_goes_from_an_output(sample):
    text, secrets = fill(sample)
    assert not any(leaks(secret, DEFAULT.text(text)) for secret in secrets)


@pytest.mark.parametrize(
    "sample",
    [
        "cat > .env <<EOF\nDB_PASSWORD=«word» «word»\nEOF",
        "run --password «word» «password» --verbose",
        "export DB_PASSWORD=«word» «word» && make",
        "echo DB_PASSWORD=«word» «word» >> .env",
        "PGPASSWORD=«word» «word» psql shop",
        "run --password «word»&&«word»",
        "PGPASSWORD=«word» «password» psql",
        'run "Server=db;Password=«word» «word»;Encrypt=true"',
    ],
)
def test_rest_of_a_password_goes_from_a_command_and_from_its_error(sample):
    command, secrets = fill(sample)
    safe = "\n".join(DEFAULT.call(command, f"bash: {secrets[-1]}: command not found"))
    assert not any(leaks(secret, safe) for secret in secrets)


@pytest.mark.parametrize(
    ("sample", "rest"),
    [
        ("PGPASSWORD=«word» psql shop", " psql shop"),
        ("DB_PASSWORD=«word» acme --check", " acme --check"),
        ("password: «password» was rejected", " was rejected"),
        ("password=«word» user=ann", " user=ann"),
        ("DB_PASSWORD=«word»&&make", "&&make"),
        ("the token: «chars 32»\nKilled", "\nKilled"),
        ("the token: «chars 32»\nECONNREFUSED", "\nECONNREFUSED"),
        ("the api key: «hex»\n3f2a1bc", "\n3f2a1bc"),
    ],
)
def test_what_follows_a_whole_secret_stays(sample, rest):
    assert redacted(sample).endswith("]" + rest)


def test_words_that_the_program_refused_are_the_rest_of_the_password():
    command, secrets = fill("run --password «word» «word» «word» --user ann")
    safe = DEFAULT.call(command, f"error: unrecognized arguments: {' '.join(secrets[1:])}")
    assert not any(leaks(secret, "\n".join(safe)) for secret in secrets)
    assert safe[0].endswith(" --user ann")


@pytest.mark.parametrize("rest", ["acme deploy", "psql shop", "timeout 5 psql", "rye run pytest"])
def test_program_that_is_not_found_is_no_part_of_the_password(rest):
    output = f"bash: {rest.split()[0]}: command not found"
    safe = DEFAULT.call(fill(f"DB_PASSWORD=«word» {rest}")[0], output)
    assert safe == (f"DB_PASSWORD=[REDACTED:password] {rest}", output)


def test_program_after_a_variable_stays():
    command, _ = fill("DB_PASSWORD=«word» acme deploy")
    assert DEFAULT.command(command).endswith("] acme deploy")


@pytest.mark.parametrize("cut", [10, 18, 30])
@pytest.mark.parametrize("line_break", ["\n", "\n    ", " │\n│ "])
def test_token_that_is_only_seen_wrapped_is_removed(cut, line_break):
    for token in (Fakes().github_token(), Fakes().hex(40)):
        text = f"the server refused the token: {token[:cut]}{line_break}{token[cut:]}\nKilled"
        assert not leaks(token, DEFAULT.text(text))
        assert DEFAULT.text(text).endswith("\nKilled")
