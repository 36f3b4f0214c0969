"""A server's side: uploads, tokens and work in the background."""
