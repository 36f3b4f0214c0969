"""What the sweep has seen in checkouts."""
