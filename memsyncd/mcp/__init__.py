"""The MCP server: parse, call the engine, answer."""
