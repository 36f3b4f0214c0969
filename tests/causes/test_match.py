import re
import subprocess
import sys

import pytest

from oncebitten.causes.match import all_causes, cause_of, cues_of, named
from oncebitten.core.remedy import Remedy
from oncebitten.fixes.risks import risk_of
from oncebitten.lessons.token_counts import estimate_tokens
from oncebitten.redact import DEFAULT
from tests.causes.sample_files import SAMPLES

CAUSES = list(all_causes())
SIGNS = [(cause, sign) for cause in CAUSES for sign in cause.signs]


def name_of(command, output, is_shell=True):
    cause = cause_of(command, output, is_shell=is_shell)
    return cause and cause.name


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.place)
def test_a_redacted_sample_has_its_cause_or_none(sample):
    command, output = DEFAULT.call(sample.command, sample.output)
    assert name_of(command, output, sample.is_shell) == sample.cause
    assert name_of(command, f"Starting\n{output}\nDone", sample.is_shell) == sample.cause
    assert not sample.cause or any(cue in output for cue in cues_of(sample.cause))


def test_every_sign_is_met_by_a_sample_of_its_cause():
    unmet = [
        (cause.name, sign.cues)
        for cause, sign in SIGNS
        if not any(
            sign.is_in(*DEFAULT.call(sample.command, sample.output))
            for sample in SAMPLES
            if sample.cause == cause.name
        )
    ]
    assert unmet == []


def test_a_search_that_shows_a_complaint_has_no_cause():
    taken = {
        name_of("grep -rn error docs", re.sub(r"(?m)^", "docs/faq.md:12: ", sample.output))
        for sample in SAMPLES
    }
    assert taken == {None}


def test_a_shell_and_another_tool_do_not_share_causes():
    taken = {name_of(sample.command, sample.output, not sample.is_shell) for sample in SAMPLES}
    assert taken == {None}


def test_advice_is_short_and_needs_no_approval():
    assert [cause.name for cause in CAUSES if len(cause.advice) > 260] == []
    risks = {
        cause.name: risk_of(Remedy(key="", advice=cause.advice, commands=(cause.advice,)))
        for cause in CAUSES
    }
    assert {name: risk for name, risk in risks.items() if risk} == {}


def test_a_fact_is_short_and_needs_no_approval():
    assert [cause.name for cause in CAUSES if estimate_tokens(cause.fact) > 70] == []
    facts = [Remedy(key="", advice=cause.fact, commands=(cause.fact,)) for cause in CAUSES]
    assert [fact.advice for fact in facts if risk_of(fact)] == []


def test_a_fact_points_at_no_failure():
    pointing = re.compile(
        r"^(That|It|The (script|check|branch|binary|text))\b"
        r"|\b[Tt]h(at|is) (argument|branch|code|command|flag|label|line|name|package|path|tool)\b"
        r"|\b(was|were|did|took|ran|wrote|rewrote|got|saw|wanted|turned|picked|expanded)\b"
    )
    assert [cause.name for cause in CAUSES if pointing.search(cause.fact)] == []


def test_the_state_of_one_file_is_hinted_and_never_briefed():
    assert named("crlf-script").advice
    assert not named("crlf-script").fact


def test_a_shell_or_an_everyday_program_is_for_any_task_and_one_languages_tool_is_not():
    for name in ("zsh-equals", "bsd-sed-in-place", "no-python", "powershell-and-or"):
        assert named(name).is_for_any_task
    for name in ("unwritable-go-cache", "gh-diff-stat", "no-pip", "git-no-upstream"):
        assert not named(name).is_for_any_task


def test_each_cause_is_found_by_its_name():
    assert [cause for cause in CAUSES if named(cause.name) is not cause] == []
    assert all(re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", cause.name) for cause in CAUSES)
    assert named("retired") is None
    assert cues_of("retired") == ()


def test_a_shell_is_the_machines_and_a_tools_interface_is_not():
    assert named("zsh-equals").is_of_machine
    assert not named("rg-look-around").is_of_machine


def test_every_quantifier_is_bounded():
    def is_bounded(node):
        if node is re._constants.MAXREPEAT:
            return False
        is_nested = isinstance(node, re._parser.SubPattern | list | tuple)
        return not is_nested or all(map(is_bounded, node))

    patterns = {
        expression.pattern
        for _, sign in SIGNS
        for expression in (sign.line, sign.command, sign.unless)
        if expression is not None
    }
    assert [pattern for pattern in patterns if not is_bounded(re._parser.parse(pattern))] == []


def test_the_end_of_a_long_command_is_read():
    command = "cat > notes <<EOF\n" + "text\n" * 50_000 + "EOF\ntimeout 5 make"
    assert name_of(command, "zsh:9: command not found: timeout") == "no-timeout"


def test_an_output_without_a_cue_imports_nothing_slow():
    script = (
        f"import sys; sys.path[:] = {sys.path!r}\n"
        "from oncebitten.causes.match import cause_of\n"
        "print(cause_of('make', 'Error 2'), {'re', 'typing', 'dataclasses'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)
    assert done.stdout == "None set()\n"
