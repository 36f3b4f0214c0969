"""Turn stored failures into patterns, and serve them as hints, briefings, search and files."""
