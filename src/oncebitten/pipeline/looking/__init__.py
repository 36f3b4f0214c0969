"""Read what a store holds, for people and scripts."""
