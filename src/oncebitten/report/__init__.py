"""The HTML report: one file, which asks nothing of a server or of the network."""
