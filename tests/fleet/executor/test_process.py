import os
import sys
from contextlib import closing

import pytest

from oncebitten.fleet.executor.run import AgentProcess
from oncebitten.store.learner_process import PROGRAM

#: It leaves a child that waits for a line on stdin, and fails.
AGENT = """
import subprocess, sys
child = [sys.executable, "-c", "input(); print('alive')", sys.argv[1]]
subprocess.Popen(child, start_new_session=True)
sys.exit(1)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="descendants are found through /proc")
@pytest.mark.parametrize(("argument", "said"), [(PROGRAM, b"alive\n"), ("other", b"")])
def test_of_what_a_failed_agent_started_only_the_learner_is_spared(tmp_path, argument, said):
    os.mkfifo(pipe := tmp_path / "stdin")
    with open(pipe, "r+b", buffering=0) as stdin:
        command = [sys.executable, "-c", AGENT, argument]
        process = AgentProcess(command, dict(os.environ), str(pipe), str(tmp_path / "scratch"))
        with closing(process), process.stdout, process.stderr:
            assert process.wait(60) == 1
            stdin.write(b"\n")
            assert process.stdout.read() == said
