"""The reference of the HTTP API, from its OpenAPI document and its metrics' HELP texts."""

from collections.abc import Iterable, Iterator
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from oncebitten.fleet.monitor.metrics import GAUGES, MAX_SERIES
from oncebitten.fleet.server.app import routed_app
from oncebitten.fleet.server.service import Meters
from oncebitten.ingest.uploads.format import PATH as UPLOAD_PATH

_Node = dict[str, Any]
_SPEC = routed_app().openapi()
_OPENING = """\
# HTTP API

`make docs` writes this page from the OpenAPI document that `oncebitten serve` gives at
`GET /openapi.json`. [Run a fleet](../guides/run-a-fleet.md) starts a server.
"""
_METRICS = f"""\
## Metrics

Each name starts with `oncebitten_`. What has no data, or could not be read, is absent and never 0.
A gauge has at most {MAX_SERIES} series, the worst.
[alerts.yaml](../../deploy/prometheus/alerts.yaml) has rules for them.
"""


def page() -> str:
    routes = [
        (f"`{method.upper()} {path}`", path, route)
        for path, methods in _SPEC["paths"].items()
        for method, route in methods.items()
    ]
    parts = [_OPENING, _SPEC["info"]["description"] + "\n", "## Routes\n"]
    for title, path, route in routes:
        parts += [
            f"### {title}\n",
            f"Role: {route.get('x-role', 'none')}. {route['description']}\n",
        ]
        # Only oncebitten writes an upload, and its records would fill the page.
        if path != UPLOAD_PATH and (fields := list(_inputs(route))):
            parts.append(_table(("Field", "In", "Type", "Meaning"), fields))
        if body := _json_in(route["responses"]["200"]):
            parts.append(f"Answer: `{_shape(body)}`\n")
    statuses: dict[str, str] = {}
    for _, _, route in routes:
        for status, answer in route["responses"].items():
            statuses.setdefault(status, answer["description"])
    del statuses["200"]
    parts += ["## Statuses\n", _table(("Status", "When"), sorted(statuses.items()))]
    return "\n".join([*parts, _METRICS, _table(("Metric", "Type", "Meaning"), _metrics())])


def _inputs(route: _Node) -> Iterator[tuple[str, ...]]:
    for one in route.get("parameters", ()):
        yield _row(one["name"], one["in"], one["schema"], one["required"])
    if body := _json_in(route.get("requestBody", {})):
        yield from _fields(body, "")


def _fields(schema: _Node, prefix: str) -> Iterator[tuple[str, ...]]:
    schema = _resolved(schema)
    for name, field in schema.get("properties", {}).items():
        yield _row(prefix + name, "body", field, name in schema.get("required", ()))
        yield from _fields(field.get("items", {}), f"{prefix}{name}[].")


def _row(name: str, place: str, field: _Node, is_required: bool) -> tuple[str, ...]:
    schema = _resolved(field)
    kind = " or ".join(f"`{one}`" for one in schema.get("enum", ())) or schema["type"]
    default = f". Default: `{field['default']}`" if field.get("default") else ""
    return f"`{name}`", place, kind + ", required" * is_required, field["description"] + default


def _shape(schema: _Node) -> str:
    """Its fields' names, as in `{ingested, warnings: [{path, message}]}`. Empty if it has none."""
    schema = _resolved(schema)
    if "items" in schema:
        return (item := _shape(schema["items"])) and f"[{item}]"
    fields = schema.get("properties", {})
    if isinstance(each := schema.get("additionalProperties"), dict):
        fields = {"NAME": each}
    named = [": ".join(filter(None, (name, _shape(one)))) for name, one in fields.items()]
    return "{" + ", ".join(named) + "}" if named else ""


def _json_in(message: _Node) -> _Node | None:
    return message.get("content", {}).get("application/json", {}).get("schema")


def _resolved(schema: _Node) -> _Node:
    """Follow a reference, and take an optional field for its other type."""
    schema = schema.get("anyOf", [schema])[0]
    if "$ref" in schema:
        return _SPEC["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    return schema


def _metrics() -> Iterator[tuple[str, str, str]]:
    found = [(name, labels, "gauge", meaning) for name, (labels, meaning) in GAUGES.items()]
    meters = Meters()
    meters.note("", 200, 0)  # a metric shows its labels only in a sample
    for one in text_string_to_metric_families(meters.render().decode()):
        if one.type != "gauge":  # those are the library's own
            name = one.name.removeprefix("oncebitten_") + "_total" * (one.type == "counter")
            found.append((name, tuple(one.samples[-1].labels), one.type, one.documentation))
    for name, labels, kind, meaning in found:
        yield f"`{name}{'{' + ','.join(labels) + '}' if labels else ''}`", kind, meaning


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ("---",) * len(head), *rows))
