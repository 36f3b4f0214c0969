"""Plain data, errors, text, files and locks, which every other package uses."""
