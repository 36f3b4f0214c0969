"""What a project's checkout holds: its identity, history and dependencies. Light."""
