"""Plain data. Imports nothing else of ours."""
