"""An upload, as OpenAPI describes it. The worker reads it, so FastAPI does not know its shape."""

from __future__ import annotations

import json

import msgspec

from oncebitten.store.exports import Moment
from oncebitten.store.fleet.uploads import Upload

_OWN_TYPES: dict[type, dict[str, str]] = {Moment: {"type": "string", "format": "date-time"}}
(_SCHEMA,), _COMPONENTS = msgspec.json.schema_components(
    [Upload], schema_hook=_OWN_TYPES.__getitem__, ref_template="#/components/schemas/{name}"
)

REQUEST_BODY = {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}
#: JSON Schema's expressions have no \Z.
COMPONENTS = json.loads(json.dumps(_COMPONENTS).replace(r'\\Z"', '$"'))
# An export tells its records apart by their tags. Here a record's place does.
for _record in COMPONENTS.values():
    _record["required"] = [name for name in _record.get("required", ()) if name != "type"]
