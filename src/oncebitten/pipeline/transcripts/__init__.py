"""Learn from sessions, or replay them."""
