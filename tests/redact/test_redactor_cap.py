import re

from hypothesis import given, settings
from hypothesis import strategies as st

from oncebitten.redact import DEFAULT, Redactor
from tests.support.fakes import Fakes, leaks

MARKER = re.compile(r"\[… (\d+) characters left out …\]")


def capped(output, max_chars=8000):
    return DEFAULT.call("run", output, max_chars)[1]


def test_output_that_fits_is_whole():
    output = "a line\n" * 100
    assert capped(output, len(output)) == output


def test_long_output_keeps_whole_lines_from_both_ends():
    for count in (1000, 100_000):
        lines = [f"line {number} of the log" for number in range(count)]
        output = "\n".join(lines)
        kept = capped(output)
        head, left_out, tail = MARKER.split(kept)
        assert 7500 < len(kept) <= 8000
        assert output.startswith(head)
        assert output.endswith(tail)
        assert int(left_out) == len(output) - len(head.rstrip()) - len(tail.lstrip())


def test_one_long_line_keeps_both_ends():
    kept = capped("start " + "word " * 50_000 + "end")
    assert kept.startswith("start word")
    assert kept.endswith("word end")


def test_error_after_a_huge_key_is_kept():
    kept = capped("reading\n" + Fakes().private_key(60_000) + "\nError: bad key")
    assert kept.startswith("reading\n[REDACTED:private-key]")
    assert kept.endswith("[REDACTED:private-key]\nError: bad key")


def test_placeholders_do_not_push_the_output_over_the_cap():
    assert len(capped("A=1\n" * 200, 1000)) <= 1000


def test_middle_is_never_read():
    class Spy(Redactor):
        read = 0

        def _apply_rules(self, scan):
            self.read += len(scan.text)
            return super()._apply_rules(scan)

    short, long = Spy(), Spy()
    short.call("run", "a line\n" * 20_000)
    long.call("run", "a line\n" * 120_000)
    assert long.read == short.read


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    seed=st.integers(0, 1000),
    form=st.sampled_from(["token", "phrase", "key", "long key", "escaped key"]),
    filler=st.sampled_from(["log line\n", "one line ", "\x1b[31m\x1b[0m.\n"]),
    near=st.integers(0, 700) | st.integers(4300, 4700),
    far=st.sampled_from([1000, 20_000]),
    in_head=st.booleans(),
)
def test_cap_never_leaves_part_of_a_secret(seed, form, filler, near, far, in_head):
    fakes = Fakes(seed)
    phrase = " ".join(fakes.word() for _ in range(6))
    secret, text = {
        "token": (token := fakes.github_token(), token),
        "phrase": (phrase, f'"password": "{phrase}"'),
        "key": (key := fakes.private_key(), key),
        "long key": (key := fakes.private_key(9000), key),
        "escaped key": (key, key.replace("\n", "\\n")),
    }[form]
    before, after = (near, far) if in_head else (far, near)
    output = f"{filler * (before // len(filler))} {text} {filler * (after // len(filler))}"
    kept = capped(output, 1000)
    assert not leaks(secret, kept)
    assert len(kept) <= 1000
    assert kept.count("[REDACTED:") == len(re.findall(r"\[REDACTED:[a-z-]+\]", kept))
