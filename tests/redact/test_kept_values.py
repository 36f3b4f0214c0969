"""Advice keeps the value of a variable only where it is harmless."""

import random
import string

import pytest

from oncebitten.redact import DEFAULT, Redactor

FIX, PERSON = DEFAULT.for_advice(), DEFAULT.for_advice(by_person=True)
RANDOM = "".join(random.Random(13).choices(string.ascii_letters + string.digits, k=24))


@pytest.mark.parametrize(
    "setting",
    [
        "CGO_ENABLED=0",
        "PORT=30001",
        "CI=true",
        "NODE_ENV=test",
        "LC_ALL=en_US.UTF-8",
        "NODE_OPTIONS=--openssl-legacy-provider",
        "NODE_OPTIONS=--max-old-space-size=4096",
        'GOFLAGS="-mod=mod -buildvcs=false"',
        "JAVA_OPTS=-Xmx2g",
        "JAVA_HOME=/usr/lib/jvm/java-17-openjdk-amd64",
        'CFLAGS="-Wno-error=implicit-function-declaration"',
        'RUSTFLAGS="-C target-cpu=native"',
        "MAX_TOKENS=4096",
        "CFLAGS=-I/opt/homebrew/include",
        "PYTHONPATH=src",
        "PYTHONPATH=.",
        "GOCACHE=/tmp/go-cache",
        'PATH="$HOME/.cargo/bin:$PATH"',
        "UV_CACHE_DIR=${TMPDIR}/uv",
    ],
)
def test_a_value_whose_form_is_no_secrets_stays_in_advice_alone(setting):
    for text in (f"{setting} make", f"Run `{setting} make`.", f"First export {setting}, then go"):
        assert FIX.command(FIX.text(text)) == PERSON.command(PERSON.text(text)) == text
        assert setting not in DEFAULT.text(text)
        assert setting not in Redactor(keep_harmless_values=False).for_advice().text(text)


@pytest.mark.parametrize(
    "setting",
    [
        "AWS_PROFILE=acme",
        "BUILD=123456",
        "API_URL=http://localhost:8000",
        "DB_OPTS=-phunter",
        "FLASK_APP=shop:create_app",
        "DB_HOST=db:5432",
    ],
)
def test_any_other_value_stays_only_in_a_persons_words(setting):
    assert setting not in FIX.command(f"{setting} make")
    assert setting in PERSON.command(f"{setting} make")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "test"),
        ("SIM_PIN", "1234"),
        ("UNLOCK_CODE", "1234"),
        ("API_TOKEN", "/tmp/x"),
        ("THING", RANDOM),
        ("KEYSTOREPW", "changeme"),
        ("SMTP_LOGIN", "jo:hunter"),
        ("PROXY_AS", "admin:hunter2"),
        ("HOOK_PATH", f"/services/{RANDOM}"),
        ("DATABASE_URL", "postgres://app:" + "hunter" + "@db/shop"),
        ("JAVA_OPTS", "-Ddb.password=" + "hunter"),
    ],
)
def test_what_may_be_a_secret_stays_for_nobody(name, value):
    for redactor in (FIX, PERSON):
        assert value not in redactor.command(f"{name}={value} make")


def test_a_value_that_the_command_also_gives_as_a_secret_goes():
    assert "83917" not in FIX.command("SLOT=83917 unlock --password 83917")


def test_a_custom_pattern_holds():
    keeping = Redactor([r"acme-\d+"]).for_advice(by_person=True)
    assert "acme-12" not in keeping.command("DATA_DIR=/srv/acme-12 make")
