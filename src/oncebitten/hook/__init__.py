"""The fast path: what runs after each of an agent's tool calls. Standard library only.

The hook never approves, rewrites or runs a command, never blocks or stores a prompt, and opens
neither the database nor the network. It has no retry and no log: `--debug` shows its stages.
"""
