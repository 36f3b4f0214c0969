"""Read a model's text as data that nobody vouches for."""

from __future__ import annotations

from typing import TypeVar

import msgspec

from oncebitten.diagnose.redact import Redactor
from oncebitten.llm.exchange import BadReply
from oncebitten.text.clean import clean, shorten

_Answer = TypeVar("_Answer")


def decode(text: str, shape: type[_Answer]) -> _Answer:
    """A model that was given no schema may think aloud first, or put a code fence around it."""
    text = text.rpartition("</think>")[2] if text.lstrip().startswith("<think>") else text
    try:
        return msgspec.json.decode(clean(text[text.find("{") : text.rfind("}") + 1]), type=shape)
    except msgspec.ValidationError:
        raise BadReply("it does not fit the schema") from None
    except (msgspec.DecodeError, RecursionError):
        raise BadReply("it is not JSON") from None


def safe_line(text: str, redactor: Redactor, max_chars: int) -> str:
    """Empty if it holds no word, as when a small model fills a field with brackets."""
    if not any(map(str.isalpha, text)):
        return ""
    redactor = redactor.for_advice()
    # Redacted on its own lines and again as one: a rule may need either form.
    return shorten(redactor.text(" ".join(redactor.call("", text)[1].split())), max_chars)
