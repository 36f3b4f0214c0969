"""Look at what is stored: failures, patterns, totals and health."""
