"""All that scripts and programs may rely on, as lines of text.

A line is an offer, such as `command list --json`, or a demand: `command show requires argument 1`.
A later version may add offers and drop demands, and nothing else.
"""

import dataclasses
import inspect
import re
from collections.abc import Iterator

import click

import oncebitten
from oncebitten.cli.main import cli
from oncebitten.config.schema import KEYS
from tests.support.shared import REPOSITORY

_REQUIRES = " requires "


def broken(released: set[str], current: set[str]) -> list[str]:
    """The offers that are gone, and the new demands of what was there already."""
    gone = (line for line in released - current if _REQUIRES not in line)
    added = (line for line in current - released if _REQUIRES in line)
    return sorted([*gone, *(line for line in added if line.split(_REQUIRES)[0] in released)])


def of_commands(command: click.Command = cli, path: str = "command") -> Iterator[str]:
    yield path
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter) + 1}"]
        else:
            value = "" if parameter.is_flag else " VALUE"
            names = [name + value for name in (*parameter.opts, *parameter.secondary_opts)]
        yield from (f"{path} {name}" for name in names)
        if parameter.required:
            yield f"{path}{_REQUIRES}{names[0]}"
        if parameter.nargs == -1 or parameter.multiple:
            yield f"{path} {names[0]} repeats"
        for choice in getattr(parameter.type, "choices", ()):
            yield f"{path} {names[0]} = {choice}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from of_commands(command.get_command(context, name), f"{path} {name}")


def of_json(path: str, value: object) -> Iterator[str]:
    """Each field, and its type where the value shows one."""
    yield path
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from of_json(f"{path}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from of_json(f"{path}[]", inner)
    elif value is not None:
        yield f"{path}: {({str: 'string', bool: 'boolean'}).get(type(value), 'number')}"


def of_routes(spec: dict) -> Iterator[str]:
    for route, methods in spec["paths"].items():
        for method, operation in methods.items():
            path = f"route {method.upper()} {route}"
            yield from (path, f"{path} role {operation.get('x-role', 'none')}")
            for parameter in operation.get("parameters", ()):
                yield f"{path} parameter {parameter['name']}"
                if parameter.get("required"):
                    yield f"{path}{_REQUIRES}{parameter['name']}"
            for body in operation.get("requestBody", {}).get("content", {}).values():
                yield from _of_schema(f"{path} takes ", body["schema"], spec, is_input=True)
            for status, answer in operation["responses"].items():
                for body in answer.get("content", {}).values() if status < "300" else ():
                    yield from _of_schema(f"{path} gives ", body.get("schema", {}), spec)


def of_tools(tools: dict) -> Iterator[str]:
    for name, tool in tools.items():
        taken, given = tool.input_schema, tool.output_schema
        yield from _of_schema(f"mcp {name} takes ", taken, taken, is_input=True)
        yield from _of_schema(f"mcp {name} gives ", given, given)


def _of_schema(path: str, schema: dict, root: dict, *, is_input: bool = False) -> Iterator[str]:
    if "$ref" in schema:
        steps, schema = schema["$ref"].split("/")[1:], root
        for step in steps:
            schema = schema[step]
    yield path.strip()
    inner = [(f"{path}.{name}", one) for name, one in schema.get("properties", {}).items()]
    inner += [(path, one) for one in (*schema.get("anyOf", ()), *schema.get("oneOf", ()))]
    for keyword, mark in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(keyword), dict):
            inner.append((path + mark, schema[keyword]))
    for inner_path, one in inner:
        yield from _of_schema(inner_path, one, root, is_input=is_input)
    if is_input:
        yield from (f"{path.strip()}{_REQUIRES}{name}" for name in schema.get("required", ()))


def of_python() -> Iterator[str]:
    for name in oncebitten.__all__:
        value, path = getattr(oncebitten, name), f"python {name}"
        yield path
        yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1:-1])
        if dataclasses.is_dataclass(value):
            yield from (f"{path}.{field.name}" for field in dataclasses.fields(value))
            continue
        for member, inner in vars(value).items():
            if not member.startswith("_") or member in ("__init__", "__enter__", "__exit__"):
                yield f"{path}.{member}"
                # A session is only ever made by `Oncebitten.session`.
                if inspect.isfunction(inner) and (name, member) != ("Session", "__init__"):
                    yield from _of_signature(f"{path}.{member}", inner)


def _of_signature(path: str, function) -> Iterator[str]:
    for position, one in enumerate(list(inspect.signature(function).parameters.values())[1:], 1):
        if one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            yield f"{path} takes more, {one.kind.description}"
            continue
        yield f"{path} takes {one.name}"
        if one.kind is not one.KEYWORD_ONLY:
            yield f"{path} takes {one.name} as argument {position}"
        if one.default is one.empty:
            yield f"{path}{_REQUIRES}{one.name}"


def of_settings() -> Iterator[str]:
    yield from (f"config {key}" for key in KEYS)
    for file in (REPOSITORY / "src").rglob("*.py"):
        names = re.findall(r'"(ONCEBITTEN_[A-Z_]+)"', file.read_text("utf-8"))
        yield from (f"variable {name}" for name in names)


def of_metrics(page: str) -> Iterator[str]:
    return (f"metric {name}" for name in re.findall(r"(?m)^# TYPE (oncebitten_\w+ \w+)", page))
