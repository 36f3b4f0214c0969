"""Sums that the database adds up."""
