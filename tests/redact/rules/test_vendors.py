import pytest

from oncebitten.redact.rules.vendors import PREFIXED
from tests.redact.samples import assert_kept, assert_removed, redacted

PREFIXES = [(kind, prefix, size) for kind, group, size, _ in PREFIXED for prefix in group.split()]


@pytest.mark.parametrize(("kind", "prefix", "size"), PREFIXES)
def test_prefix_names_the_kind(kind, prefix, size):
    sample = f"sent {prefix}«chars {size + 4}»."
    assert redacted(sample) == f"sent [REDACTED:{kind}]."


@pytest.mark.parametrize(
    "sample",
    [
        "«jwt»",
        "«aws_access_key»",
        "SK«hex»",
        "M«chars 23».«chars 6».«chars 27»",
        "one\\ndapi«hex»",
        "next=a%3Ddapi«hex»",
        "xox" + "b-1234567890-«word»",
        "/home/ann/«github_token»/notes.txt",
    ],
)
def test_token_is_removed(sample):
    assert_removed(sample)


@pytest.mark.parametrize(
    "near_miss",
    [
        "pip install sk-learn-pipeline-helpers-2",
        "npm_config_global_prefix_for_every_workspace",
        "hf_hub_download_with_retries_and_backoff",
        "task-«hex»",
        "cache-key-«hex»",
        "a token starts with ghp_ or github_pat_",
        "Token: gho_************************************",
    ],
)
def test_name_with_a_vendors_prefix_is_kept(near_miss):
    assert_kept(near_miss)
