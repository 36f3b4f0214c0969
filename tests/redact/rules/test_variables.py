import pytest

from oncebitten.redact import DEFAULT, Redactor
from tests.redact.samples import assert_kept, assert_removed
from tests.support.fakes import Fakes


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        ("/tmp/cache", "temp-path"),
        ("$TMPDIR/cache", "temp-path"),
        ("/tmpfiles", "path"),
        ("$HOME/bin:$PATH", "path"),
        ("$(pwd)/out", "path"),
        (".", "path"),
        (".cache/go", "path"),
        ("0", "number"),
        ("-1.5", "number"),
        ("False", "boolean"),
        ("https://ann:pw@example.com/a", "url"),
        ("debug", "value"),
        ("${OTHER:-debug}", "value"),
    ],
)
def test_placeholder_gives_the_kind_of_value(value, kind):
    assert DEFAULT.command(f"SETTING={value} make") == f"SETTING=[REDACTED:{kind}] make"


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("A='x y' B=\"z\"; make", "A='[REDACTED:value]' B=\"[REDACTED:value]\"; make"),
        ("out=build; dd if=a of=b", "out=[REDACTED:value]; dd if=a of=b"),
        ("export a=1 b=2", "export a=[REDACTED:number] b=[REDACTED:number]"),
        ("run -e 'A=x y' image", "run -e 'A=[REDACTED:value]' image"),
        ("sh -c 'A=x make'", "sh -c 'A=[REDACTED:value] make'"),
        ("A=$(B=1 make)", "A=$(B=[REDACTED:number] make)"),
        ("A=(x y)", "A=([REDACTED:value])"),
        ("MAX_TOKENS=100 run", "MAX_TOKENS=[REDACTED:number] run"),
        ("TOKEN_FILE=/run/a run", "TOKEN_FILE=[REDACTED:path] run"),
        ("PGPASSWORD=x psql", "PGPASSWORD=[REDACTED:password] psql"),
    ],
)
def test_name_stays_and_value_goes(command, expected):
    assert DEFAULT.command(command) == expected


@pytest.mark.parametrize(
    "command",
    [
        "A= B='' make",
        'A=$HOME B="${C}" make',
        "TOKEN=$(gh auth token); make",
        'REV="$(git rev-parse "$branch")"',
        'grep "NAME=" .env "other file"',
        "cmake -DBUILD_TYPE=Release --jobs=4",
        '[ "$A" = b ] && test A==B',
    ],
)
def test_command_that_holds_no_value_is_kept(command):
    assert DEFAULT.command(command) == command


@pytest.mark.parametrize(
    "sample",
    [
        "+SETTING=«word»",
        ".env:3:SETTING=«word»",
        'declare -x setting="«word»"',
        '"Env": ["A=«word»", "B=«word» «word»"]',
        '"A=«word»\\nB=«word»\\n"',
        'SETTING="«word»\n«word»"',
        "DB_PASSWORD='«word»'\\''«word»'",
        "DB_PASSWORD=«word»\\ «word»",
    ],
)
def test_value_is_removed_wherever_it_is_printed(sample):
    assert_removed(sample)


def test_listing_of_the_environment_loses_each_whole_line():
    assert DEFAULT.text("A=x y\nB=z") == "A=[REDACTED:value]\nB=[REDACTED:value]"


def test_lower_case_log_field_is_kept():
    assert_kept("retries=3 host=db")


def test_kept_variable_keeps_its_value_but_not_a_secret():
    redactor = Redactor(keep_env=["CI", "EXTRA"])
    command = redactor.command(f"CI=1 EXTRA={Fakes().github_token()} OTHER=1 make")
    assert command == "CI=1 EXTRA=[REDACTED:github-token] OTHER=[REDACTED:number] make"
