"""Keep account numbers and the ids of resources out of files that are meant to be committed."""

from __future__ import annotations

import re

from oncebitten.diagnose.normalise import masked

_NAME = r"[^\s/'\"`,;()\[\]<>]*[^\s/'\"`,;()\[\]<>.:]"
#: What says whose account or which resource, in a command as in an error. The group stays.
_IDS = re.compile(
    rf"(\barn:[\w-]+:[\w-]+:)(?:{_NAME}|/)+"
    r"|(\b(?:projects|organizations|billingAccounts|subscriptions|resource[Gg]roups|tenants)/)"
    rf"{_NAME}(?=/(?:locations|zones|regions|global|providers|resource[Gg]roups|[a-z]+s)/|['\"\]]|$)"
    r"|(\bocid1\.\w+\.)[\w.-]+"
    r"|()\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b"
    r"|(\b[a-z]{1,12}-)(?=[a-f]*\d)(?:[0-9a-f]{17}|[0-9a-f]{8})\b"
    r"|(\b[a-z]{2,8}_)(?=(?:[a-z\d]*[A-Z]){2})[A-Za-z0-9]{12,}\b"
    r"|()\b(?:(?=[A-Z]*\d)[A-Z][A-Z0-9]{12,31}|[0-9a-f]{32}|[0-9A-F]{6}(?:-[0-9A-F]{6}){2})\b"
    r"|()(?<![\d.])(?:\d{12,}|\d{4}-\d{4}-\d{4})(?!\d)"
    r"|()[\w.+-]+(?:@[\w.-]+\.gserviceaccount\.com)"
)
#: An error names a resource after its kind. In a command, the same words may be a folder's.
_NAMED_RESOURCE = re.compile(
    r"(?i)((?<![/~\w])projects/|\b(?:project|account|subscription|tenant|organi[sz]ation"
    r"|resource ?group|bucket|cluster|instance)(?: id| name)?:? (?:['\"\[]|(?=\S*[\d-])))"
    rf"(?!-){_NAME}"
)
_ADDRESS = re.compile(r"(?<![\w.+-])(?!git@)[\w.+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b")


def without_ids(text: str) -> str:
    """For advice, which needs its other numbers and names."""
    return _IDS.sub(lambda found: f"{found[found.lastindex or 0]}<ID>", text)


def masked_error(headline: str) -> str:
    """Without those, nor any other detail that its fingerprint ignores."""
    text = _NAMED_RESOURCE.sub(r"\1<ID>", without_ids(headline))
    return masked(_ADDRESS.sub("<EMAIL>", text))
