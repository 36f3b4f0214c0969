from oncebitten.redact.characters import split_outside


def test_a_second_caller_during_the_first_use_sees_every_allowed_character():
    seen = []

    class Interrupted(str):
        """Calls again in the middle of the first call, as another thread may."""

        def encode(self):
            seen.append(split_outside("xy-zx", "zyx"))
            return super().encode()

    assert split_outside("xy-zx", Interrupted("zyx")) == ["xy", "zx"]
    assert seen == [["xy", "zx"]]
