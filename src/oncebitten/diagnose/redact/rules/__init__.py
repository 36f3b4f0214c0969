"""Each module finds one family of secrets, and reports where they lie."""
