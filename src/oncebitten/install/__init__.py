"""Put the hook and the MCP server into each client's settings, take them out, and check them."""
