"""The keys of [llm]."""

from oncebitten.config.keys import Key

LLM_KEYS: dict[str, Key] = {}
