import os
import subprocess
import sys
from pathlib import Path

from tests.support.shared import REPOSITORY


def test_demo_serves_a_hint_and_touches_no_store_of_the_users(home):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "ONCEBITTEN_HOME": str(home / "store"),
        "ONCEBITTEN_DATABASE_URL": f"sqlite:///{home}/store.db",
    }
    shown = subprocess.check_output(
        ["sh", REPOSITORY / "examples" / "demo.sh"], env=environment, text=True
    )
    assert shown.count("\n  fix  ") == 3
    hint, _, last = shown.splitlines()[-3:]
    assert hint.startswith("Hint")
    assert "uv run" in hint
    assert "`make report`" in last
    assert list(home.iterdir()) == []
