"""The HTTP API. `limits` must import without the `fleet` extra, for `serve --help`."""
