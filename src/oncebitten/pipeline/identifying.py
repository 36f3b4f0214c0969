"""A folder's project, with no secret from its remote in its identity. Light."""

from __future__ import annotations

from oncebitten.diagnose.redact import DEFAULT
from oncebitten.model.project import Project
from oncebitten.store.checkout.checkouts import identify


def project_at(folder: str, remote: str = "") -> Project:
    return identify(folder, remote, DEFAULT.text)
