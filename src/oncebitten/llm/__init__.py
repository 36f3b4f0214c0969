"""The optional LLM: its endpoint, its prompts, and the checks on what it writes.

The SDKs and the price table are imported only when a call is about to be made.

What a model writes is for people: it reaches no hint or briefing until a person approves it.
"""
