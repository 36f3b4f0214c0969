"""The HTTP API. Only `limits` can be imported without the `fleet` extra."""
