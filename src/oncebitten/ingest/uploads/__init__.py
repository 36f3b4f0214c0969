"""A host's uploads, as its server's source."""
