"""The keys of [publishing]."""

from oncebitten.config.keys import Key

PUBLISHING_KEYS: dict[str, Key] = {}
