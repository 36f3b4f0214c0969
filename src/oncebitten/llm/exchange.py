"""A request to a model, its reply, and the ways in which it fails."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

#: For what a provider puts around a request: roles, and its own words about the schema.
_FRAMING_TOKENS = 500


@dataclass(frozen=True, slots=True)
class Request:
    instructions: str
    #: Redacted. It is sent as JSON, so no text in it can pass for more than a field's value.
    data: dict[str, Any]
    #: The JSON schema of each field of the reply.
    fields: dict[str, Any]

    @property
    def message(self) -> str:
        return json.dumps(self.data, ensure_ascii=False)

    @property
    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": self.fields,
            "required": list(self.fields),
            "additionalProperties": False,
        }

    @property
    def most_tokens(self) -> int:
        """No tokenizer makes more than one token of a byte."""
        text = self.instructions + self.message + json.dumps(self.schema)
        return len(text.encode()) + _FRAMING_TOKENS


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    #: Input and output tokens. None if the endpoint did not say.
    usage: tuple[int, int] | None
    #: Why its text is not a whole answer, if it is not.
    flaw: str = ""


class BadReply(Exception):
    """The model answered, and was paid, but the answer is of no use."""


class Unavailable(Exception):
    """No answer can be had for now. The message says why, and what to do."""

    def __init__(self, message: str, *, may_be_billed: bool = False) -> None:
        super().__init__(message)
        self.may_be_billed = may_be_billed
