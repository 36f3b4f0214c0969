import subprocess
import sys

from tests.support.shared import REPOSITORY


def test_example_agent_is_told_the_fix_on_its_second_run(home):
    shown = subprocess.check_output([sys.executable, REPOSITORY / "examples/agent.py"], text=True)
    first, second = shown.split("== Second run")
    assert "oncebitten:" not in first
    assert first.strip().endswith("Done in 4 commands.")
    assert "oncebitten: this error was fixed before" in second
    assert second.strip().endswith("Done in 2 commands.")
    assert list(home.iterdir()) == []
