"""The fast path: what runs after each of an agent's tool calls. Standard library only."""
