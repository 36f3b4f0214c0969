"""The clients' transcripts, as a source."""
