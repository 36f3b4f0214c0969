"""Edit a client's settings files."""
