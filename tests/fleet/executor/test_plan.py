import pytest

from oncebitten.fleet.executor.plan import lack_of_hooks


@pytest.mark.parametrize(
    ("command", "is_bare"),
    [
        (("/opt/bin/claude", "-p", "--bare"), True),
        (("npx", "-y", "@anthropic-ai/claude-code@latest", "--bare", "-p"), True),
        (("sh", "-c", "cd app && timeout 60 claude --bare -p"), True),
        (("claude", "-p", "Explain --bare"), False),
        (("claude", "-p", "--", "--bare"), False),
        (("sh", "-c", "git clone --bare a b && claude -p"), False),
    ],
)
def test_only_a_bare_claude_code_lacks_hooks(command, is_bare):
    assert bool(lack_of_hooks(command)) == is_bare


def test_dispatch_warns_of_it_and_goes_on(fleet, oncebitten):
    fleet.add()
    done = oncebitten(
        "dispatch", "--agent", "builder", "--once", "--", "sh", "-c", "exit; claude --bare"
    )
    assert "runs no hooks" in done.stderr
    assert done.stderr.endswith("1 task done.\n")
