"""The executor: it takes an agent's tasks from Redis, runs them, and reports on each."""
