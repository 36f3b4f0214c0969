"""What each coding agent records, turned into neutral steps and sessions."""
