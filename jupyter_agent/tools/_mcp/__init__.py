"""Tools from MCP servers. The SDK loads when the first one is connected, not before."""
