"""One step in, one redacted and fingerprinted failure out. Pure and light."""
