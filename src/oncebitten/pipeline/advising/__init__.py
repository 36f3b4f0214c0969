"""What an agent is told, live or when it asks. Light."""
