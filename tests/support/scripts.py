"""Our script for a client, run by node with a shell command in the hook's place."""

import json
import re
import shutil
import subprocess

from oncebitten.core.step import STOPPED
from tests.support.needs import lacking

#: It keeps each event, for `sent`, and answers them all alike.
ADVISING = """cat >> sent; echo >> sent; echo '{"additionalContext": "mind"}'"""
STOPPING = f"echo '{json.dumps({'reason': f'{STOPPED}: no.'})}'"
BROKEN = ("true", "echo not json; exit 2", "echo null", "sleep 600")


def printed_by(driver, editor, command, folder, has_guard=True):
    """The JSON that the driver prints. It has the script's default export as `ours`."""
    if not shutil.which("node"):
        lacking("node")
    script = editor.add("", command)
    script = editor.add_guard(script, command) if has_guard else script
    patience = 50 if "sleep" in command else 100_000
    script = re.sub(r"TIMEOUT_MS = \w+", f"TIMEOUT_MS = {patience}", script)
    (folder / "script.mjs").write_text(script)
    (folder / "driver.mjs").write_text(f'import ours from "./script.mjs";\n{driver}')
    run = subprocess.run(["node", "driver.mjs"], cwd=folder, capture_output=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, b"")
    return json.loads(run.stdout)


def sent(folder):
    return [json.loads(line) for line in (folder / "sent").read_text().splitlines()]
