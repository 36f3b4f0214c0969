"""What people and agents do to lessons, and the upkeep of a store. One module for each command."""
