"""Watch a fleet's streams, cost and loops, and raise alerts."""
