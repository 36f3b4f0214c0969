"""Print each dependency in pyproject.toml, pinned to the lowest version that it declares.

`make test-lowest` installs these. A resolver's "lowest" would pass over a floor that can't be met.
"""

import re
import tomllib
from pathlib import Path

PYPROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"


def pins() -> list[str]:
    project = tomllib.loads(PYPROJECT.read_text())["project"]
    found = []
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in group:
            if requirement.startswith(f"{project['name']}["):
                continue
            wanted, *marker = map(str.strip, requirement.split(";"))
            if not (parts := re.fullmatch(r"([\w.\[\],-]+)>=([\w.]+)(?:,.*)?", wanted)):
                raise ValueError(f"{requirement} declares no lowest version")
            found.append(" ; ".join([f"{parts[1]}=={parts[2]}", *marker]))
    return found


if __name__ == "__main__":
    print("\n".join(pins()))
