"""Capture files, ours and Terraphim's. Light."""
