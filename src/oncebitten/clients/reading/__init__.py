"""What the transcript readers share. Too heavy for the hook to import."""
