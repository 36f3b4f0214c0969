"""Read a completion report as agents and people really write one. Nothing here redacts."""

from oncebitten.store.report_format.fields import MAX_REPORT_BYTES, parse

__all__ = ["MAX_REPORT_BYTES", "parse"]
