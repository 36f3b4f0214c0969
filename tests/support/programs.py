"""Find the programs that `make test` installs."""

import os
import shutil
import sysconfig
from pathlib import Path

_INSTALLED = Path(__file__).resolve().parents[2] / ".tools" / "bin"


def find(name: str) -> Path | None:
    # Debian keeps PostgreSQL's server off the PATH, and PgBouncer off all but root's.
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*os.get_exec_path(), sysconfig.get_path("scripts"), _INSTALLED, *debian, "/usr/sbin"]
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found) if found else None


def program(name: str) -> Path:
    if not (found := find(name)):
        # Only now: the fleet demo starts these servers too, and has no pytest.
        from tests.support.needs import lacking

        lacking(f"{name}, which `make test` installs")
    return found
