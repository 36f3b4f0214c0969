"""Put the hook into each client's settings, take it out again, and check that it works."""
