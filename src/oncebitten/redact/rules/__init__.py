"""The rules that find secrets, by the place in which they stand."""
