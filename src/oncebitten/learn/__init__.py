"""From a session's steps to fixes, learnings and patterns. Pure."""
