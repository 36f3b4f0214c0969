"""Tell a person's words from all else that Claude Code stores as a user's message."""

from __future__ import annotations

from oncebitten.clients.markup import drop_leading, element

_NOTICES = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    "Operation stopped by hook",
    "Stop hook feedback",
    "This session is being continued from a previous conversation",
)


def typed_text(message: str) -> str:
    """What the person typed; empty for injected context and the client's own commands."""
    # A command that prompts the model starts with this tag, and a built-in one with its name.
    if message.startswith("<command-message>"):
        return f"{element(message, 'command-name')} {element(message, 'command-args')}".strip()
    text = drop_leading(message)
    return "" if text.startswith(_NOTICES) else text
