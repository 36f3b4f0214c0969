"""The optional LLM's passes over sessions and patterns."""
