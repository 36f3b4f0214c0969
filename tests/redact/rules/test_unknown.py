import pytest

from oncebitten.redact import DEFAULT
from tests.redact.samples import assert_kept, assert_removed
from tests.support.fakes import ALPHANUMERIC, Fakes, leaks


@pytest.mark.parametrize(
    "sample",
    [
        "got «chars 32» back",
        "acme_live_«chars 28»",
        "«base64 30»",
        "https://example.com/in/«chars 32»",
    ],
)
def test_random_string_is_removed(sample):
    assert_removed(sample)


@pytest.mark.parametrize("symbols", ["", "-_", "+/"])
def test_nearly_every_random_string_is_found(symbols):
    fakes = Fakes()
    alphabet = ALPHANUMERIC + symbols
    tokens = [fakes.chars(40, alphabet) for _ in range(500)]
    assert sum(leaks(token, DEFAULT.text(f"got {token} back")) for token in tokens) <= 5


@pytest.mark.parametrize(
    "near_miss",
    [
        "HEAD is now at «hex 40»",
        "«uuid»",
        "image@sha256:«hex 64»",
        "integrity sha512-«base64 64»",
        "example.com/mod v1.2.0 h1:«base64 32»",
        "The fingerprint is SHA256:«chars 43».",
        "request_id: «chars 28»",
        "req_«chars 24»",
        "/var/folders/zz/«chars 30»/T/build",
        "dist/assets/index-«chars 24».js",
        "AbstractSingletonProxyFactoryBean",
        "TestHTTP2ServerRejectsTLS10WithX509Error",
        "ERR_PNPM_OUTDATED_LOCKFILE_V9_FORMAT",
        "x86_64-unknown-linux-gnu-gcc-12",
        "checkout-7d9f8b6c5d-x2k4q",
        "_ZNSt6vectorIiSaIiEE9push_backERKi",
    ],
)
def test_hashes_ids_paths_and_names_are_kept(near_miss):
    assert_kept(near_miss)
