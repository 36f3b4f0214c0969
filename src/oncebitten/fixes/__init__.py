"""Find what fixed a failure, vet it, and word it. Nothing here reads or writes the store."""
