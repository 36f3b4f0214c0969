"""Record what a build makes of the shared histories, so that a redesign can show it is the same.

    python benchmarks/outputs.py BEFORE --command OLD/.venv/bin/oncebitten
    python benchmarks/outputs.py AFTER
    diff -r BEFORE AFTER

The records quote the histories, so keep them outside the repository.
"""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"
CLOCK = ("--as-of", "2027-01-01T00:00:00Z")
#: For each history, the scorer's suites that have labels for it.
SUITES = {"history": ["all", "stories"], "history-wide": ["repeats"]}


def record(command: str, name: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        home, sessions = Path(scratch, "home"), Path(scratch, "sessions")
        home.mkdir()
        with tarfile.open(SHARED / name / "sessions.tar.xz") as archive:
            archive.extractall(sessions, filter="data")

        def run(*words: object) -> str:
            done = subprocess.run(
                list(map(str, words)),
                env={"HOME": str(home), "PATH": "/usr/bin:/bin"},
                cwd=home,
                capture_output=True,
                text=True,
                check=True,
            )
            return done.stdout.replace(scratch, "")

        replayed = [
            run(command, "replay", project, "--project", project.name, "--jsonl", *CLOCK)
            for project in sorted(sessions.iterdir())
        ]
        run(command, "learn", sessions, *CLOCK)
        patterns = json.loads(run(command, "patterns", "--all", "--json", *CLOCK))
        scorer = sys.executable, SHARED / "yardsticks/score.py"
        outputs = {
            "replay": "".join(replayed),
            "patterns": "".join(f"{json.dumps(one)}\n" for one in patterns),
            "export": run(command, "export", "--all", *CLOCK),
            "scores": run(*scorer, *SUITES[name], "--history", SHARED / name, "--command", command),
        }
    for kind, text in outputs.items():
        (folder / f"{name}.{kind}").write_text(text, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--command", default=str(Path(sys.executable).with_name("oncebitten")))
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for name in SUITES:
        record(str(Path(arguments.command).absolute()), name, arguments.folder)


if __name__ == "__main__":
    main()
