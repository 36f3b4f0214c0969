"""A host's exchange with its server."""
