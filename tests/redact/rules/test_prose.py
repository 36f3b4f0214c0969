import pytest

from tests.redact.samples import assert_kept, assert_removed


@pytest.mark.parametrize(
    "sample",
    [
        "Incorrect API key provided: «hex».",
        "the token «uuid» has expired",
        "Invalid key '«hex»'",
        "token        «hex»",
        "'«hex»' is not a valid API key",
        "the password is «password»",
        "my password is «word».",
        'log in with password "«word» «word»"',
        "the password for user ann is «password»",
        "use «password» as the password",
        "Password for 'https://ann@example.com': «password»",
        "log in with the credentials ann:«password»",
        "Invalid value '«hex»' for --api-key",
        'expected secret "«password»"',
        "ENV API_TOKEN «hex»",
        "ENV DB_PASSWORD «word»",
    ],
)
def test_secret_in_a_sentence_is_removed(sample):
    assert_removed(sample)


@pytest.mark.parametrize(
    "near_miss",
    [
        "token refresh failed in commit «hex 40»",
        "invalid token (request id «uuid»)",
        "no token for «uuid»",
        "the password is incorrect",
        "the password is outdated.",
        "password must be 8-64 characters",
        "password for user 'app_rw2' was rejected",
        "the token is read from ~/.config/tool/«hex».json",
        '{"message": "bad api key", "trace": "«hex»"}',
        "duplicate key «uuid»",
    ],
)
def test_sentence_without_one_is_kept(near_miss):
    assert_kept(near_miss)
