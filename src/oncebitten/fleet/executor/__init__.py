"""Take tasks from a stream, and run an agent on each."""
