"""The reference of the Python API, from its signatures and docstrings."""

import dataclasses
import inspect
import re
from collections.abc import Iterator

import oncebitten
from docs.generate._markdown import code, joined, table
from oncebitten import api

_OPENING = """
# The Python API

`make docs` writes this page from the signatures and docstrings in `api/`.
[Your own agent](../guides/your-own-agent.md) shows it in use.
"""
_WIDTH = 96


def page() -> str:
    classes = [getattr(oncebitten, name) for name in oncebitten.__all__]
    classes.sort(key=lambda one: (issubclass(one, Exception), dataclasses.is_dataclass(one)))
    return joined(
        _OPENING, _doc(api).partition("\n\n")[2], *(part for one in classes for part in _class(one))
    )


def _class(kind: type) -> Iterator[str]:
    name = kind.__name__
    yield f"## `{name}`"
    if kind is oncebitten.Oncebitten:
        yield _signature(name, kind.__init__)
    yield _doc(kind)
    if issubclass(kind, Exception):
        yield f"A kind of `{kind.__base__.__name__}`."
    elif dataclasses.is_dataclass(kind):
        found = re.findall(r"(?m)((?:^    #: .*\n)*)^    (\w+): (.+)", inspect.getsource(kind))
        rows = (
            (code(f), code(t), " ".join(said.replace("#:", "").split())) for said, f, t in found
        )
        yield table(("Field", "Type", "Meaning"), rows)
    else:
        for member, value in vars(kind).items():
            if not member.startswith("_"):
                yield from (f"### `{name}.{member}`", _signature(member, value), _doc(value))


def _signature(name: str, member: object) -> str:
    if isinstance(member, property):
        return f"```python\n{name}: {member.fget.__annotations__['return']}\n```"
    signature = inspect.signature(member)
    # Annotations are quoted, since the modules postpone them.
    text = str(signature.replace(parameters=list(signature.parameters.values())[1:]))
    text = re.sub(r"(?:(?<=: )|(?<=-> ))'([^']+)'", r"\1", text).replace("''", '""')
    text = text.replace("<built-in function time>", "time.time").replace("StrPath", "str | Path")
    taken, _, given = text[1:].rpartition(") -> ")
    ending = "" if member.__name__ == "__init__" else f" -> {given}"
    if len(name + text) > _WIDTH:
        taken = "".join(f"\n    {one}," for one in re.split(r", (?=\w+:|\*)", taken)) + "\n"
    return f"```python\n{name}({taken}){ending}\n```"


def _doc(thing: object) -> str:
    if not thing.__doc__:
        raise ValueError(f"{thing} is public, and needs a docstring.")
    text, _, arguments = inspect.cleandoc(thing.__doc__).partition("\nArgs:\n")
    found = re.findall(r"(?m)^    (\w+): (.+(?:\n {8}.+)*)", arguments)
    rows = [(code(name), " ".join(meaning.split())) for name, meaning in found]
    return joined(text, table(("Argument", "Meaning"), rows) if rows else "")
