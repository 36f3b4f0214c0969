"""Each sample that can run fails in the real program as its cause says, and its cure works."""

import os
import sys

import pytest

from oncebitten.causes.match import cause_of
from oncebitten.redact import DEFAULT
from tests.causes.sample_files import SAMPLES, run

#: `make programs` installs these. The others are large or slow, and run with ALL_PROGRAMS=1.
USUAL = {"bash", "busybox", "dash", "fish", "jq", "rg", "zsh"}
RUNNABLE = [
    sample
    for sample in SAMPLES
    if sample.programs and (os.environ.get("ALL_PROGRAMS") or USUAL.issuperset(sample.programs))
]

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the samples expect GNU's tools"),
]


@pytest.mark.parametrize("sample", RUNNABLE, ids=lambda sample: sample.place)
def test_the_real_output_has_the_cause_and_the_cure_works(sample, tmp_path):
    _, output = run(sample, sample.command, tmp_path / "failing")
    cause = cause_of(*DEFAULT.call(sample.command, output))
    assert (cause and cause.name) == sample.cause, output
    if sample.cure:
        status, output = run(sample, sample.cure, tmp_path / "cured")
        assert (status, cause_of(sample.cure, output)) == (0, None), output
