"""The HTTP API and the MCP server. Only `urls` and `tokens` are loaded before they are used."""
