"""Gives coding agents the fix that worked the last time they hit the same error.

Light: the hook imports this, so the API is loaded only when one of its names is asked for.
Type checkers read `__init__.pyi`.
"""

__version__ = "0.2.0.dev0"
__all__ = [
    "Briefing",
    "Capture",
    "Hint",
    "InputError",
    "Learned",
    "Lesson",
    "Oncebitten",
    "OncebittenError",
    "Session",
    "Skipped",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'oncebitten' has no attribute {name!r}")
    import sys
    from importlib import import_module

    from oncebitten.core.errors import NO_WINDOWS

    if sys.platform == "win32":
        raise ImportError(f"oncebitten: {NO_WINDOWS}")
    return getattr(import_module("oncebitten.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
