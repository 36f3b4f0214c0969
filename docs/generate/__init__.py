"""Each module here has a `page()`, which gives the text of its namesake in docs/reference."""

import pkgutil
from importlib import import_module
from pathlib import Path

NAMES = [one.name for one in pkgutil.iter_modules(__path__) if not one.name.startswith("_")]


def path_of(name: str) -> Path:
    return Path(__file__).parents[1] / "reference" / f"{name}.md"


def text_of(name: str) -> str:
    return import_module(f"{__name__}.{name}").page()
