import pytest

from oncebitten.fixes.reported import KeptDiagnoses
from oncebitten.redact import DEFAULT, Redactor
from tests.support.stories import ERROR, FAILING


class Counting(Redactor):
    calls = 0

    def call(self, *texts):
        self.calls += 1
        return super().call(*texts)


def plain(diagnosis):
    return vars(diagnosis) | {"problem": vars(diagnosis.problem)}


def test_a_kept_diagnosis_is_the_same_as_a_new_one():
    kept, redactor = KeptDiagnoses(10_000), Counting()
    first, second = (kept.of(f"cd app && {FAILING}", ERROR, redactor) for _ in range(2))
    assert plain(first) == plain(second)
    assert (second.position, second.problem.subjects, redactor.calls) == (2, ("yaml",), 1)


def test_another_redactor_has_its_own():
    kept = KeptDiagnoses(10_000)
    assert "yaml" in kept.of(FAILING, ERROR, DEFAULT).output
    assert "yaml" not in kept.of(FAILING, ERROR, Redactor(["yaml"])).output


@pytest.mark.parametrize(("max_bytes", "calls"), [(10_000, 2), (1, 3)])
def test_it_forgets_when_it_is_full(max_bytes, calls):
    kept, redactor = KeptDiagnoses(max_bytes), Counting()
    for command in ("one", "two", "one"):
        kept.of(command, ERROR, redactor)
    assert redactor.calls == calls
