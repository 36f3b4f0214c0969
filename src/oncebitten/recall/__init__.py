"""Choose the advice for an error, or none, and put it into words. Pure."""
