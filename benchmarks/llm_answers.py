"""Count how many of a local model's analyses are valid and grounded, on real transcripts.

    python benchmarks/llm_answers.py PORT MODEL PATH…

The model is served at http://127.0.0.1:PORT/v1, as by `llama-server`. The store is temporary.
"""

from __future__ import annotations

import argparse
import os
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from oncebitten.ingest.transcripts.learn import learn
from oncebitten.ingest.transcripts.reader import find_files
from oncebitten.lessons.llm_texts import Refinement
from oncebitten.llm import budget
from oncebitten.llm.analyses import enrich
from oncebitten.llm.analysis_prompt import AnalysisAnswer, Excerpt, refinement_of
from oncebitten.llm.answers import decode
from oncebitten.redact import Redactor
from oncebitten.store import sessions
from oncebitten.store.database import Database


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("port", type=int)
    parser.add_argument("model")
    parser.add_argument("paths", nargs="+", type=Path)
    given = parser.parse_args()
    counts: Counter[str] = Counter()

    def counted(reply: str, excerpt: Excerpt, redactor: Redactor) -> Refinement:
        kept, answer = refinement_of(reply, excerpt, redactor), decode(reply, AnalysisAnswer)
        counts.update(valid=1, claimed=bool(answer.solution), grounded=bool(kept.solution))
        print(f"{excerpt.error}\n  said: {answer}\n  kept: {kept}", flush=True)
        return kept

    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("ONCEBITTEN_DATABASE_URL", None)
        os.environ["ONCEBITTEN_HOME"] = home
        Path(home, "config.toml").write_text(
            f'[llm]\nprovider = "openai"\nmodel = "{given.model}"\ntimeout_seconds = 600\n'
            f'base_url = "http://127.0.0.1:{given.port}/v1"\n'
        )
        database, now = Database(), time.time()
        learn(database, find_files(given.paths), now)
        with database.read() as connection:
            ids = [run.id for run in sessions.all_sessions(connection)]
        with patch("oncebitten.llm.analyses.refinement_of", counted):
            warnings = enrich(database, ids, now)
        with database.read() as connection:
            accounts = (budget.Account(budget.SESSION_TIER, one, now) for one in ids)
            calls = [len(budget.paid_topics(connection, account)) for account in accounts]
        database.close()
    print(*warnings, sep="\n")
    print(f"{sum(calls)} calls for {sum(map(bool, calls))} sessions, {time.time() - now:.0f} s")
    print(", ".join(f"{name}: {counts[name]}" for name in ("valid", "claimed", "grounded")))


if __name__ == "__main__":
    main()
