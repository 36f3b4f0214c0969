import subprocess
import sys

from tests.support.manual import blocks
from tests.support.shared import REPOSITORY


def test_example_agent_is_told_the_fix_on_its_second_run(home):
    shown = subprocess.check_output([sys.executable, REPOSITORY / "examples/agent.py"], text=True)
    first, second = shown.split("== Second run")
    assert "oncebitten:" not in first
    assert first.strip().endswith("Done in 4 commands.")
    assert "oncebitten: this error was fixed before" in second
    assert second.strip().endswith("Done in 2 commands.")
    assert list(home.iterdir()) == []


def test_snippets_of_the_docs_print_what_the_docs_show(home):
    code, shown = ("".join(blocks("docs/python.md", kind)) for kind in ("python", "text"))
    assert shown
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home, text=True) == shown
