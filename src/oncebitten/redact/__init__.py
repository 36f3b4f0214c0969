"""Remove secrets from text before it is stored. Light enough for a hook to import."""

from oncebitten.redact.placeholders import holds_placeholder
from oncebitten.redact.redactor import DEFAULT, Redactor

__all__ = ["DEFAULT", "Redactor", "holds_placeholder"]
