"""The server's tokens."""
