"""A server's work in the background: `python -m` this, with a job and the time.

It ends when its stdin does, so it never outlives the server.
"""

from __future__ import annotations

import os
import signal
import sys
import threading
from contextlib import closing

from oncebitten.core.errors import in_words
from oncebitten.curation.cycle import run_due
from oncebitten.lessons.synthesis import refresh
from oncebitten.store.database import Database


def main(job: str, now: float) -> list[str]:
    """Run the job, and return its faults."""
    try:
        with closing(Database()) as database:
            if job == "schedule":
                return run_due(database, now).faults
            refresh(database, now)
    except Exception as error:
        return [in_words(error, "Run `oncebitten synthesize --debug`.")]
    return []


def _follow_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    os.nice(10)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow_parent, daemon=True).start()
    sys.exit("\n".join(main(sys.argv[1], float(sys.argv[2]))) or None)
