"""What a host has yet to send to its server."""
