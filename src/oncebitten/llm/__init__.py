"""The optional LLM: its clients, prompts and caps."""
