"""A host's side of its exchange with a server."""
