"""The kinds of text that a request holds. Each is cleaned on its way in."""

from __future__ import annotations

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from oncebitten.text.clean import clean

#: A project may be given by its remote or its folder.
_MAX_NAME_CHARS = 1000


def _cleaned(text: str) -> str:
    return clean(text.replace("\0", "")).strip()


def _mended(value: object) -> object:
    """Half characters only: the reader of reports tells a binary file by its NULs."""
    if isinstance(value, str) and not value.isascii():
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return value


Name = Annotated[
    str, Field(max_length=_MAX_NAME_CHARS), BeforeValidator(_mended), AfterValidator(_cleaned)
]
Document = Annotated[str, BeforeValidator(_mended)]
Prose = Annotated[Document, AfterValidator(_cleaned)]


class Body(BaseModel):
    """Fields that it does not know are passed over, so a newer client can use an older server."""

    model_config = ConfigDict(strict=True)
